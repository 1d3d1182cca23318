"""Moving a model to another robot, and accepting one more condition."""
