# What the adapter asks of the guard. header.stamp is that of the newest sensor sample behind it.
std_msgs/Header header
string episode
# x y z qx qy qz qw, or joint angles in the controller's order.
float64[] target
# Width in metres.
float64 gripper
# Not empty: the adapter cannot go on, for this reason, and the guard trips.
string fault
