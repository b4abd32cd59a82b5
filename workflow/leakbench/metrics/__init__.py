"""Error rates, distortion and their intervals."""
