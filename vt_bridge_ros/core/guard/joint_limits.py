"""The joints' bounds on a Cartesian target: their ranges, their speed, and the distance from a singularity."""

import numpy as np

from vt_bridge_ros.core.arrays import Array, JointAngles, Pose
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.geometry.kinematics import Kinematics, pseudo_inverse
from vt_bridge_ros.core.units import nanoseconds

# A joint stays this far inside its range. CRISP begins to push a joint away from its stop at 0.1 rad.
JOINT_MARGIN_RAD = 0.12
# The Jacobian's smallest singular value stays above this. A UR5e's elbow is then about 0.3 rad from straight.
MIN_SINGULAR_VALUE = 0.06
# Each move is checked only while a joint is this near its margin, or the smallest singular value is this low.
NEAR_MARGIN_RAD = 0.1
NEAR_SINGULAR_VALUE = 0.09
UPDATE_INTERVAL_NS = nanoseconds(0.02)
# One step of inverse kinematics corrects a pose error of at most this norm, in m and rad.
MAX_CORRECTION = 0.05


class JointLimits:
    """Tracks the joint angles that correspond to a Cartesian target, and bounds the target's moves by them."""

    def __init__(self, kinematics: Kinematics, max_joint_speed: float, angles: JointAngles) -> None:
        self._kinematics = kinematics
        self._max_joint_speed = max_joint_speed
        self._angles = angles
        lower, upper = np.array(kinematics.arm.ranges).T
        self._lower = lower + JOINT_MARGIN_RAD
        self._upper = upper - JOINT_MARGIN_RAD
        self._inverse_jacobian = pseudo_inverse(kinematics.jacobian(angles))
        self._is_near_limit = True
        self._updated_at: int | None = None

    def update(self, target: Pose, measured_angles: JointAngles, now: int) -> None:
        """Take a step of inverse kinematics toward the target, with the elbow where the real one is."""
        if self._updated_at is not None and now - self._updated_at < UPDATE_INTERVAL_NS:
            return
        self._updated_at = now
        jacobian = self._kinematics.jacobian(self._angles)
        self._inverse_jacobian = pseudo_inverse(jacobian)
        drift = measured_angles - self._angles
        error = poses.clip_norm(poses.difference(target, self._kinematics.pose(self._angles)), MAX_CORRECTION)
        self._angles = measured_angles + self._inverse_jacobian @ (error - jacobian @ drift)
        self._is_near_limit = (
            self._clearance(self._angles) < NEAR_MARGIN_RAD or _smallest_singular_value(jacobian) < NEAR_SINGULAR_VALUE
        )

    def bounded(self, previous: Pose, target: Pose, duration: float) -> Pose:
        """Return the target, slowed to the joints' speed limit, or `previous` if it would go further past a bound."""
        move = poses.difference(target, previous)
        joint_move = self._inverse_jacobian @ move
        largest = max(map(abs, joint_move.tolist()))
        allowed = self._max_joint_speed * duration
        if largest > allowed:
            scale = allowed / largest
            joint_move = scale * joint_move
            target = poses.displace(previous, scale * move)
        if self._is_near_limit and self._is_further_past_limit(self._angles + joint_move):
            return previous
        self._angles = self._angles + joint_move
        return target

    def _clearance(self, angles: JointAngles) -> float:
        """Return the smallest distance of a joint from its margin, in rad. It is negative past the margin."""
        return float(min((angles - self._lower).min(), (self._upper - angles).min()))

    def _is_further_past_limit(self, angles: JointAngles) -> bool:
        if self._clearance(angles) < min(self._clearance(self._angles), 0):
            return True
        before = _smallest_singular_value(self._kinematics.jacobian(self._angles))
        after = _smallest_singular_value(self._kinematics.jacobian(angles))
        return after < min(before, MIN_SINGULAR_VALUE)


def _smallest_singular_value(jacobian: Array) -> float:
    return float(np.linalg.svd(jacobian, compute_uv=False)[-1])
