"""The template half of the report."""
