"""The services that the gate calls, and the messages that it publishes, to stop a robot."""
