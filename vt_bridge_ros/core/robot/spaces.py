"""The two action spaces, Cartesian and joint. Chunks, commands, targets and residuals are all in the profile's one.

                 Cartesian                                    Joint
configuration    the tool's pose                              joint angles
offset           translation and rotation vector, base axes   differences of joint angles
load             a wrench in base axes                        joint torques
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array, Configuration, JointAngles, Offset, Pose, Wrench
from vt_bridge_ros.core.config.profile import CARTESIAN, JOINT, ActionSpace, Profile
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.geometry.kinematics import ARMS, Kinematics


class Geometry(NamedTuple):
    """Subtraction and addition in an action space. Unlike a `Space`, it needs no profile."""

    # difference(configuration, origin) is the offset that takes `origin` to `configuration`.
    difference: Callable[[Configuration, Configuration], Offset]
    # displace(origin, offset) is `origin` moved by `offset`.
    displace: Callable[[Configuration, Offset], Configuration]


GEOMETRIES: dict[ActionSpace, Geometry] = {
    CARTESIAN: Geometry(poses.difference, poses.displace),
    JOINT: Geometry(np.subtract, np.add),
}


class Space(ABC):
    """An action space for one robot: its geometry, its kinematics, and the spring of its controller."""

    # The names of a configuration's numbers.
    columns: tuple[str, ...]
    # The names of the numbers that stand for a configuration in a dataset, and so for a backbone.
    features: tuple[str, ...]
    # The names of a velocity's numbers. An offset has as many.
    rates: tuple[str, ...]
    # The controller's stiffness for each number of an offset, in N/m or Nm/rad.
    stiffness: Array

    def __init__(self, profile: Profile) -> None:
        geometry = GEOMETRIES[profile.action_space]
        self.difference = geometry.difference
        self.displace = geometry.displace

    @abstractmethod
    def are_valid(self, configurations: Configuration) -> bool:
        """Return whether one configuration, or every row of a table, has the right size and usable numbers."""

    @abstractmethod
    def pose(self, configuration: Configuration) -> Pose:
        """Return the tool's pose at a configuration."""

    @abstractmethod
    def inverse_kinematics(self, pose: Pose, near: Configuration | None = None) -> Configuration:
        """Return a configuration with the tool at `pose`, close to `near` or else to the arm's ready posture."""

    @abstractmethod
    def jacobian(self, configuration: Configuration) -> Array:
        """Return the (6, N) matrix from a small offset to the tool's translation and rotation in base axes."""

    def normalised(self, configurations: Configuration) -> Configuration:
        """Return the configurations with any quaternions scaled to unit length."""
        return configurations

    @abstractmethod
    def spring_wrench(self, target: Configuration, measured: Configuration) -> Wrench:
        """Return the wrench, in base axes, with which the controller's spring pulls the tool toward `target`."""

    def balancing_target(self, wrench: Wrench, measured: Configuration) -> Configuration:
        """Return the target that holds the arm at `measured` against a wrench on the robot, in base axes.

        target = measured - J^T wrench / stiffness
        """
        return self.displace(measured, -(self.jacobian(measured).T @ wrench) / self.stiffness)


class CartesianSpace(Space):
    """Configurations are tool poses, under a Cartesian impedance or admittance controller."""

    columns = ("x", "y", "z", "qx", "qy", "qz", "qw")
    # A tool that points down sits where quaternions change sign and rotation vectors wrap, so a backbone
    # gets the first two columns of the rotation matrix.
    features = ("x", "y", "z", "r11", "r21", "r31", "r12", "r22", "r32")
    rates = ("vx", "vy", "vz", "wx", "wy", "wz")
    _IDENTITY = np.eye(6)

    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        self.stiffness = np.repeat([profile.controller.stiffness, profile.controller.rotational_stiffness], 3)

    def are_valid(self, configurations: Pose) -> bool:
        return configurations.shape[-1] == len(self.columns) and poses.are_valid(configurations)

    def pose(self, configuration: Pose) -> Pose:
        return configuration

    def inverse_kinematics(self, pose: Pose, near: Pose | None = None) -> Pose:
        return pose

    def jacobian(self, configuration: Pose) -> Array:
        return self._IDENTITY

    def normalised(self, configurations: Pose) -> Pose:
        return poses.normalised(configurations)

    def spring_wrench(self, target: Pose, measured: Pose) -> Wrench:
        return self.stiffness * self.difference(target, measured)


class JointSpace(Space):
    """Configurations are joint angles, under a joint impedance controller."""

    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        self.kinematics = kinematics_of(profile)
        self.columns = self.kinematics.arm.joints
        self.features = self.columns
        self.rates = tuple(f"{name}_velocity" for name in self.columns)
        self.stiffness = np.array(profile.controller.joint_stiffness)
        # The joints' position limits, in rad.
        self.lower_limits, self.upper_limits = np.array(self.kinematics.arm.ranges).T

    def are_valid(self, configurations: JointAngles) -> bool:
        return configurations.shape[-1] == len(self.columns) and bool(np.isfinite(configurations).all())

    def pose(self, configuration: JointAngles) -> Pose:
        return self.kinematics.pose(configuration)

    def inverse_kinematics(self, pose: Pose, near: JointAngles | None = None) -> JointAngles:
        if near is None:
            near = np.array(self.kinematics.arm.ready)
        return self.kinematics.inverse_kinematics(pose, near)

    def jacobian(self, configuration: JointAngles) -> Array:
        return self.kinematics.jacobian(configuration)

    def spring_wrench(self, target: JointAngles, measured: JointAngles) -> Wrench:
        torques: Array = self.stiffness * (target - measured)
        # The least-squares solution of J^T wrench = torques.
        return torques @ self.kinematics.linearised(measured).inverse


def space_of(profile: Profile) -> Space:
    return CartesianSpace(profile) if profile.action_space == CARTESIAN else JointSpace(profile)


def kinematics_of(profile: Profile) -> Kinematics:
    """Return the kinematics of the profile's arm and tool. The profile must name its `kinematics`."""
    return Kinematics(ARMS[str(profile.kinematics)], profile.tool.pose)
