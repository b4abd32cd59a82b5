"""Sparse ternary coding with ambiguization."""
