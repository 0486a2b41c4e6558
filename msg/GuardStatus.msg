# The guard's state, and the episode that it follows.
std_msgs/Header header
# idle, following, homing, guiding, releasing or stopped.
string state
# Why the guard stopped the arm. Empty after a reset.
string reason
# The episode being followed, or the last one.
string episode
# "teleop", "replay", "backbone", or the name of the corrector's method.
string method
string instruction
# When the episode began.
builtin_interfaces/Time start
# The sensor's bias from the last tare: the wrench on the robot at rest, less the payload's weight.
# It is in tool axes, unless the profile's wrench.axes is base.
float64[6] bias
# Whether corrections are computed and recorded, but not applied.
bool shadow
# Whether the episode runs at the fraction limits.reduced of the speed and force limits.
bool reduced
# Whether the robot has stopped itself, or its driver is silent.
bool halted
