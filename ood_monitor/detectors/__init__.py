"""Detectors as they run on the robot."""
