# The simulator's ground truth at each tick, for `vt-bridge drill`. No policy may read it.
# header.stamp is simulated time, which is not affected by an injected jump of the clock.
std_msgs/Header header
# The tool tip's position in m, its speed in m/s, and the magnitude of the contact force in N.
float64[3] position
float64 speed
float64 force
# Whether the controller took a target in this tick.
bool accepted
# Whether the guard has given a reason for stopping.
bool tripped
