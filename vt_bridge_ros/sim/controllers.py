"""Models of crisp_controllers' and FZI's controllers. Each pulls toward its last target for ever.

They read the parameters that the launch files hand to the real ones, and the tests hold them to the real ones'
recorded responses. As in ros2_control, `configure` clears what a controller has been sent, and `activate` makes it
hold the arm where it is.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.geometry import poses, rotations
from vt_bridge_ros.sim.machines import clip
from vt_bridge_ros.sim.world import World

# FZI's solver integrates over this period whatever the real one, and keeps this share of its velocity.
SOLVER_PERIOD_S = 0.02
SOLVER_RETENTION = 0.9
# Its virtual arm has 1 kg and 1 kg m^2 at the tool, and this mass at each joint.
SOLVER_LINK_MASS_KG = 0.1
# A filtered target that is this close to the real one has reached it.
REACHED = 1e-7


class Crisp(ABC):
    """One `update` a millisecond gives the joint torques. A filter of a keeps the share a of its last output."""

    target: Array

    def __init__(self, world: World, parameters: Mapping[str, Any]) -> None:
        self._world, self._filters, self._slew = world, parameters["filter"], parameters["max_delta_tau"]
        repulsion = parameters["joint_limit_repulsion"]
        self._margin, self._repulsion = repulsion["safe_range"], repulsion["max_torque"]
        self._free_range = world.ranges.T + np.array([[self._margin], [-self._margin]])
        self.configure()
        self.activate()

    def configure(self) -> None:
        self.torque = np.zeros(len(self._world.angles))

    def activate(self) -> None:
        self._angles, self._speeds = self._world.angles.copy(), self._world.speeds.copy()

    def update(self) -> Array:
        world, filters = self._world, self._filters
        self._angles = _filtered(self._angles, world.angles.copy(), filters["q"])
        self._speeds = _filtered(self._speeds, world.speeds.copy(), filters["dq"])
        low, high = self._free_range
        beyond = self._angles - np.minimum(np.maximum(self._angles, low), high)
        wanted = self._spring_torque() + world.coriolis
        if beyond.any():
            wanted -= self._repulsion * clip(beyond / self._margin, 1.0)
        slewed = self.torque + clip(wanted - self.torque, self._slew)
        # CRISP has this filter's arguments the other way round: 1 is no filter, and 0 no torque.
        self.torque = _filtered(self.torque, slewed, 1 - filters["output_torque"])
        return self.torque

    @abstractmethod
    def _spring_torque(self) -> Array: ...


class CartesianImpedance(Crisp):
    def __init__(self, world: World, parameters: Mapping[str, Any]) -> None:
        task = parameters["task"]
        self._stiffness = np.array([task[f"k_{kind}_{axis}"] for kind in ("pos", "rot") for axis in "xyz"])
        self._damping = np.array([task[f"d_{kind}_{axis}"] for kind in ("pos", "rot") for axis in "xyz"])
        self._clip = np.array([task["error_clip"][axis] for axis in ("x", "y", "z", "rx", "ry", "rz")])
        self._smallest_clip = self._clip.min()
        self._nullspace = parameters["nullspace"]["stiffness"], parameters["nullspace"]["damping"]
        super().__init__(world, parameters)

    def activate(self) -> None:
        super().activate()
        self.target = self._goal = self._world.pose
        self._posture = self._world.angles.copy()

    def _follow_target(self) -> None:
        """The target's filter. Its rotations are small, so a blend of the quaternions does for their interpolation."""
        last = self._goal.copy()
        if last[3:] @ self.target[3:] < 0:
            last[3:] *= -1
        self._goal = _filtered(last, self.target, self._filters["target_pose"])
        if poses.length(self._goal - self.target) < REACHED:
            self._goal = self.target
        else:
            self._goal[3:] /= poses.length(self._goal[3:])

    def _spring_torque(self) -> Array:
        """tau = J^T (K e - D J dq) with e clipped on each tool axis, plus a pull on the elbow that spares the tool."""
        world, jacobian = self._world, self._world.jacobian
        if self._goal is not self.target:
            self._follow_target()
        error = poses.difference(self._goal, world.pose)
        if self._filters["q"]:
            error += jacobian @ (world.angles - self._angles)
        if poses.length(error) > self._smallest_clip:
            turn = world.pose[3:]
            error = poses.turn_wrench(turn, clip(poses.turn_wrench(rotations.inverse(turn), error), self._clip))
        posture = self._nullspace[0] * (self._posture - self._angles) - self._nullspace[1] * self._speeds
        leak = _solve(jacobian @ jacobian.T, jacobian @ posture)
        wrench = self._stiffness * error - self._damping * (jacobian @ self._speeds) - leak
        return np.asarray(jacobian.T @ wrench + posture)


