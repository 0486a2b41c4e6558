"""The three ways in which the arm may move. Each has its own checks, and bounds its own target."""

import math
from abc import ABC, abstractmethod

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import CARTESIAN, ControllerKind, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.guard import limits
from vt_bridge_ros.core.guard.agreement import Agreement
from vt_bridge_ros.core.guard.contact import Contact
from vt_bridge_ros.core.guard.inputs import Inputs
from vt_bridge_ros.core.guard.joint_limits import JointLimits
from vt_bridge_ros.core.guard.watchdog import Watchdog
from vt_bridge_ros.core.messages import TELEOP, Command, FollowRequest
from vt_bridge_ros.core.robot.spaces import kinematics_of
from vt_bridge_ros.core.units import Now, nanoseconds, seconds

ADAPTER_START = nanoseconds(1.0)
LONGEST_WAY_HOME = nanoseconds(40.0)
# Within this distance of home there is nothing to back out of.
NEAR_M = 0.01
# A tool lags its target, a UR's by centimetres. So the target waits at each corner, and at home, until it is this slow.
CORNER_SPEED_M_S = 0.008
ARRIVAL_SPEED_M_S = 0.003
# An arm that swings is slow at each turn, so at home it must stay slow for this long.
STILLNESS = nanoseconds(0.1)


class Motion(ABC):
    def __init__(self, profile: Profile, inputs: Inputs, now: Now) -> None:
        self.limits = profile.limits
        self._profile, self._inputs, self._space, self._began = profile, inputs, inputs.sensors.space, now.steady

    def pose_problem(self, pose: Array) -> str:
        """Why this sample of the tool's pose must trip the guard, if it must."""
        return ""

    def problem(self, target: Array, contact: Contact, now: Now) -> str:
        """Why the guard must trip at this tick, if it must."""
        return ""

    @abstractmethod
    def is_over(self, now: Now) -> bool: ...

    @abstractmethod
    def next_target(self, target: Array, contact: Contact, duration: float, now: Now, *, fresh: bool) -> Array:
        """The target `duration` seconds after the last. `fresh` says whether the contact's wrench is."""


class Guiding(Motion):
    """A hand leads the tool. Whoever began it may be gone, so it ends at the profile's time limit."""

    def __init__(self, profile: Profile, inputs: Inputs, bias: Array, now: Now) -> None:
        super().__init__(profile, inputs, now)
        self._first_load = inputs.wrench(bias)

    def is_over(self, now: Now) -> bool:
        return seconds(now.steady - self._began) > self._profile.time_limit

    def next_target(self, target: Array, contact: Contact, duration: float, now: Now, *, fresh: bool) -> Array:
        if not fresh and self._profile.controller_kind == ControllerKind.ADMITTANCE:
            return self._space.balancing(contact.wrench, self._inputs.configuration)
        return limits.guided_target(self._space, target, self._inputs.configuration, self._first_load)


class Driven(Motion):
    """The target goes toward a wanted configuration, within all limits."""

    def __init__(self, profile: Profile, inputs: Inputs, now: Now) -> None:
        super().__init__(profile, inputs, now)
        self._agreement = Agreement(profile, now.steady)
        self._compared: Contact | None = None
        # The target that was set aside when the wrench grew old.
        self._before_gap: Array | None = None
        self._joint_limits: JointLimits | None = None
        if profile.kinematics and profile.action_space == CARTESIAN:
            self._joint_limits = JointLimits(
                kinematics_of(profile), profile.limits.joint_speed, inputs.sensors.joints.last
            )

    def pose_problem(self, pose: Array) -> str:
        return limits.outside_workspace(pose, self.limits)

    def problem(self, target: Array, contact: Contact, now: Now) -> str:
        if contact is self._compared or self._before_gap is not None:
            return ""
        self._compared, inputs = contact, self._inputs
        if self._joint_limits:
            self._joint_limits.follow(target, inputs.sensors.joints.last, now.steady)
        pull = self._space.pull(target, inputs.configuration)
        return self._agreement.check(pull[:3], contact.wrench[:3], length(inputs.twist[:3]), now.steady)

    def next_target(self, target: Array, contact: Contact, duration: float, now: Now, *, fresh: bool) -> Array:
        measured = self._inputs.configuration
        if not fresh and self._profile.controller_kind == ControllerKind.ADMITTANCE:
            # With an old wrench an admittance controller is rigid, and a millimetre more is 20 N more.
            self._before_gap = target if self._before_gap is None else self._before_gap
            return self._space.balancing(contact.wrench, measured)
        if self._before_gap is not None:
            # Building up the lead again would take half a second, so a few gaps a second would stall the arm.
            target, self._before_gap = self._before_gap, None
        if fresh and self._agreement.has_stalled(now.steady) and self._is_lunging(contact):
            return self._space.balancing(contact.wrench, measured)
        if not (fresh and self._agreement.holds):
            return target
        wanted = self._wanted(target, now)
        moved = limits.next_target(self._space, target, wanted, measured, contact.wrench[:3], duration, self.limits)
        return self._joint_limits.bounded(target, moved, duration) if self._joint_limits else moved

    def _is_lunging(self, contact: Contact) -> bool:
        """Whether the tool has reached half the speed that is safe, as when a deaf controller hears again."""
        velocity = self._inputs.twist[:3].tolist()
        cautious = limits.cautious_speed(velocity, contact.wrench[:3].tolist(), self.limits)
        return math.hypot(*velocity) > min(cautious, self.limits.speed) / 2

    @abstractmethod
    def _wanted(self, target: Array, now: Now) -> Array: ...


