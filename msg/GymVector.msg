# A Gymnasium observation or action. An action carries the stamp of the state that it answers.

std_msgs/Header header

# Changes at each reset of the environment. No transition spans two episodes.
uint32 episode
# No step of the environment led to this state: the simulation is halted.
bool no_transition
float64[] data
