# The adapter asks for a plan from the observation at header.stamp.
std_msgs/Header header
string episode
string instruction
# The episode's first. A backbone that missed that one has restarted, and must not join in.
bool first
# The rows that have run in this episode, those left of the last chunk, and how many of them should run before the answer.
uint32 done
uint32 left
uint32 delay
