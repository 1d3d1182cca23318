# What the monitor has found. Published just before each ~/status that changes it, and again once
# `kind`, `signals` and the full `detail` are known: a stop never waits for its explanation.
# A gate sends one on the monitor's ~/refused when it has refused a command.

string DEGRADED=degraded
string CRITICAL=critical

std_msgs/Header header

# As in MonitorStatus. Outside WARNING and STOPPED, the fields below are empty.
string state
string cause
# When STOPPED: one of the constants above. A degraded stop can become critical.
string severity
# weak, strong, stuck, delay, bias, noise, load, push, timing, limit, blocked, command or unknown.
string kind
# The signals to blame, likeliest first.
string[] signals
# A sentence for people.
string detail
