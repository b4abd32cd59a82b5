"""The built-in speech schemes, one file each."""
