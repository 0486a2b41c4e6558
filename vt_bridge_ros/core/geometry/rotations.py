"""Unit quaternions x y z w. Every function takes one rotation or a table with a rotation in each row.

Written out by component because a control tick calls these on single rotations, where a general
library's overhead is many times the arithmetic.
"""

import math
from typing import Any

import numpy as np

from vt_bridge_ros.core.arrays import Array

_CONJUGATE = np.array([-1.0, -1.0, -1.0, 1.0])


def multiply(a: Array, b: Array) -> Array:
    """The rotation b, then a."""
    return np.array(product(_parts(a), _parts(b))).T


def product(a: Any, b: Any) -> tuple[Any, Any, Any, Any]:
    """The same of two sequences of components."""
    (ax, ay, az, aw), (bx, by, bz, bw) = a, b
    return (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


def inverse(q: Array) -> Array:
    return np.asarray(q * _CONJUGATE)


def rotate(q: Array, vector: Array) -> Array:
    return np.array(turned(_parts(q), _parts(vector))).T


def turned(q: Any, vector: Any) -> tuple[Any, Any, Any]:
    """The same of two sequences of components."""
    (x, y, z, w), (vx, vy, vz) = q, vector
    tx, ty, tz = 2 * (y * vz - z * vy), 2 * (z * vx - x * vz), 2 * (x * vy - y * vx)
    return vx + w * tx + y * tz - z * ty, vy + w * ty + z * tx - x * tz, vz + w * tz + x * ty - y * tx


def to_vector(q: Array) -> Array:
    """Axis times angle in radians, the short way round: q and -q give the same vector."""
    return np.array(logarithm(_parts(q), math if q.ndim == 1 else np)).T


def logarithm(q: Any, functions: Any = math) -> tuple[Any, Any, Any]:
    x, y, z, w = q
    sine = functions.sqrt(x * x + y * y + z * z) + 1e-300
    scale = functions.copysign(2 * functions.atan2(sine, abs(w)) / sine, w)
    return x * scale, y * scale, z * scale


def from_vector(vector: Array) -> Array:
    return np.array(exponential(_parts(vector))).T


def exponential(vector: Any) -> tuple[Any, Any, Any, Any]:
    x, y, z = vector
    angle = (x * x + y * y + z * z) ** 0.5 + 1e-300
    functions: Any = math if isinstance(angle, float) and angle < math.inf else np
    scale = functions.sin(angle / 2) / angle
    return x * scale, y * scale, z * scale, functions.cos(angle / 2)


def are_within(a: Any, b: Any, angle: float) -> bool:
    """Whether two rotations, as components, are at most so far apart. It is exact to 1e-7 rad."""
    (ax, ay, az, aw), (bx, by, bz, bw) = a, b
    dot, least = ax * bx + ay * by + az * bz + aw * bw, math.cos(angle / 2) if angle < math.pi else 0.0
    return bool(
        dot * dot >= least * least * (ax * ax + ay * ay + az * az + aw * aw) * (bx * bx + by * by + bz * bz + bw * bw)
    )


def toward(start: Any, end: Any, most: float) -> Any:
    """The rotation that is reached by turning at most so many radians."""
    if are_within(start, end, most):
        return end
    x, y, z, w = start
    x, y, z = logarithm(product(end, (-x, -y, -z, w)))
    share = most / (math.hypot(x, y, z) + 1e-300)
    return product(exponential((share * x, share * y, share * z)), start)


def _parts(rows: Array) -> Any:
    """Python's floats are several times quicker than numpy's."""
    return rows.tolist() if rows.ndim == 1 else rows.T


def to_columns(q: Array) -> Array:
    """The first two columns of the rotation matrix: six numbers with no sign flip or wrap-around."""
    axes = np.eye(3)
    return np.concatenate([rotate(q, axes[0]), rotate(q, axes[1])], axis=-1)


def from_columns(columns: Array) -> Array:
    """The inverse of `to_columns`, after Gram-Schmidt. Zero or parallel columns give NaN."""
    a = unit(columns[..., :3])
    c = unit(np.cross(a, columns[..., 3:]))
    (xx, yx, zx), (xy, yy, zy), (xz, yz, zz) = a.T, np.cross(c, a).T, c.T
    outer = np.array(_outer(xx, xy, xz, yx, yy, yz, zx, zy, zz)).T
    best = np.diagonal(outer, axis1=-2, axis2=-1).argmax(-1)
    return unit(np.take_along_axis(outer, best[..., None, None], axis=-2)[..., 0, :])


def from_matrix(matrix: Array) -> Array:
    """One rotation matrix, by the same rule as `from_columns` and in a tenth of its time."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = matrix.tolist()
    rows = _outer(xx, xy, xz, yx, yy, yz, zx, zy, zz)
    best = max(range(4), key=lambda index: rows[index][index])
    size = 2 * math.sqrt(rows[best][best])
    return np.array([each / size for each in rows[best]])


def _outer(xx: Any, xy: Any, xz: Any, yx: Any, yy: Any, yz: Any, zx: Any, zy: Any, zz: Any) -> list[list[Any]]:
    """4 q q^T. Each row is a multiple of q; the one with the largest diagonal is the most precise."""
    return [
        [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
        [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
        [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
        [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
    ]


def unit(vector: Array) -> Array:
    """A zero vector gives NaN."""
    with np.errstate(invalid="ignore"):
        return np.asarray(vector / np.linalg.norm(vector, axis=-1, keepdims=True))
