"""Forward and inverse kinematics of the supported arms."""

from functools import lru_cache
from math import pi
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array, JointAngles, Pose
from vt_bridge_ros.core.geometry import poses, rotations

# Keeps the pseudo-inverse finite at a singularity. It is far below J J^T anywhere else.
_DAMPING = 1e-6 * np.eye(6)
_IK_MAX_ITERATIONS = 60
# On the norm of the pose error, in m and rad.
_IK_TOLERANCE = 1e-7
_IK_MAX_STEP_RAD = 0.1
# The spacing of the joint angles at which the arm is linearised. Within a cell, the Jacobian changes by under 0.5%.
_GRID_SPACING_RAD = 0.004
_CACHED_LINEARISATIONS = 16


class Arm(NamedTuple):
    """The geometry of a serial arm with revolute joints. Each field has one entry for each joint, from the base on."""

    # The joints' names, as the driver publishes them.
    joints: tuple[str, ...]
    # Modified Denavit-Hartenberg parameters: a, alpha, d and the offset of theta, in m and rad.
    dh_parameters: tuple[tuple[float, float, float, float], ...]
    # The lower and upper position limit, in rad.
    ranges: tuple[tuple[float, float], ...]
    # A posture with the tool pointing down, in front of the base.
    ready: tuple[float, ...]


ARMS = {
    "fr3": Arm(
        joints=tuple(f"fr3_joint{number}" for number in range(1, 8)),
        dh_parameters=(
            (0, 0, 0.333, 0),
            (0, -pi / 2, 0, 0),
            (0, pi / 2, 0.316, 0),
            (0.0825, pi / 2, 0, 0),
            (-0.0825, -pi / 2, 0.384, 0),
            (0, pi / 2, 0, 0),
            (0.088, pi / 2, 0.107, 0),
        ),
        ranges=(
            (-2.7437, 2.7437),
            (-1.7837, 1.7837),
            (-2.9007, 2.9007),
            (-3.0421, -0.1518),
            (-2.8065, 2.8065),
            (0.5445, 4.5169),
            (-3.0159, 3.0159),
        ),
        ready=(0, -0.2, 0, -2.2, 0, 2.0, pi / 4),
    ),
    # The base frame is base_link, which is the manufacturer's base frame turned by pi about z.
    "ur5e": Arm(
        joints=(
            "shoulder_pan_joint",
            "shoulder_lift_joint",
            "elbow_joint",
            "wrist_1_joint",
            "wrist_2_joint",
            "wrist_3_joint",
        ),
        dh_parameters=(
            (0, 0, 0.1625, pi),
            (0, pi / 2, 0, 0),
            (-0.425, 0, 0, 0),
            (-0.3922, 0, 0.1333, 0),
            (0, pi / 2, 0.0997, 0),
            (0, -pi / 2, 0.0996, 0),
        ),
        ranges=(
            (-2 * pi, 2 * pi),
            (-2 * pi, 2 * pi),
            (-pi, pi),
            (-2 * pi, 2 * pi),
            (-2 * pi, 2 * pi),
            (-2 * pi, 2 * pi),
        ),
        ready=(-0.3, -1.6, 1.7, -1.7, -pi / 2, -0.3 - pi / 2),
    ),
}


class Linearisation(NamedTuple):
    """The tool's pose at some joint angles, with the (6, DoF) Jacobian there and its (DoF, 6) pseudo-inverse."""

    angles: JointAngles
    pose: Pose
    jacobian: Array
    inverse: Array


