# What the adapter planned and corrected in one policy step. header.stamp is the end of the force window.
std_msgs/Header header
string episode
# The stamp of the chunk that is running, and the index of its row.
builtin_interfaces/Time chunk
uint32 index
# The planned pose x y z qx qy qz qw, or joint angles, including what is left of the blend from the previous chunk.
float64[] nominal
# The offset that was added to nominal: a translation in metres and a rotation vector in radians, both in base axes,
# or radians for each joint.
float64[] residual
# The corrector's output. It differs from the residual while two chunks blend, and in a shadow episode.
float64[] predicted
# The corrector's input: rows of wrench or joint torques on the robot, oldest first. Empty without a corrector.
# A corrector that works at each sensor sample uses no window, and gets one row.
float32[] force_window
