"""Array types that say what their numbers mean. All values are in SI units.

Each type names its last axis, so that mypy refuses a wrench where a pose belongs. Further axes may come before it:
a `Pose` is one pose of shape (7,), or a table of shape (N, 7). A plain `Array`, which is what numpy's functions
return, fits any of them.
"""

from typing import NewType

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.float64]
type Floats = NDArray[np.float32]
# An RGB image of shape (height, width, 3).
type Pixels = NDArray[np.uint8]
# Times in nanoseconds.
type Stamps = NDArray[np.int64]

_VectorAxis = NewType("_VectorAxis", int)
_QuaternionAxis = NewType("_QuaternionAxis", int)
_PoseAxis = NewType("_PoseAxis", int)
_TwistAxis = NewType("_TwistAxis", int)
_WrenchAxis = NewType("_WrenchAxis", int)
_AngleAxis = NewType("_AngleAxis", int)
_TorqueAxis = NewType("_TorqueAxis", int)
type _Along[Axis: int] = np.ndarray[tuple[*tuple[int, ...], Axis], np.dtype[np.float64]]

# x y z: a position, a direction, a force or a rotation vector.
type Vector3 = _Along[_VectorAxis]
# qx qy qz qw, of unit length.
type Quaternion = _Along[_QuaternionAxis]
# x y z qx qy qz qw: a position in m, and an orientation.
type Pose = _Along[_PoseAxis]
# vx vy vz wx wy wz: a linear velocity in m/s, and an angular velocity in rad/s.
type Twist = _Along[_TwistAxis]
# fx fy fz tx ty tz: a force in N, and a torque in Nm.
type Wrench = _Along[_WrenchAxis]
# One angle for each joint, in rad.
type JointAngles = _Along[_AngleAxis]
# One torque for each joint, in Nm.
type JointTorques = _Along[_TorqueAxis]

# What these three hold depends on the profile's action space, which mypy cannot know.
# A pose, or joint angles.
type Configuration = Array
# The way from one configuration to another: a translation and a rotation vector in base axes, or joint angles.
type Offset = Array
# A wrench in base axes, or joint torques.
type Load = Array


def zeros(size: int) -> Array:
    """Return a vector of zeros that fits any of these types, which mypy does not grant `np.zeros(size)`."""
    return np.zeros(size)
