"""Detectors: transitions to channels of strangeness."""
