"""A transition to a verdict."""
