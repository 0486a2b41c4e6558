"""Models of two ros2_control controllers: CRISP's impedance (crisp_controllers), and FZI's admittance.

They read the parameters that the launch files hand to the real ones, and the tests compare them with the real ones'
recorded responses. As in ros2_control, `configure` clears what a controller has been sent, and `activate` makes it
hold the arm where it is. Each pulls toward its last target for ever.

In the equations, q and dq are the joints' angles and speeds, and J is the tool's Jacobian in base axes.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from vt_bridge_ros.core import arrays
from vt_bridge_ros.core.arrays import Configuration, JointAngles, JointTorques, Offset, Pose, Wrench
from vt_bridge_ros.core.geometry import poses, rotations
from vt_bridge_ros.sim.numerics import clip, low_pass, solve_positive_definite
from vt_bridge_ros.sim.world import World

# FZI's solver integrates over this period, whatever the real one is.
SOLVER_PERIOD_S = 0.02
# The fraction of its velocity that the solver keeps from one cycle to the next.
SOLVER_RETENTION = 0.9
# The solver's virtual arm has this mass at each joint, besides 1 kg and 1 kg m^2 at the tool.
SOLVER_LINK_MASS_KG = 0.1
# A filtered target pose has reached the real one once their seven numbers are this close.
TARGET_TOLERANCE = 1e-7


class Crisp(ABC):
    """What CRISP does in both action spaces. Call `update` once a millisecond for the joint torques.

    The desired torque is the subclass's spring, plus the Coriolis torque, plus a push away from near joint limits.
    Its change in each cycle is limited, and then low-pass filtered. A filter's parameter is the fraction of its last
    output that it keeps.
    """

    target: Configuration

    def __init__(self, world: World, parameters: Mapping[str, Any]) -> None:
        self._world = world
        self._filters = parameters["filter"]
        self._max_torque_change = parameters["max_delta_tau"]
        repulsion = parameters["joint_limit_repulsion"]
        self._limit_margin = repulsion["safe_range"]
        self._max_repulsion = repulsion["max_torque"]
        # The lowest and the highest angles at which the limits do not push, shape (2, n).
        self._free_range = world.ranges.T + np.array([[self._limit_margin], [-self._limit_margin]])
        self.configure()
        self.activate()

    def configure(self) -> None:
        self.torque = arrays.zeros(len(self._world.angles))

    def activate(self) -> None:
        self._filtered_angles = self._world.angles.copy()
        self._filtered_speeds = self._world.speeds.copy()

    def update(self) -> JointTorques:
        world = self._world
        filters = self._filters
        self._filtered_angles = low_pass(self._filtered_angles, world.angles.copy(), filters["q"])
        self._filtered_speeds = low_pass(self._filtered_speeds, world.speeds.copy(), filters["dq"])
        low, high = self._free_range
        into_margin = self._filtered_angles - np.minimum(np.maximum(self._filtered_angles, low), high)
        desired = self._spring_torque() + world.coriolis
        if into_margin.any():
            desired -= self._max_repulsion * clip(into_margin / self._limit_margin, 1.0)
        rate_limited = self.torque + clip(desired - self.torque, self._max_torque_change)
        # CRISP has this filter's arguments the other way round: 1 is no filter, and 0 no torque.
        self.torque = low_pass(self.torque, rate_limited, 1 - filters["output_torque"])
        return self.torque

    @abstractmethod
    def _spring_torque(self) -> JointTorques:
        """Return the torque of the spring and the damper that pull toward `target`."""


class CartesianImpedance(Crisp):
    """CRISP with a pose as its target:

        tau = J^T (K e - D J dq) + (I - J^T (J J^T)^-1 J) (k_n (q_0 - q) - d_n dq)

    e is the offset from the tool to the filtered target, clipped on each of the tool's axes. The second term holds
    the elbow near its posture q_0 at activation, without pushing the tool.
    """

    def __init__(self, world: World, parameters: Mapping[str, Any]) -> None:
        task = parameters["task"]
        self._stiffness = np.array([task[f"k_{kind}_{axis}"] for kind in ("pos", "rot") for axis in "xyz"])
        self._damping = np.array([task[f"d_{kind}_{axis}"] for kind in ("pos", "rot") for axis in "xyz"])
        self._error_clip = np.array([task["error_clip"][axis] for axis in ("x", "y", "z", "rx", "ry", "rz")])
        self._min_error_clip = self._error_clip.min()
        self._nullspace_stiffness = parameters["nullspace"]["stiffness"]
        self._nullspace_damping = parameters["nullspace"]["damping"]
        super().__init__(world, parameters)

    def activate(self) -> None:
        super().activate()
        self.target = self._world.pose
        self._filtered_target = self.target
        self._posture = self._world.angles.copy()

    def _spring_torque(self) -> JointTorques:
        jacobian = self._world.jacobian
        if self._filtered_target is not self.target:
            self._filter_target()
        posture_torque = (
            self._nullspace_stiffness * (self._posture - self._filtered_angles)
            - self._nullspace_damping * self._filtered_speeds
        )
        # The wrench that the posture's torque would exert at the tool. Taking it off projects into the null space.
        posture_wrench = solve_positive_definite(jacobian @ jacobian.T, jacobian @ posture_torque)
        twist = jacobian @ self._filtered_speeds
        wrench = self._stiffness * self._clipped_error() - self._damping * twist - posture_wrench
        return np.asarray(jacobian.T @ wrench + posture_torque)

    def _filter_target(self) -> None:
        """Move the filtered target toward the real one. Once it is there, they are one array and the filter rests.

        The rotation between them is small, so a blend of the quaternions does for their interpolation.
        """
        previous = self._filtered_target.copy()
        if previous[3:] @ self.target[3:] < 0:
            previous[3:] *= -1
        self._filtered_target = low_pass(previous, self.target, self._filters["target_pose"])
        if poses.length(self._filtered_target - self.target) < TARGET_TOLERANCE:
            self._filtered_target = self.target
        else:
            self._filtered_target[3:] /= poses.length(self._filtered_target[3:])

    def _clipped_error(self) -> Offset:
        """Return the offset from the tool to the filtered target in base axes, clipped on each of the tool's axes."""
        world = self._world
        error = poses.difference(self._filtered_target, world.pose)
        if self._filters["q"]:
            # CRISP computes the tool's pose from the filtered angles.
            error += world.jacobian @ (world.angles - self._filtered_angles)
        if poses.length(error) > self._min_error_clip:
            orientation = world.pose[3:]
            in_tool_axes = poses.rotate_wrench(rotations.inverse(orientation), error)
            error = poses.rotate_wrench(orientation, clip(in_tool_axes, self._error_clip))
        return error


