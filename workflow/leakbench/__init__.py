"""Measure how much a privacy scheme leaks."""