class JointImpedance(Crisp):
    """CRISP with no task stiffness and no projector."""

    def __init__(self, world: World, parameters: Mapping[str, Any]) -> None:
        nullspace = parameters["nullspace"]
        weights = np.array([nullspace["weights"][joint]["value"] for joint in parameters["joints"]])
        self._stiffness, self._damping = nullspace["stiffness"] * weights, nullspace["damping"] * weights
        self._most = nullspace["max_tau"]
        super().__init__(world, parameters)

    def activate(self) -> None:
        super().activate()
        self.target = self._goal = self._world.angles.copy()

    def _spring_torque(self) -> Array:
        self._goal = _filtered(self._goal, self.target, self._filters["q_ref"])
        return clip(self._stiffness * (self._goal - self._angles) - self._damping * self._speeds, self._most)


class Compliance:
    """FZI's admittance: spring and sensed wrench push a virtual arm, whose motion the position servo follows.

    One `update` each 2 ms gives the joint positions. It knows only the `wrench` that it was last sent, also after a
    stop. With none, or an old one, the arm is rigid.
    """

    def __init__(self, world: World, parameters: Mapping[str, Any]) -> None:
        axes = [f"{kind}_{axis}" for kind in ("trans", "rot") for axis in "xyz"]
        self._stiffness = np.array([parameters["stiffness"][axis] for axis in axes])
        scale = parameters["solver"]["error_scale"]
        self._p, self._d = (scale * np.array([parameters["pd_gains"][axis][key] for axis in axes]) for key in "pd")
        self._world, self._error = world, np.zeros(6)
        self.configure()
        self.activate()

    def configure(self) -> None:
        self.wrench = np.zeros(6)

    def activate(self) -> None:
        self.target, self._velocity = self._world.pose, np.zeros(len(self._world.angles))

    def update(self) -> Array:
        world = self._world
        sensed = poses.turn_wrench(world.pose[3:], self.wrench)
        error = self._stiffness * poses.difference(self.target, world.pose) + sensed
        push, self._error = self._p * error + self._d * (error - self._error) / SOLVER_PERIOD_S, error
        joints = world.joint_jacobians()
        inertia = world.jacobian.T @ world.jacobian + SOLVER_LINK_MASS_KG * joints.T @ joints
        acceleration = _solve(inertia, world.jacobian.T @ push)
        command = world.angles + self._velocity * SOLVER_PERIOD_S
        self._velocity = SOLVER_RETENTION * (self._velocity + acceleration * SOLVER_PERIOD_S)
        return command


def _filtered(last: Array, new: Array, kept_share: float) -> Array:
    return new + kept_share * (last - new) if kept_share else new


def _solve(matrix: Array, vector: Array) -> Array:
    """For a positive definite matrix, which it overwrites. MuJoCo takes a third of numpy's time for a small one."""
    solution = np.empty(len(vector))
    mujoco.mju_cholFactor(matrix, 1e-12)
    mujoco.mju_cholSolve(solution, matrix, vector)
    return solution
