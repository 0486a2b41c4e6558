std_msgs/Header header
# idle, following, homing, guiding, releasing or stopped.
string state
# Why the guard tripped. Empty after a reset.
string reason
# The episode being followed, or the last one.
string episode
# "teleop", "replay", "backbone", or the name of the corrector's method.
string method
string instruction
builtin_interfaces/Time start
# The tare: the wrench on the robot at rest, less the payload, in tool axes unless wrench.axes is base.
float64[6] bias
# As in Follow.srv.
bool shadow
bool reduced
# The robot has stopped itself, or its driver is silent.
bool halted
