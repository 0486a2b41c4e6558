"""Poses are x y z qx qy qz qw in the base frame. Offsets are a translation and a rotation vector in base axes."""

import math
from collections.abc import Sequence

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.geometry import rotations

type Plain = Sequence[float]

IDENTITY = np.eye(7)[6]


def difference(pose: Array, origin: Array) -> Array:
    """The offset that takes `origin` to `pose`."""
    if pose.ndim == origin.ndim == 1:
        (x, y, z, *q), (ox, oy, oz, a, b, c, d) = pose.tolist(), origin.tolist()
        return np.array([x - ox, y - oy, z - oz, *rotations.logarithm(rotations.product(q, (-a, -b, -c, d)))])
    turn = rotations.multiply(pose[..., 3:], rotations.inverse(origin[..., 3:]))
    return np.concatenate([pose[..., :3] - origin[..., :3], rotations.to_vector(turn)], axis=-1)


def displace(origin: Array, offset: Array) -> Array:
    """The inverse of `difference`."""
    if origin.ndim == offset.ndim == 1:
        (x, y, z, a, b, c, d), (dx, dy, dz, rx, ry, rz) = origin.tolist(), offset.tolist()
        if rx or ry or rz:
            a, b, c, d = rotations.product(rotations.exponential((rx, ry, rz)), (a, b, c, d))
        return np.array([x + dx, y + dy, z + dz, a, b, c, d])
    turned = rotations.multiply(rotations.from_vector(offset[..., 3:]), origin[..., 3:])
    return np.concatenate([origin[..., :3] + offset[..., :3], turned], axis=-1)


def compose(frame: Array, pose: Array) -> Array:
    """A pose that is given in `frame`, in the frame's own parent."""
    position = frame[:3] + rotations.rotate(frame[3:], pose[..., :3])
    return np.concatenate([position, rotations.multiply(frame[3:], pose[..., 3:])], axis=-1)


def turn_wrench(turn: Array, wrench: Array) -> Array:
    """The same wrench about the same point, in the axes of the rotation's parent."""
    if turn.ndim == wrench.ndim == 1:
        q, numbers = turn.tolist(), wrench.tolist()
        return np.array(rotations.turned(q, numbers[:3]) + rotations.turned(q, numbers[3:]))
    return np.concatenate([rotations.rotate(turn, wrench[..., :3]), rotations.rotate(turn, wrench[..., 3:])], -1)


def move_wrench(frame: Array, wrench: Array) -> Array:
    """A wrench that is given in `frame`, in the axes and about the origin of the frame's parent."""
    turned = turn_wrench(frame[3:], wrench)
    turned[..., 3:] += (cross if turned.ndim == 1 else np.cross)(frame[:3], turned[..., :3])
    return turned


def tool_axis(pose: Array) -> Array:
    """The direction in which the tool points."""
    return np.array(rotations.turned(pose.tolist()[3:], (0.0, 0.0, 1.0)))


def length(vector: Array) -> float:
    return math.hypot(*vector.tolist())


def cross(a: Array, b: Array) -> Array:
    """Of two single vectors, in a tenth of numpy's time."""
    return np.array(crossed(a.tolist(), b.tolist()))


def crossed(a: Plain, b: Plain) -> list[float]:
    (ax, ay, az), (bx, by, bz) = a, b
    return [ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx]


def shorten(vector: Array, limit: float) -> Array:
    size = length(vector)
    return vector if size <= limit else vector * (limit / size)


def within(vector: list[float], limit: float) -> list[float]:
    """The same for plain floats."""
    return vector if (size := math.hypot(*vector)) <= limit else [each * limit / size for each in vector]


def toward(start: Plain, end: Plain, most: float) -> Plain:
    """The point that is reached by going at most so far."""
    if (distance := math.dist(start, end)) <= most:
        return end
    return [a + (b - a) * most / distance for a, b in zip(start, end, strict=True)]


def across(vector: Array, axis: Array) -> Array:
    """The part of a vector at right angles to a unit axis."""
    return vector - float(vector @ axis) * axis


def are_valid(poses: Array) -> bool:
    """Finite, with quaternions of unit length to within what single precision or typed digits explain."""
    if poses.ndim == 1:
        x, y, z, a, b, c, d = poses.tolist()
        return math.isfinite(x + y + z) and bool(abs(a * a + b * b + c * c + d * d - 1) < 0.02)
    return bool(np.isfinite(poses).all() and (abs(np.square(poses[..., 3:]).sum(-1) - 1) < 0.02).all())


def normalised(poses: Array) -> Array:
    turn = poses[..., 3:]
    return np.concatenate([poses[..., :3], turn / np.sqrt(np.square(turn).sum(-1, keepdims=True))], axis=-1)
