"""Forward and inverse kinematics of the arms that we know."""

from functools import lru_cache
from math import pi
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.geometry import poses, rotations

# Keeps a solution finite at a singularity. It is far below J J^T anywhere else.
_DAMPING = 1e-6 * np.eye(6)
_LONGEST_STEP = 0.1
# Within a cell of this grid, the Jacobian changes by under 0.5%.
_GRID_RAD = 0.004


class Arm(NamedTuple):
    """`chain` has a row of modified Denavit-Hartenberg parameters for each joint: a, alpha, d, theta."""

    joints: tuple[str, ...]
    chain: tuple[tuple[float, float, float, float], ...]
    ranges: tuple[tuple[float, float], ...]
    # A posture with the tool pointing down, in front of the base.
    ready: tuple[float, ...]


ARMS = {
    "fr3": Arm(
        joints=tuple(f"fr3_joint{number}" for number in range(1, 8)),
        chain=(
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
    # In base_link, which is the manufacturer's base turned half round.
    "ur5e": Arm(
        joints=tuple(f"{n}_joint" for n in ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")),
        chain=(
            (0, 0, 0.1625, pi),
            (0, pi / 2, 0, 0),
            (-0.425, 0, 0, 0),
            (-0.3922, 0, 0.1333, 0),
            (0, pi / 2, 0.0997, 0),
            (0, -pi / 2, 0.0996, 0),
        ),
        ranges=((-2 * pi, 2 * pi), (-2 * pi, 2 * pi), (-pi, pi), *[(-2 * pi, 2 * pi)] * 3),
        ready=(-0.3, -1.6, 1.7, -1.7, -pi / 2, -0.3 - pi / 2),
    ),
}


class Linearisation(NamedTuple):
    """The tool's pose at some joint angles, with the Jacobian there and its pseudo-inverse."""

    angles: Array
    pose: Array
    jacobian: Array
    inverse: Array


class Kinematics:
    """From joint angles to the tool, whose pose on the flange is `tool`."""

    def __init__(self, arm: Arm, tool: Array) -> None:
        self.arm = arm
        a, alpha, d, self._theta = np.array(arm.chain).T
        self._links = np.tile(np.eye(4), (len(a), 1, 1))
        self._links[:, 1, 1] = self._links[:, 2, 2] = np.cos(alpha)
        self._links[:, 2, 1], self._links[:, 1, 2] = np.sin(alpha), -np.sin(alpha)
        self._links[:, :3, 3] = np.column_stack([a, -d * np.sin(alpha), d * np.cos(alpha)])
        self._tool = np.eye(4)
        self._tool[:3, :3], self._tool[:3, 3] = rotations.rotate(tool[3:], np.eye(3)).T, tool[:3]
        self._last = b"", self._links
        self._linearised_at = lru_cache(16)(self._linearise)

    def pose(self, angles: Array) -> Array:
        tool = self._frames(angles)[-1] @ self._tool
        return np.concatenate([tool[:3, 3], rotations.from_matrix(tool[:3, :3])])

    def jacobian(self, angles: Array) -> Array:
        """From joint speeds to the tool's linear and angular velocity, in base axes."""
        frames = self._frames(angles)
        x, y, z = frames[:, :3, 2].T
        dx, dy, dz = ((frames[-1] @ self._tool)[:3, 3] - frames[:, :3, 3]).T
        return np.array([y * dz - z * dy, z * dx - x * dz, x * dy - y * dx, x, y, z])

    def linearised(self, angles: Array) -> Linearisation:
        """At the nearest point of a grid, which a control tick nearly always shares with the tick before."""
        return self._linearised_at(tuple([round(angle / _GRID_RAD) for angle in angles.tolist()]))

    def inverse_kinematics(self, pose: Array, near: Array) -> Array:
        """The angles next to `near` that bring the tool to a pose, or as close as Newton's method gets."""
        angles = near
        for _ in range(60):
            error = poses.difference(pose, self.pose(angles))
            if poses.length(error) < 1e-7:
                break
            angles = angles + poses.shorten(pseudo_inverse(self.jacobian(angles)) @ error, _LONGEST_STEP)
        return angles

    def _linearise(self, cell: tuple[int, ...]) -> Linearisation:
        jacobian = self.jacobian(angles := _GRID_RAD * np.array(cell))
        return Linearisation(angles, self.pose(angles), jacobian, pseudo_inverse(jacobian))

    def _frames(self, angles: Array) -> Array:
        """The last answer is kept, since a control tick asks several things of one posture."""
        if (key := angles.tobytes()) == (last := self._last)[0]:
            return last[1]
        cos, sin = np.cos(angles + self._theta)[:, None], np.sin(angles + self._theta)[:, None]
        frames = self._links.copy()
        frames[..., 0] = cos * self._links[..., 0] + sin * self._links[..., 1]
        frames[..., 1] = cos * self._links[..., 1] - sin * self._links[..., 0]
        for index in range(1, len(frames)):
            frames[index] = frames[index - 1] @ frames[index]
        self._last = key, frames
        return frames


def pseudo_inverse(jacobian: Array) -> Array:
    return np.asarray(np.linalg.solve(jacobian @ jacobian.T + _DAMPING, jacobian).T, dtype=np.float64)
