"""The representations of a rotation that backbones and datasets use, with conversions to and from quaternions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array, Quaternion, Vector3
from vt_bridge_ros.core.geometry import rotations


class Form(NamedTuple):
    """One representation of a rotation, as `size` numbers."""

    size: int
    # From one quaternion to a vector of shape (size,).
    write: Callable[[Quaternion], Array]
    # From a table of shape (N, size) to N quaternions.
    read: Callable[[Array], Quaternion]


def _to_wxyz(q: Quaternion) -> Array:
    return np.roll(q, 1)


def _from_wxyz(table: Array) -> Quaternion:
    return rotations.unit(np.roll(table, -1, axis=-1))


def _to_unwrapped_vector(q: Quaternion) -> Vector3:
    """Return a rotation vector of up to a full turn, which follows the sign of q and so does not flip at pi."""
    half_angle_sine = np.linalg.norm(q[:3]) + rotations.TINY
    return np.asarray(q[:3] * 2 * np.arctan2(half_angle_sine, q[3]) / half_angle_sine)


def _to_euler(q: Quaternion) -> Array:
    x_axis, y_axis, z_axis = rotations.to_matrix(q).T
    roll = np.arctan2(y_axis[2], z_axis[2])
    pitch = np.arctan2(-x_axis[2], np.hypot(x_axis[0], x_axis[1]))
    yaw = np.arctan2(x_axis[1], x_axis[0])
    return np.array([roll, pitch, yaw])


def _from_euler(angles: Array) -> Quaternion:
    roll, pitch, yaw = (rotations.from_vector(angles * axis) for axis in np.eye(3))
    return rotations.multiply(yaw, rotations.multiply(pitch, roll))


def _to_rows(q: Quaternion) -> Array:
    return rotations.to_columns(rotations.inverse(q))


def _from_rows(table: Array) -> Quaternion:
    return rotations.inverse(rotations.from_columns(table))


FORMS = {
    # x y z w.
    "quaternion": Form(4, lambda q: q, rotations.unit),
    "quaternion_wxyz": Form(4, _to_wxyz, _from_wxyz),
    # Axis times angle, in rad.
    "rotation_vector": Form(3, _to_unwrapped_vector, rotations.from_vector),
    # Roll, pitch and yaw about the fixed x, y and z axes, in rad.
    "euler": Form(3, _to_euler, _from_euler),
    # The first two columns of the rotation matrix.
    "rotation_6d": Form(6, rotations.to_columns, rotations.from_columns),
    # The first two rows of the rotation matrix.
    "rotation_6d_rows": Form(6, _to_rows, _from_rows),
}
