"""Poses, offsets between them, changes of a wrench's frame, and small vector helpers.

A pose is x y z qx qy qz qw, in the base frame unless a function says otherwise. An offset is six numbers: a
translation in m and a rotation vector in rad, both in base axes.

The functions on poses and wrenches take a single one or a table with one in each row. A control tick at 1 kHz works on
single ones, so these have their own branch in plain floats, which is several times quicker than numpy or scipy.
"""

import math
from collections.abc import Sequence

import numpy as np

from vt_bridge_ros.core.arrays import Array, Offset, Pose, Quaternion, Vector3, Wrench
from vt_bridge_ros.core.geometry import rotations

# A vector as Python floats.
type FloatVector = Sequence[float]

IDENTITY: Pose = np.array([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0])
# How far a valid quaternion's squared length may be from 1. It allows for single precision and for typed digits.
_UNIT_TOLERANCE = 0.02


def difference(pose: Pose, origin: Pose) -> Offset:
    """Return the offset that takes `origin` to `pose`: (p - p0, log(q q0^-1))."""
    if pose.ndim == origin.ndim == 1:
        x, y, z, *q = pose.tolist()
        ox, oy, oz, oqx, oqy, oqz, oqw = origin.tolist()
        rotation_vector = rotations.logarithm(rotations.multiply_components(q, (-oqx, -oqy, -oqz, oqw)))
        return np.array([x - ox, y - oy, z - oz, *rotation_vector])
    rotation = rotations.multiply(pose[..., 3:], rotations.inverse(origin[..., 3:]))
    return np.concatenate([pose[..., :3] - origin[..., :3], rotations.to_vector(rotation)], axis=-1)


def displace(origin: Pose, offset: Offset) -> Pose:
    """Return `origin` moved by an offset (t, r): (p0 + t, exp(r) q0). This undoes `difference`."""
    if origin.ndim == offset.ndim == 1:
        x, y, z, qx, qy, qz, qw = origin.tolist()
        dx, dy, dz, rx, ry, rz = offset.tolist()
        if rx or ry or rz:
            qx, qy, qz, qw = rotations.multiply_components(rotations.exponential((rx, ry, rz)), (qx, qy, qz, qw))
        return np.array([x + dx, y + dy, z + dz, qx, qy, qz, qw])
    orientation = rotations.multiply(rotations.from_vector(offset[..., 3:]), origin[..., 3:])
    return np.concatenate([origin[..., :3] + offset[..., :3], orientation], axis=-1)


def compose(frame: Pose, pose: Pose) -> Pose:
    """Return the pose of C in A, given the single pose `frame` of B in A and the `pose` of C in B."""
    position = frame[:3] + rotations.rotate(frame[3:], pose[..., :3])
    return np.concatenate([position, rotations.multiply(frame[3:], pose[..., 3:])], axis=-1)


def rotate_wrench(rotation: Quaternion, wrench: Wrench) -> Wrench:
    """Return a wrench with its force and its torque rotated. The torque stays about the same point.

    With the tool's orientation as `rotation`, this takes a wrench from tool axes to base axes.
    """
    if rotation.ndim == wrench.ndim == 1:
        q = rotation.tolist()
        components = wrench.tolist()
        return np.array(rotations.rotate_components(q, components[:3]) + rotations.rotate_components(q, components[3:]))
    force = rotations.rotate(rotation, wrench[..., :3])
    torque = rotations.rotate(rotation, wrench[..., 3:])
    return np.concatenate([force, torque], axis=-1)


def transform_wrench(frame: Pose, wrench: Wrench) -> Wrench:
    """Return a wrench in the axes and about the origin of A, given it in B and the pose `frame` (p, R) of B in A.

    force' = R force, and torque' = R torque + p x force'.
    """
    result = rotate_wrench(frame[3:], wrench)
    cross_product = cross if result.ndim == 1 else np.cross
    result[..., 3:] += cross_product(frame[:3], result[..., :3])
    return result


def tool_axis(pose: Pose) -> Vector3:
    """Return the z axis of a single pose in base axes, which is the direction in which the tool points."""
    return np.array(rotations.rotate_components(pose.tolist()[3:], (0.0, 0.0, 1.0)))


def are_valid(poses: Pose) -> bool:
    """Return whether a pose, or every pose of a table, is finite and has a quaternion of about unit length."""
    if poses.ndim == 1:
        x, y, z, qx, qy, qz, qw = poses.tolist()
        return math.isfinite(x + y + z) and bool(abs(qx * qx + qy * qy + qz * qz + qw * qw - 1) < _UNIT_TOLERANCE)
    return bool(np.isfinite(poses).all() and (abs(np.square(poses[..., 3:]).sum(-1) - 1) < _UNIT_TOLERANCE).all())


def normalised(poses: Pose) -> Pose:
    """Return the poses with their quaternions scaled to unit length."""
    orientation = poses[..., 3:]
    norm = np.sqrt(np.square(orientation).sum(-1, keepdims=True))
    return np.concatenate([poses[..., :3], orientation / norm], axis=-1)


# Single vectors, as numpy arrays.


def length(vector: Array) -> float:
    """Return the Euclidean norm of a vector of any size."""
    return math.hypot(*vector.tolist())


def cross(a: Vector3, b: Vector3) -> Vector3:
    """Return the cross product of two single vectors, in a tenth of the time that `np.cross` takes."""
    return np.array(cross_floats(a.tolist(), b.tolist()))


def clip_norm(vector: Array, max_norm: float) -> Array:
    """Return the vector, scaled down if its norm exceeds `max_norm`."""
    norm = length(vector)
    return vector if norm <= max_norm else vector * (max_norm / norm)


def perpendicular_part(vector: Vector3, axis: Vector3) -> Vector3:
    """Return the component of a vector that is perpendicular to a unit axis."""
    return vector - float(vector @ axis) * axis


# Single vectors, as plain floats.


def cross_floats(a: FloatVector, b: FloatVector) -> list[float]:
    """Return the cross product a x b."""
    ax, ay, az = a
    bx, by, bz = b
    return [ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx]


def clip_norm_floats(vector: list[float], max_norm: float) -> list[float]:
    """Return the vector, scaled down if its norm exceeds `max_norm`."""
    norm = math.hypot(*vector)
    if norm <= max_norm:
        return vector
    return [component * max_norm / norm for component in vector]


def toward(start: FloatVector, end: FloatVector, max_distance: float) -> FloatVector:
    """Return the point reached by moving straight from `start` toward `end` by at most `max_distance`."""
    distance = math.dist(start, end)
    if distance <= max_distance:
        return end
    return [a + (b - a) * max_distance / distance for a, b in zip(start, end, strict=True)]
