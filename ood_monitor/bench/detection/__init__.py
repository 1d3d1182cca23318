"""Detection on simulated robots."""
