"""Readers and downloads, one module per source."""
