"""The node `gym_bridge`."""
