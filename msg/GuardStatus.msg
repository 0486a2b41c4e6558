std_msgs/Header header
# idle, following, releasing, homing or stopped.
string state
# Why the guard tripped. Empty after a reset.
string reason
# The episode being followed, or the last one.
string episode
# "teleop", "backbone", or the name of the corrector's method.
string method
string instruction
builtin_interfaces/Time start
# The wrench at rest when the episode began: force on the robot, in the sensor's axes.
float64[6] bias