class Kinematics:
    """The kinematics from an arm's base to its tool. `tool` is the tool's pose in the flange's frame."""

    def __init__(self, arm: Arm, tool: Pose) -> None:
        self.arm = arm
        a, alpha, d, theta_offsets = np.array(arm.dh_parameters).T
        self._theta_offsets = theta_offsets

        # The constant part of each joint's transform: Rx(alpha) Tx(a) Tz(d). The joint then turns about z.
        self._link_transforms = np.tile(np.eye(4), (len(a), 1, 1))
        self._link_transforms[:, 1, 1] = np.cos(alpha)
        self._link_transforms[:, 1, 2] = -np.sin(alpha)
        self._link_transforms[:, 2, 1] = np.sin(alpha)
        self._link_transforms[:, 2, 2] = np.cos(alpha)
        self._link_transforms[:, :3, 3] = np.column_stack([a, -d * np.sin(alpha), d * np.cos(alpha)])

        self._tool_transform = np.eye(4)
        self._tool_transform[:3, :3] = rotations.to_matrix(tool[3:])
        self._tool_transform[:3, 3] = tool[:3]

        # The bytes of the last angles and their frames. They are one tuple so that they are replaced together.
        self._cached_frames = (b"", self._link_transforms)
        self._cached_linearise = lru_cache(_CACHED_LINEARISATIONS)(self._linearise)

    def pose(self, angles: JointAngles) -> Pose:
        """Return the tool's pose in the base frame."""
        tool = self._joint_frames(angles)[-1] @ self._tool_transform
        return np.concatenate([tool[:3, 3], rotations.from_matrix(tool[:3, :3])])

    def jacobian(self, angles: JointAngles) -> Array:
        """Return the (6, DoF) Jacobian from joint velocities to the tool's twist in base axes.

        A joint's column is its axis crossed with the vector from the joint to the tool, followed by the axis.
        """
        frames = self._joint_frames(angles)
        tool_position = (frames[-1] @ self._tool_transform)[:3, 3]
        x, y, z = frames[:, :3, 2].T
        dx, dy, dz = (tool_position - frames[:, :3, 3]).T
        return np.array([y * dz - z * dy, z * dx - x * dz, x * dy - y * dx, x, y, z])

    def linearised(self, angles: JointAngles) -> Linearisation:
        """Return the linearisation at the grid point that is nearest to `angles`.

        A control tick nearly always has the same grid point as the tick before, so the result comes from a cache.
        """
        return self._cached_linearise(tuple([round(angle / _GRID_SPACING_RAD) for angle in angles.tolist()]))

    def inverse_kinematics(self, pose: Pose, near: JointAngles) -> JointAngles:
        """Return joint angles that bring the tool to `pose`, found by Newton's method from the initial guess `near`.

        For a pose out of reach, this returns the last iterate. Joint limits are not enforced.
        """
        angles = near
        for _ in range(_IK_MAX_ITERATIONS):
            error = poses.difference(pose, self.pose(angles))
            if poses.length(error) < _IK_TOLERANCE:
                break
            angles = angles + poses.clip_norm(pseudo_inverse(self.jacobian(angles)) @ error, _IK_MAX_STEP_RAD)
        return angles

    def _linearise(self, grid_point: tuple[int, ...]) -> Linearisation:
        angles = _GRID_SPACING_RAD * np.array(grid_point)
        jacobian = self.jacobian(angles)
        return Linearisation(angles, self.pose(angles), jacobian, pseudo_inverse(jacobian))

    def _joint_frames(self, angles: JointAngles) -> Array:
        """Return each joint's frame in the base frame, as homogeneous transforms of shape (DoF, 4, 4).

        The last result is cached, since a control tick asks for both the pose and the Jacobian of one posture.
        """
        key = angles.tobytes()
        cached_key, cached_frames = self._cached_frames
        if key == cached_key:
            return cached_frames

        theta = angles + self._theta_offsets
        cos = np.cos(theta)[:, None]
        sin = np.sin(theta)[:, None]
        links = self._link_transforms
        frames = links.copy()
        frames[..., 0] = cos * links[..., 0] + sin * links[..., 1]
        frames[..., 1] = cos * links[..., 1] - sin * links[..., 0]
        for index in range(1, len(frames)):
            frames[index] = frames[index - 1] @ frames[index]
        self._cached_frames = (key, frames)
        return frames


def pseudo_inverse(jacobian: Array) -> Array:
    """Return the damped least-squares inverse J^T (J J^T + damping)^-1 of a (6, N) Jacobian."""
    return np.asarray(np.linalg.solve(jacobian @ jacobian.T + _DAMPING, jacobian).T, dtype=np.float64)
