# The simulator's verdict on the current trial. It is only for scoring: no policy may read it.
std_msgs/Header header
string task
string instruction
uint64 seed
# When the scene was reset.
builtin_interfaces/Time start
# When the loose and the strict success criterion were first met. Zero if they have not been.
builtin_interfaces/Time loose
builtin_interfaces/Time strict
# The sideways distance from the tool to the task's point at the first contact, in metres. NaN before that contact.
float64 aim_error
# Whether the scripted operator has finished its demonstration.
bool operator_done
# Whether the scripted operator, and not the leader, moves the arm in the next teleoperated episode.
bool scripted
