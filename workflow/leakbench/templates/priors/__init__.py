"""What the Bayesian attacks learn about the data before they see a template."""
