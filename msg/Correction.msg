# One execution step of a rollout. header.stamp is the end of the force window.
std_msgs/Header header
string episode
# The chunk in execution, by its stamp, and the row of it.
builtin_interfaces/Time chunk
uint32 index
geometry_msgs/Pose nominal
# Translation in metres, then rotation vector in radians, in base axes.
float64[6] residual
# The corrector's input: rows of force and torque on the robot, oldest first. Empty without a corrector.
float32[] force_window
