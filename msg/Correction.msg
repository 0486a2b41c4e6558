# One execution step of a rollout. header.stamp is the end of the force window.
std_msgs/Header header
string episode
# The chunk in execution, by its stamp, and the row of it.
builtin_interfaces/Time chunk
uint32 index
# x y z qx qy qz qw, or joint angles, with what is left of the last seam.
float64[] nominal
# What was added to it. Translation in metres, then rotation vector in radians, in base axes; or radians for each joint.
float64[] residual
# The corrector's output. It differs from the residual while a seam fades, and in a shadow episode.
float64[] predicted
# The corrector's input: rows of wrench or joint torques on the robot, oldest first. Empty without a corrector.
# One that works at each sensor sample uses no window, and gets one row.
float32[] force_window
