"""Checks of a live graph."""
