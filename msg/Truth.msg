# The simulator's hidden state at each tick, for `vt-bridge drill`. No policy may read it.
# header.stamp is simulated time, which a step of the clock leaves alone.
std_msgs/Header header
# Of the tool, in m, m/s and N.
float64[3] position
float64 speed
float64 force
# Whether the controller took a target in this tick, and whether the guard has given a reason for stopping.
bool accepted
bool tripped