class JointImpedance(Crisp):
    """CRISP with joint angles as its target: tau = K (target - q) - D dq, clipped on each joint.

    The real controller does this with its null-space term, given no Cartesian stiffness and no projector.
    """

    def __init__(self, world: World, parameters: Mapping[str, Any]) -> None:
        nullspace = parameters["nullspace"]
        weights = np.array([nullspace["weights"][joint]["value"] for joint in parameters["joints"]])
        self._stiffness = nullspace["stiffness"] * weights
        self._damping = nullspace["damping"] * weights
        self._max_torque = nullspace["max_tau"]
        super().__init__(world, parameters)

    def activate(self) -> None:
        super().activate()
        self.target = self._world.angles.copy()
        self._filtered_target = self.target

    def _spring_torque(self) -> JointTorques:
        self._filtered_target = low_pass(self._filtered_target, self.target, self._filters["q_ref"])
        error = self._filtered_target - self._filtered_angles
        return clip(self._stiffness * error - self._damping * self._filtered_speeds, self._max_torque)


class Compliance:
    """FZI's admittance controller. Call `update` every 2 ms for the joint angles that the position servo is to follow.

    A spring and the measured wrench push a virtual arm of inertia M and joint velocity v:

        f = K e + wrench
        u = P f + D (f - f_previous) / h
        command = q + h v
        v <- SOLVER_RETENTION (v + h M^-1 J^T u)

    e is the offset from the tool to `target`, and h is SOLVER_PERIOD_S. The controller knows only the `wrench` that it
    was last sent, also after a stop. With none, or an old one, the arm is rigid.
    """

    def __init__(self, world: World, parameters: Mapping[str, Any]) -> None:
        self._world = world
        axes = [f"{kind}_{axis}" for kind in ("trans", "rot") for axis in "xyz"]
        self._stiffness = np.array([parameters["stiffness"][axis] for axis in axes])
        scale = parameters["solver"]["error_scale"]
        self._p_gains = scale * np.array([parameters["pd_gains"][axis]["p"] for axis in axes])
        self._d_gains = scale * np.array([parameters["pd_gains"][axis]["d"] for axis in axes])
        self._previous_net_wrench = arrays.zeros(6)
        self.configure()
        self.activate()

    def configure(self) -> None:
        # The wrench on the robot, in tool axes.
        self.wrench: Wrench = arrays.zeros(6)

    def activate(self) -> None:
        self.target: Pose = self._world.pose
        self._velocity = arrays.zeros(len(self._world.angles))

    def update(self) -> JointAngles:
        world = self._world
        measured = poses.rotate_wrench(world.pose[3:], self.wrench)
        net_wrench = self._stiffness * poses.difference(self.target, world.pose) + measured
        change = net_wrench - self._previous_net_wrench
        drive = self._p_gains * net_wrench + self._d_gains * change / SOLVER_PERIOD_S
        self._previous_net_wrench = net_wrench
        link_jacobians = world.joint_jacobians()
        inertia = world.jacobian.T @ world.jacobian + SOLVER_LINK_MASS_KG * link_jacobians.T @ link_jacobians
        acceleration = solve_positive_definite(inertia, world.jacobian.T @ drive)
        command = world.angles + self._velocity * SOLVER_PERIOD_S
        self._velocity = SOLVER_RETENTION * (self._velocity + acceleration * SOLVER_PERIOD_S)
        return command
