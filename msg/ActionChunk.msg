# The backbone's plan: a table with one row for each policy step.
# header.stamp is the time of the observation, and header.frame_id is the frame of the poses.
std_msgs/Header header
string episode
# "cartesian": absolute tool poses. "joint": absolute joint angles.
string action_space
# The columns' names, in any order: x y z qx qy qz qw or the joints' names, and gripper (its width in metres).
string[] names
# The seconds between two rows. Row k is to be reached k + 1 steps after the observation or, if the arm has been
# waiting for this chunk, k + 1 steps after it moves on.
float64 step
# The table, row by row.
float64[] values
# If not empty, the backbone has failed for this reason, and there is no plan.
string fault
