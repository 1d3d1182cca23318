"""Detection on recordings of real robots."""
