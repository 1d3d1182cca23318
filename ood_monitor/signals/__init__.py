"""From messages to transitions: the robot description, field selection and alignment."""
