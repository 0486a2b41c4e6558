"""A MuJoCo arm behind the real drivers' messages, with tasks and scripted operators.

From the physics outward:

- `world`, `arms` and `grasp` are the physics. `task`, `hand` and `tasks` say what is to be done in it.
- `machines` adds what a real robot has built in: motors, a force sensor and a safety stop.
- `mock`, `franka`, `ur` and `controllers` add models of the ROS driver and its controller. That is a mock.
- `fci` instead serves the real Franka driver, for a rehearsal.
- `cell` and `simulator` join a robot, a task and its operator. `rig` and `rollout` add the guard and a policy.

Much of this runs at each physics step, at 1 kHz. That code keeps views of MuJoCo's arrays, and works on plain floats
and lists, because numpy's cost for each call outweighs the arithmetic on vectors this small.
"""

import os
from ctypes.util import find_library

from vt_bridge_ros.core.errors import UserError

# MuJoCo reads both variables when it loads. EGL needs no display.
os.environ.setdefault("MUJOCO_GL", "egl")
# For small images, Mesa's rendering threads cost more than they save.
os.environ.setdefault("LP_NUM_THREADS", "0")
if os.environ["MUJOCO_GL"] == "egl" and not find_library("EGL"):
    raise UserError("the simulated cameras need EGL; run: sudo apt install libegl1 libgl1 libgl1-mesa-dri")
