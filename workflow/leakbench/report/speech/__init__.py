"""The speech half of the report."""
