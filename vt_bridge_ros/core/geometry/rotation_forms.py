"""The ways in which backbones write a rotation. `write` takes one quaternion, and `read` a table."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.geometry import rotations


class Form(NamedTuple):
    size: int
    write: Callable[[Array], Array]
    read: Callable[[Array], Array]


def _unwrapped_vector(q: Array) -> Array:
    """Up to a full turn long, so that it follows the quaternion's sign and does not flip at half a turn."""
    sine = np.linalg.norm(q[:3]) + 1e-300
    return np.asarray(q[:3] * 2 * np.arctan2(sine, q[3]) / sine)


def _to_euler(q: Array) -> Array:
    (xx, yx, zx), (_, _, zy), (_, _, zz) = rotations.rotate(q, np.eye(3))
    return np.array([np.arctan2(zy, zz), np.arctan2(-zx, np.hypot(xx, yx)), np.arctan2(yx, xx)])


def _from_euler(angles: Array) -> Array:
    roll, pitch, yaw = (rotations.from_vector(angles * axis) for axis in np.eye(3))
    return rotations.multiply(yaw, rotations.multiply(pitch, roll))


FORMS = {
    "quaternion": Form(4, lambda q: q, rotations.unit),
    "quaternion_wxyz": Form(4, lambda q: np.roll(q, 1), lambda table: rotations.unit(np.roll(table, -1, -1))),
    "rotation_vector": Form(3, _unwrapped_vector, rotations.from_vector),
    # Roll, pitch and yaw about the fixed x, y and z axes.
    "euler": Form(3, _to_euler, _from_euler),
    "rotation_6d": Form(6, rotations.to_columns, rotations.from_columns),
    "rotation_6d_rows": Form(
        6,
        lambda q: rotations.to_columns(rotations.inverse(q)),
        lambda table: rotations.inverse(rotations.from_columns(table)),
    ),
}
