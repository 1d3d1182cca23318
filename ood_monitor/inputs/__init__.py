"""Messages to transitions: streams, the clock model, alignment and coverage."""
