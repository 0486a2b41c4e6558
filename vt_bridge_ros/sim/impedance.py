"""A Cartesian impedance controller that behaves as crisp_controllers' does."""

import numpy as np

from vt_bridge_ros.core import poses
from vt_bridge_ros.core.profile import Controller
from vt_bridge_ros.core.units import Array
from vt_bridge_ros.sim.fr3 import TORQUE_LIMITS

ROTATION_CLIP = 0.5
TORQUE_SLEW = 0.5
POSTURE_STIFFNESS = 5.0
POSTURE_DAMPING = 2 * POSTURE_STIFFNESS**0.5


class Impedance:
    """Pulls toward the last target for ever, with the error clipped on each axis and damping of 2 sqrt(k)."""

    def __init__(self, settings: Controller, pose: Array, posture: Array) -> None:
        self.target = pose
        self._posture = posture
        self._stiffness = np.repeat([settings.stiffness, settings.rotational_stiffness], 3)
        self._damping = 2 * np.sqrt(self._stiffness)
        self._clip = np.repeat([settings.error_clip, ROTATION_CLIP], 3)
        self._limits = np.array(TORQUE_LIMITS)
        self._torque = np.zeros(len(posture))

    def torque(self, pose: Array, jacobian: Array, position: Array, velocity: Array) -> Array:
        """tau = J^T (K e - D J dq), plus a pull toward the posture that leaves the tool alone."""
        error = _within(poses.difference(self.target, pose), self._clip)
        posture = POSTURE_STIFFNESS * (self._posture - position) - POSTURE_DAMPING * velocity
        leak = np.linalg.solve(jacobian @ jacobian.T, jacobian @ posture)
        wanted = jacobian.T @ (self._stiffness * error - self._damping * (jacobian @ velocity) - leak) + posture
        self._torque = _within(self._torque + _within(wanted - self._torque, TORQUE_SLEW), self._limits)
        return self._torque


def _within(values: Array, bound: Array | float) -> Array:
    return np.minimum(np.maximum(values, -bound), bound)
