# The target that the adapter asks the guard to follow.
# header.stamp is that of the newest sensor sample from which it was computed.
std_msgs/Header header
string episode
# A tool pose x y z qx qy qz qw, or joint angles in the controller's order.
float64[] target
# The gripper's width, in metres.
float64 gripper
# If not empty, the adapter cannot go on for this reason, and the guard stops the episode.
string fault
