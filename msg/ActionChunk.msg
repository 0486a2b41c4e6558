# The backbone's plan. header.stamp is the time of the observation, header.frame_id the frame of the poses.
std_msgs/Header header
string episode
# "cartesian": absolute tool poses. "joint": absolute joint angles.
string action_space
# One name per column, in any order: x y z qx qy qz qw or the joints, and gripper.
string[] names
# Seconds between rows. Row k is the configuration to reach k + 1 steps after the observation, or after a waiting arm goes on.
float64 step
# Rows, one after the other.
float64[] values
# Not empty: there is no plan, for this reason.
string fault
