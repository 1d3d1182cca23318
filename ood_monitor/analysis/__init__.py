"""Recordings replayed through the monitor."""
