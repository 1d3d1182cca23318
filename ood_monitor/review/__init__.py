"""Looking at what was flagged, and the marks that say what it was."""
