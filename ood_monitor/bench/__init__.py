"""Benchmarks: detection, speed, safety, and the papers' protocols."""
