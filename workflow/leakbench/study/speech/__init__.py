"""Jobs of the speech study."""
