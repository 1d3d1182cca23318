# Evidence accumulated over transitions. Published when a flag changes, and with the heartbeat.

std_msgs/Header header

# In units of the stop threshold, which is therefore 1.
float64 evidence
float64 threshold
# The evidence has passed the warning level.
bool warning
# The evidence has passed the threshold.
bool drift
# When the evidence began to build, on the clock of the ~/ood stamps. Zero while there is none.
builtin_interfaces/Time onset
