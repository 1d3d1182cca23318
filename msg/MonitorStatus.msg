# The heartbeat: all that a gate needs. Published on every change, and at a steady rate, so that
# consumers can time it out.

# A hold: the monitor or its input is not ready. It ends by itself.
string WAITING=WAITING
string NOMINAL=NOMINAL
string WARNING=WARNING
string PAUSED=PAUSED
# A stop. Only a person's reset ends it.
string STOPPED=STOPPED

string DEGRADED=degraded
string CRITICAL=critical

# `frame_id` is the monitor's id, which is new for each process. A gate ignores a status without it.
std_msgs/Header header

# One of the five states above.
string state
# What ~/safe_stop says: true when WAITING or STOPPED, and never in shadow mode.
bool safe_stop
# When STOPPED: ood, drift, limit, command, stale, invalid or error. When WAITING: stale, invalid,
# error or empty. Otherwise empty.
string cause
# A sentence for people.
string detail
# The monitor reports everything and never asks for a stop.
bool shadow
# Identifies the model. Empty while none is loaded.
string model_hash
# When STOPPED: CRITICAL if the robot itself is failing, else DEGRADED. Otherwise empty.
string severity
# Nothing is commanding the robot, so the end of a hold must not start it.
bool idle
