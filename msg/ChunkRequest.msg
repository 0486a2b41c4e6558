# The adapter asks for a plan from the observation at header.stamp.
std_msgs/Header header
string episode
string instruction
