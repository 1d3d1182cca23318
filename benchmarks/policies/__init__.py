"""Training of the shipped policies."""
