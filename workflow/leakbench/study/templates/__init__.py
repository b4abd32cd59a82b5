"""The audit of any template scheme, on labelled vectors."""
