"""Rotations as unit quaternions x y z w.

There are two families of functions. Those on numpy arrays take one rotation of shape (4,), or a table of shape
(N, 4). Those on components take sequences of plain floats, or of a table's columns, and return tuples.

The arithmetic is written out by component, not left to scipy, because a control tick at 1 kHz works on single
rotations. For one rotation a general library's overhead is several times the arithmetic, and so is numpy's.
"""

import math
from typing import Any

import numpy as np

from vt_bridge_ros.core.arrays import Array, Quaternion, Vector3

# The components of a quaternion or a vector, in order. Each is a float, or an array with one value for each row.
type Components = Any

# The unit vectors along x, y and z, one in each row.
_AXES: Vector3 = np.array([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]])
_CONJUGATE_SIGNS = np.array([-1.0, -1.0, -1.0, 1.0])
# Added to a divisor, so that the zero rotation needs no special case.
TINY = 1e-300


# On numpy arrays.


def multiply(a: Quaternion, b: Quaternion) -> Quaternion:
    """Return the product a b: the rotation b, followed by the rotation a."""
    return np.array(multiply_components(_components(a), _components(b))).T


def inverse(q: Quaternion) -> Quaternion:
    return np.asarray(q * _CONJUGATE_SIGNS)


def rotate(q: Quaternion, vector: Vector3) -> Vector3:
    """Return the vector rotated by q. Either of them may be a table."""
    return np.array(rotate_components(_components(q), _components(vector))).T


def to_vector(q: Quaternion) -> Vector3:
    """Return the rotation vector: axis times angle in rad, the short way round, so that q and -q give the same."""
    return np.array(logarithm(_components(q), math if q.ndim == 1 else np)).T


def from_vector(vector: Vector3) -> Quaternion:
    """Return the quaternion of a rotation vector, which is axis times angle in rad."""
    return np.array(exponential(_components(vector))).T


def to_columns(q: Quaternion) -> Array:
    """Return the first two columns of the rotation matrix: six numbers with no sign flip or wrap-around."""
    return np.concatenate([rotate(q, _AXES[0]), rotate(q, _AXES[1])], axis=-1)


def from_columns(columns: Array) -> Quaternion:
    """Return the quaternion of the first two columns of a rotation matrix, given as six numbers.

    The columns are first made orthonormal (Gram-Schmidt). Zero or parallel columns give NaN.
    """
    x_axis = unit(columns[..., :3])
    z_axis = unit(np.cross(x_axis, columns[..., 3:]))
    xx, yx, zx = x_axis.T
    xy, yy, zy = np.cross(z_axis, x_axis).T
    xz, yz, zz = z_axis.T
    outer = np.array(_outer_product(xx, xy, xz, yx, yy, yz, zx, zy, zz)).T
    best = np.diagonal(outer, axis1=-2, axis2=-1).argmax(-1)
    return unit(np.take_along_axis(outer, best[..., None, None], axis=-2)[..., 0, :])


def to_matrix(q: Quaternion) -> Array:
    """Return the 3 x 3 rotation matrix of one quaternion."""
    return rotate(q, _AXES).T


def from_matrix(matrix: Array) -> Quaternion:
    """Return the quaternion of one 3 x 3 rotation matrix, in a tenth of the time that `from_columns` takes."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = matrix.tolist()
    outer = _outer_product(xx, xy, xz, yx, yy, yz, zx, zy, zz)
    best = max(range(4), key=lambda index: outer[index][index])
    norm = 2 * math.sqrt(outer[best][best])
    return np.array([component / norm for component in outer[best]])


def unit(vector: Array) -> Array:
    """Return a vector, or each row of a table, scaled to unit length. A zero vector gives NaN."""
    with np.errstate(invalid="ignore"):
        return np.asarray(vector / np.linalg.norm(vector, axis=-1, keepdims=True))


# On components.


def multiply_components(a: Components, b: Components) -> tuple[Any, Any, Any, Any]:
    """Return the components of the quaternion product a b: the rotation b, followed by the rotation a."""
    ax, ay, az, aw = a
    bx, by, bz, bw = b
    return (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


def rotate_components(q: Components, vector: Components) -> tuple[Any, Any, Any]:
    """Return the components of a vector v rotated by q = (u, w), as v + w t + u x t with t = 2 u x v."""
    x, y, z, w = q
    vx, vy, vz = vector
    tx = 2 * (y * vz - z * vy)
    ty = 2 * (z * vx - x * vz)
    tz = 2 * (x * vy - y * vx)
    return (
        vx + w * tx + y * tz - z * ty,
        vy + w * ty + z * tx - x * tz,
        vz + w * tz + x * ty - y * tx,
    )


def logarithm(q: Components, library: Any = math) -> tuple[Any, Any, Any]:
    """Return the components of a quaternion's rotation vector. `library` is `math` for floats, or numpy for arrays."""
    x, y, z, w = q
    half_angle_sine = library.sqrt(x * x + y * y + z * z) + TINY
    scale = library.copysign(2 * library.atan2(half_angle_sine, abs(w)) / half_angle_sine, w)
    return x * scale, y * scale, z * scale


def exponential(vector: Components) -> tuple[Any, Any, Any, Any]:
    """Return the components of a rotation vector's quaternion."""
    x, y, z = vector
    angle = (x * x + y * y + z * z) ** 0.5 + TINY
    # For an infinite angle `math` raises an error, whereas numpy gives a NaN that the caller's checks can find.
    library: Any = math if isinstance(angle, float) and angle < math.inf else np
    scale = library.sin(angle / 2) / angle
    return x * scale, y * scale, z * scale, library.cos(angle / 2)


def are_within(a: Components, b: Components, max_angle_rad: float) -> bool:
    """Return whether two single rotations are at most `max_angle_rad` apart. It is exact to 1e-7 rad."""
    ax, ay, az, aw = a
    bx, by, bz, bw = b
    dot = ax * bx + ay * by + az * bz + aw * bw
    a_squared = ax * ax + ay * ay + az * az + aw * aw
    b_squared = bx * bx + by * by + bz * bz + bw * bw
    min_cosine = math.cos(max_angle_rad / 2) if max_angle_rad < math.pi else 0.0
    return bool(dot * dot >= min_cosine * min_cosine * a_squared * b_squared)


def toward(start: Components, end: Components, max_angle_rad: float) -> Components:
    """Return the single rotation reached by turning from `start` toward `end` by at most `max_angle_rad`."""
    if are_within(start, end, max_angle_rad):
        return end
    x, y, z, w = start
    rx, ry, rz = logarithm(multiply_components(end, (-x, -y, -z, w)))
    fraction = max_angle_rad / (math.hypot(rx, ry, rz) + TINY)
    return multiply_components(exponential((fraction * rx, fraction * ry, fraction * rz)), start)


def _components(rows: Array) -> Components:
    """Return a single vector as plain floats, or a table as its columns."""
    return rows.tolist() if rows.ndim == 1 else rows.T


def _outer_product(xx: Any, xy: Any, xz: Any, yx: Any, yy: Any, yz: Any, zx: Any, zy: Any, zz: Any) -> list[list[Any]]:
    """Return the 4 x 4 matrix 4 q q^T from the entries of q's rotation matrix, given row by row.

    Each row is a multiple of q. The row with the largest diagonal entry is the most precise.
    """
    return [
        [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
        [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
        [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
        [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
    ]
