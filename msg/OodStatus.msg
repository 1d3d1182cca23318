# The scores of one transition, stamped as the message that carried its next state.

std_msgs/Header header

# The detectors combined. Higher is stranger.
float64 score
# The share of nominal transitions that score at least this high.
float64 p_value
# p_value is under the model's level. One such transition does not stop the robot.
bool ood

# Each detector's own answer, in the order of `detectors`.
string[] detectors
float64[] scores
float64[] p_values
