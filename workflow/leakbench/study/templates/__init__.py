"""Jobs of the template study."""
