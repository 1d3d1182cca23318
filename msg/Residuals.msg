# What the model expected of each signal in one transition, stamped as its OodStatus.

std_msgs/Header header

string[] names
# In the order of `names`, and in each signal's own unit.
float64[] measured
float64[] expected
# Measured less expected, over the usual size of that difference.
float64[] residuals
