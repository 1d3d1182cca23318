"""A simulated robot, a fault and the stop, on a real graph."""
