"""Fit the windows that tell whether the robot has changed, and set their limits."""
