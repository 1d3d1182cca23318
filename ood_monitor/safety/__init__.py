"""Verdicts, input health and time to a state. No ROS here."""
