"""Moving a model to another robot, and accepting a condition, on the simulated G1."""
