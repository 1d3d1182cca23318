"""The time to a stop when the monitor dies, and a soak."""
