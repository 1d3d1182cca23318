"""Sequential tests: from scores to evidence."""
