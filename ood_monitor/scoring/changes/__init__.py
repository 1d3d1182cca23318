"""Whether the robot has changed: window means of simple features, against those of nominal runs."""
