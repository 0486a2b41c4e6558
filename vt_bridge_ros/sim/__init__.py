"""A MuJoCo arm behind the real drivers' messages, with tasks and scripted operators."""

import os
from ctypes.util import find_library

from vt_bridge_ros.core.errors import UserError

# Both are read when MuJoCo loads. EGL needs no display; for small images, Mesa's threads cost more than they save.
os.environ.setdefault("MUJOCO_GL", "egl")
os.environ.setdefault("LP_NUM_THREADS", "0")
if os.environ["MUJOCO_GL"] == "egl" and not find_library("EGL"):
    raise UserError("the simulated cameras need EGL; run: sudo apt install libegl1 libgl1 libgl1-mesa-dri")
