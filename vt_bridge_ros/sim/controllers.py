"""Controllers that behave as crisp_controllers' and FZI's do. Each pulls toward its last target for ever."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from vt_bridge_ros.core import poses
from vt_bridge_ros.core.profile import Controller
from vt_bridge_ros.core.units import Array
from vt_bridge_ros.sim.world import PHYSICS_STEP_S, World

ROTATION_CLIP = 0.5
TORQUE_SLEW = 0.5
FR3_TORQUE_LIMITS = np.array([87.0, 87.0, 87.0, 87.0, 12.0, 12.0, 12.0])
# FZI's solver integrates over this period whatever the real one, and keeps this share of its velocity.
SOLVER_PERIOD, SOLVER_RETENTION = 0.02, 0.9
UR_CYCLE_STEPS = 2
# servoj closes the gap to its command in about its lookahead time.
LOOKAHEAD = 0.03


class Servo:
    """A robot's own stiff position loop, which also holds it during a stop."""

    def __init__(self, world: World, stiffness: Array, damping: Array, held_torque: Array | float = 0.0) -> None:
        self.reference = world.angles + held_torque / stiffness
        self._world, self._stiffness, self._damping = world, stiffness, damping

    def torque(self, speed: Array | float = 0.0) -> Array:
        self.reference += speed * PHYSICS_STEP_S
        return self._stiffness * (self.reference - self._world.angles) + self._damping * (speed - self._world.speeds)


class Crisp(ABC):
    def __init__(self, world: World) -> None:
        self._world = world
        self.torque = np.zeros(len(world.angles))
        self.activate()

    @abstractmethod
    def activate(self) -> None:
        """Hold the arm where it is."""

    @abstractmethod
    def _wanted_torque(self) -> Array: ...

    def update(self) -> Array:
        self.torque = _within(
            self.torque + _within(self._wanted_torque() - self.torque, TORQUE_SLEW), FR3_TORQUE_LIMITS
        )
        return self.torque


class CartesianImpedance(Crisp):
    def __init__(self, world: World, settings: Controller, parameters: Mapping[str, Any]) -> None:
        self._stiffness = np.repeat([settings.stiffness, settings.rotational_stiffness], 3)
        self._damping = 2 * np.sqrt(self._stiffness)
        self._clip = np.repeat([settings.error_clip, ROTATION_CLIP], 3)
        self._nullspace = parameters["nullspace"]["stiffness"], parameters["nullspace"]["damping"]
        super().__init__(world)

    def activate(self) -> None:
        self.target, self._posture = self._world.pose, self._world.angles.copy()

    def _wanted_torque(self) -> Array:
        """tau = J^T (K e - D J dq) with e clipped on each axis, plus a pull toward the posture that spares the tool."""
        world, jacobian = self._world, self._world.jacobian
        error = _within(poses.difference(self.target, world.pose), self._clip)
        posture = self._nullspace[0] * (self._posture - world.angles) - self._nullspace[1] * world.speeds
        # MuJoCo solves so small a system in a third of numpy's time.
        factor, leak = jacobian @ jacobian.T, np.empty(6)
        mujoco.mju_cholFactor(factor, 1e-12)
        mujoco.mju_cholSolve(leak, factor, jacobian @ posture)
        wrench = self._stiffness * error - self._damping * (jacobian @ world.speeds) - leak
        return np.asarray(jacobian.T @ wrench + posture)


class JointImpedance(Crisp):
    """CRISP with no task stiffness and no projector."""

    def __init__(self, world: World, parameters: Mapping[str, Any]) -> None:
        nullspace = parameters["nullspace"]
        weights = np.array([nullspace["weights"][joint]["value"] for joint in parameters["joints"]])
        self._stiffness, self._damping = nullspace["stiffness"] * weights, nullspace["damping"] * weights
        self._most = nullspace["max_tau"]
        super().__init__(world)

    def activate(self) -> None:
        self.target = self._world.angles.copy()

    def _wanted_torque(self) -> Array:
        world = self._world
        return _within(self._stiffness * (self.target - world.angles) - self._damping * world.speeds, self._most)


class Compliance:
    """FZI's admittance: spring and sensed wrench push a unit mass, whose motion the position servo follows.

    It knows only the wrench that it was last sent. With none, or an old one, the arm is rigid.
    """

    def __init__(self, world: World, parameters: Mapping[str, Any]) -> None:
        axes = [f"{kind}_{axis}" for kind in ("trans", "rot") for axis in "xyz"]
        self._stiffness = np.array([parameters["stiffness"][axis] for axis in axes])
        scale = parameters["solver"]["error_scale"]
        self._p, self._d = (scale * np.array([parameters["pd_gains"][axis][key] for axis in axes]) for key in "pd")
        self._world = world
        self.wrench = np.zeros(6)
        self.activate()

    def activate(self) -> None:
        self.target, self._command = self._world.pose, self._world.angles.copy()
        self._velocity, self._error, self._steps = np.zeros(len(self._command)), np.zeros(6), 0

    def joint_speeds(self) -> Array:
        world = self._world
        if self._steps % UR_CYCLE_STEPS == 0:
            sensed = poses.turn_wrench(world.pose[3:], self.wrench)
            error = self._stiffness * poses.difference(self.target, world.pose) + sensed
            push, self._error = self._p * error + self._d * (error - self._error) / SOLVER_PERIOD, error
            self._command = world.angles + self._velocity * SOLVER_PERIOD
            self._velocity = SOLVER_RETENTION * (self._velocity + np.linalg.solve(world.jacobian, push) * SOLVER_PERIOD)
        self._steps += 1
        return (self._command - world.angles) / LOOKAHEAD


def _within(values: Array, bound: Array | float) -> Array:
    return np.minimum(np.maximum(values, -bound), bound)
