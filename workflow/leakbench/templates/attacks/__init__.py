"""Reconstruction attacks, one module each, behind the interface in `interface.py`."""
