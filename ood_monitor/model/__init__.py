"""The model folder, with a loader for each format."""
