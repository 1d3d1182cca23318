"""The cost of a step, of the node and of training."""
