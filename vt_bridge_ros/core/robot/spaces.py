"""The two action spaces. Chunks, commands, targets and residuals are all in the profile's one.

A configuration is a tool pose or a set of joint angles, and an offset leads from one to another. The
load that goes with an offset is a wrench in base axes, or joint torques.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import CARTESIAN, JOINT, ActionSpace, Profile
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.geometry.kinematics import ARMS, Kinematics


class Geometry(NamedTuple):
    """How configurations and offsets relate."""

    difference: Callable[[Array, Array], Array]
    displace: Callable[[Array, Array], Array]


GEOMETRIES: dict[ActionSpace, Geometry] = {
    CARTESIAN: Geometry(poses.difference, poses.displace),
    JOINT: Geometry(np.subtract, np.add),
}


class Space(ABC):
    # The names of a configuration's numbers, of the same as a backbone sees them, and of an offset's rates.
    columns: tuple[str, ...]
    features: tuple[str, ...]
    rates: tuple[str, ...]
    # Of the controller, for each number of an offset.
    stiffness: Array

    def __init__(self, profile: Profile) -> None:
        self.difference, self.displace = GEOMETRIES[profile.action_space]

    @abstractmethod
    def are_valid(self, configurations: Array) -> bool: ...

    @abstractmethod
    def pose(self, configuration: Array) -> Array: ...

    @abstractmethod
    def inverse_kinematics(self, pose: Array, near: Array | None = None) -> Array:
        """A configuration with the tool at that pose."""

    @abstractmethod
    def jacobian(self, configuration: Array) -> Array:
        """From a small offset to the tool's translation and rotation."""

    def normalised(self, configurations: Array) -> Array:
        return configurations

    @abstractmethod
    def pull(self, target: Array, measured: Array) -> Array:
        """The wrench with which the controller's spring pulls the tool toward a target."""

    def balancing(self, wrench: Array, measured: Array) -> Array:
        """The target that holds the arm where it is against a wrench on the robot."""
        return self.displace(measured, -(self.jacobian(measured).T @ wrench) / self.stiffness)


class CartesianSpace(Space):
    columns = ("x", "y", "z", "qx", "qy", "qz", "qw")
    # A tool that points down sits where quaternions change sign and rotation vectors wrap, so a backbone
    # gets the first two columns of the rotation matrix.
    features = ("x", "y", "z", "r11", "r21", "r31", "r12", "r22", "r32")
    rates = ("vx", "vy", "vz", "wx", "wy", "wz")
    _IDENTITY = np.eye(6)

    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        self.stiffness = np.repeat([profile.controller.stiffness, profile.controller.rotational_stiffness], 3)

    def are_valid(self, configurations: Array) -> bool:
        return configurations.shape[-1] == len(self.columns) and poses.are_valid(configurations)

    def pose(self, configuration: Array) -> Array:
        return configuration

    def inverse_kinematics(self, pose: Array, near: Array | None = None) -> Array:
        return pose

    def jacobian(self, configuration: Array) -> Array:
        return self._IDENTITY

    def normalised(self, configurations: Array) -> Array:
        return poses.normalised(configurations)

    def pull(self, target: Array, measured: Array) -> Array:
        return self.stiffness * self.difference(target, measured)


class JointSpace(Space):
    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        self.kinematics = kinematics_of(profile)
        self.columns = self.features = self.kinematics.arm.joints
        self.rates = tuple(f"{name}_velocity" for name in self.columns)
        self.stiffness = np.array(profile.controller.joint_stiffness)
        self.lowest, self.highest = np.array(self.kinematics.arm.ranges).T

    def are_valid(self, configurations: Array) -> bool:
        return configurations.shape[-1] == len(self.columns) and bool(np.isfinite(configurations).all())

    def pose(self, configuration: Array) -> Array:
        return self.kinematics.pose(configuration)

    def inverse_kinematics(self, pose: Array, near: Array | None = None) -> Array:
        return self.kinematics.inverse_kinematics(pose, np.array(self.kinematics.arm.ready) if near is None else near)

    def jacobian(self, configuration: Array) -> Array:
        return self.kinematics.jacobian(configuration)

    def pull(self, target: Array, measured: Array) -> Array:
        return (self.stiffness * (target - measured)) @ self.kinematics.linearised(measured).inverse


def space_of(profile: Profile) -> Space:
    return CartesianSpace(profile) if profile.action_space == CARTESIAN else JointSpace(profile)


def kinematics_of(profile: Profile) -> Kinematics:
    """Only for a profile that names its `kinematics`."""
    return Kinematics(ARMS[str(profile.kinematics)], profile.tool.pose)
