"""Benchmark environments, their faults and their policies."""
