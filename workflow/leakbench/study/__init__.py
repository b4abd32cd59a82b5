"""What a study measures: its settings, its plan and its jobs."""