class Following(Driven):
    """Teleoperation or the adapter commands the arm. `command` is the newest that passed its checks."""

    def __init__(self, profile: Profile, inputs: Inputs, order: FollowRequest, now: Now) -> None:
        super().__init__(profile, inputs, now)
        self.command: Command | None = None
        self._by_person = order.method == TELEOP
        self._episode = "" if self._by_person else order.episode
        self._time_limit = math.inf if self._by_person else profile.time_limit
        if order.reduced:
            self.limits, self._time_limit = limits.reduced(self.limits), self._time_limit / self.limits.reduced
        source = "teleoperation input" if self._by_person else "adapter's command"
        self._watchdog = Watchdog(source, self.limits.input_age)

    def take(self, command: Command, now: Now) -> str:
        """Take a command from the episode's own source, and ignore all others. Say what is wrong with it."""
        if command.episode != self._episode:
            return ""
        measured, frame = self._inputs.configuration, self._profile.base_frame
        if problem := command.fault or limits.implausible(self._space, command.target, measured, self.limits, frame):
            return problem
        if command.gripper is not None and not math.isfinite(command.gripper):
            return "the gripper command is not finite"
        if self.command is None or command.stamp > self.command.stamp:
            self.command = command
            self._watchdog.feed(command.stamp, now)
        return ""

    def problem(self, target: Array, contact: Contact, now: Now) -> str:
        if self.command and (problem := self._watchdog.problem(now)):
            # The command falls silent with the streams that it answers, which are then to blame.
            return self._inputs.falling_silent(now) or problem
        # A person may take any time to begin; the adapter may not.
        if not (self.command or self._by_person) and now.steady - self._began > ADAPTER_START:
            return "the adapter sent no command; check that it runs"
        return super().problem(target, contact, now)

    def is_over(self, now: Now) -> bool:
        return seconds(now.steady - self._began) > self._time_limit

    def _wanted(self, target: Array, now: Now) -> Array:
        return self.command.target if self.command else target


class Homing(Driven):
    """The way home: back out along the tool axis, rise to the height of home, then cross over."""

    def __init__(self, profile: Profile, inputs: Inputs, start: Array, now: Now) -> None:
        super().__init__(profile, inputs, now)
        space, bounds = self._space, self.limits
        # The pull of the first target is what the arm holds up.
        self._weight = -space.pull(start, inputs.configuration)[:3]
        home, out = profile.home.pose, space.pose(start).copy()
        self._axis = poses.tool_axis(out)
        if length(out[:3] - home[:3]) > NEAR_M:
            out[:3] -= bounds.back_out * self._axis
        out[:3] = np.clip(out[:3], bounds.workspace_min, bounds.workspace_max)
        self._out, above = out[:3], out.copy()
        above[2] = max(out[2], home[2])
        self._waypoints = [
            space.inverse_kinematics(out, start),
            space.inverse_kinematics(above, start),
            space.inverse_kinematics(home),
        ]
        if length(poses.difference(space.pose(self._waypoints[-1]), home)) > 1e-3:
            raise UserError("the arm cannot reach the profile's home; move home closer to the base")
        self._moved = now.steady

    def problem(self, target: Array, contact: Contact, now: Now) -> str:
        if now.steady - self._began > LONGEST_WAY_HOME:
            return "the way home takes too long; check the arm"
        force = contact.wrench[:3] - self._weight
        pull, leaving = max(float(force @ self._axis), 0), len(self._waypoints) == 3
        # A tool that is held lags its target, so it backs out for longer than that does.
        if leaving or (self._inputs.pose[:3] - self._out) @ self._axis > NEAR_M:
            if pull > self.limits.back_out_force:
                return "backing out takes more than limits.back_out_force; free the tool with `vt-bridge arm guide`"
            force = force - pull * self._axis
        if not leaving and length(force) > self.limits.homing_force:
            return "the way home is blocked; clear it"
        return super().problem(target, contact, now)

    def is_over(self, now: Now) -> bool:
        return len(self._waypoints) == 1 and now.steady - self._moved > STILLNESS

    def _wanted(self, target: Array, now: Now) -> Array:
        speed = length(self._inputs.twist[:3])
        there = length(self._space.difference(self._waypoints[0], target)) < 1e-4
        if not there or speed > ARRIVAL_SPEED_M_S:
            self._moved = now.steady
        if there and len(self._waypoints) > 1 and speed <= CORNER_SPEED_M_S:
            self._waypoints.pop(0)
            self._moved = now.steady
        return self._waypoints[0]
