"""“Voice Privacy Preservation with Multiple Random Orthogonal Secret Keys”."""
