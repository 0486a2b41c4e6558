"""A MuJoCo arm behind the real drivers' messages, with tasks and scripted operators."""

import os

# Both are read when MuJoCo loads. EGL needs no display; for small images, Mesa's threads cost more than they save.
os.environ.setdefault("MUJOCO_GL", "egl")
os.environ.setdefault("LP_NUM_THREADS", "0")
