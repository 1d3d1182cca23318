# The safety state. Published on every change, and as a heartbeat that consumers must time out.

string WAITING=WAITING
string NOMINAL=NOMINAL
string WARNING=WARNING
string PAUSED=PAUSED
string STOPPED=STOPPED

std_msgs/Header header

# One of the constants above.
string state
# What ~/safe_stop says: true when WAITING or STOPPED, and never in shadow mode.
bool safe_stop
# When STOPPED: ood, drift, limit, stale, invalid or error. Otherwise empty.
string cause
# A sentence for people.
string detail
# The monitor reports everything and never asks for a stop.
bool shadow
# Identifies the model. Empty while none is loaded.
string model_hash
