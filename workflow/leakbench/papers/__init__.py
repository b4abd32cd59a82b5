"""What belongs to one paper: its controls, published values, claims and figures."""
