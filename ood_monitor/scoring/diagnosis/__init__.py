"""Names the likely cause of a stop or a warning."""
