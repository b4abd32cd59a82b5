"""The experiments of "Reconstruction of privacy-sensitive data from protected templates"."""
