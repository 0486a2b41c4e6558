# The adapter asks for a plan from the observation at header.stamp.
std_msgs/Header header
string episode
string instruction
# Whether this is the episode's first request. A backbone that missed the first has restarted, and must not join in.
bool first
# The number of rows that have run in this episode.
uint32 done
# The number of rows of the current chunk that have not run yet.
uint32 left
# How many of those are expected to run before the new chunk takes over.
uint32 delay
