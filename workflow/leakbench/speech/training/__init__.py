"""Training speaker back ends and fine-tuning attackers."""
