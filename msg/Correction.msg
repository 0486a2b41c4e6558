# One execution step of a rollout. header.stamp is the end of the force window.
std_msgs/Header header
string episode
# The chunk in execution, by its stamp, and the row of it.
builtin_interfaces/Time chunk
uint32 index
# x y z qx qy qz qw, or joint angles.
float64[] nominal
# Translation in metres, then rotation vector in radians, in base axes; or radians for each joint.
# In a shadow episode it is not applied.
float64[] residual
# The corrector's input: rows of wrench or joint torques on the robot, oldest first. Empty without a corrector.
float32[] force_window
