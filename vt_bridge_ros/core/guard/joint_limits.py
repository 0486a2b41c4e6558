"""The joints' bounds on a Cartesian target: their ranges, their speed, and the distance from a singularity."""

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.geometry.kinematics import Kinematics, pseudo_inverse
from vt_bridge_ros.core.units import nanoseconds

# CRISP begins to push a joint away from its stop at 0.1 rad.
JOINT_MARGIN_RAD = 0.12
# Of the Jacobian's singular values. A UR5e's elbow is then about 0.3 rad from straight.
SMALLEST_SINGULAR_VALUE = 0.06
# Within these of a bound, each move is checked against it.
NEAR_RAD = 0.1
NEAR_SINGULAR_VALUE = 0.09
REFRESH = nanoseconds(0.02)


class JointLimits:
    """It follows the joint angles that the target stands for."""

    def __init__(self, kinematics: Kinematics, joint_speed: float, angles: Array) -> None:
        self._kinematics, self._joint_speed, self._angles = kinematics, joint_speed, angles
        low, high = np.array(kinematics.arm.ranges).T
        self._low, self._high = low + JOINT_MARGIN_RAD, high - JOINT_MARGIN_RAD
        self._inverse = pseudo_inverse(kinematics.jacobian(angles))
        self._near = True
        self._refreshed: int | None = None

    def follow(self, target: Array, measured_angles: Array, now: int) -> None:
        """Take a step of inverse kinematics toward the target, with the elbow where the real one is."""
        if self._refreshed is not None and now - self._refreshed < REFRESH:
            return
        self._refreshed, jacobian = now, self._kinematics.jacobian(self._angles)
        self._inverse, drift = pseudo_inverse(jacobian), measured_angles - self._angles
        error = poses.difference(target, self._kinematics.pose(self._angles))
        self._angles = measured_angles + self._inverse @ (poses.shorten(error, 0.05) - jacobian @ drift)
        self._near = self._room(self._angles) < NEAR_RAD or _smallest_singular_value(jacobian) < NEAR_SINGULAR_VALUE

    def bounded(self, previous: Array, target: Array, duration: float) -> Array:
        """The target, slowed to the joints' speed. It stays where it was rather than go further into a bound."""
        move = poses.difference(target, previous)
        turn = self._inverse @ move
        if (fastest := max(map(abs, turn.tolist()))) > self._joint_speed * duration:
            share = self._joint_speed * duration / fastest
            turn, target = share * turn, poses.displace(previous, share * move)
        if self._near and self._is_worse(self._angles + turn):
            return previous
        self._angles = self._angles + turn
        return target

    def _room(self, angles: Array) -> float:
        return float(min((angles - self._low).min(), (self._high - angles).min()))

    def _is_worse(self, angles: Array) -> bool:
        if self._room(angles) < min(self._room(self._angles), 0):
            return True
        before, after = (_smallest_singular_value(self._kinematics.jacobian(each)) for each in (self._angles, angles))
        return after < min(before, SMALLEST_SINGULAR_VALUE)


def _smallest_singular_value(jacobian: Array) -> float:
    return float(np.linalg.svd(jacobian, compute_uv=False)[-1])
