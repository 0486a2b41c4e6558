# The adapter asks for a plan from the observation at header.stamp.
std_msgs/Header header
string episode
string instruction
# The episode's first. A backbone that missed that one has restarted, and must not join in.
bool first
