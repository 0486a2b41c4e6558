"""The ways in which the arm may move: guided by hand, following commands, or going home (see `homing`).

Each motion has its own checks, and bounds its own target.
"""

import math
from abc import ABC, abstractmethod

from vt_bridge_ros.core.arrays import Configuration, Pose, Wrench
from vt_bridge_ros.core.config.profile import CARTESIAN, ControllerKind, Profile
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.guard import limits, shaping
from vt_bridge_ros.core.guard.agreement import Agreement
from vt_bridge_ros.core.guard.contact import Contact
from vt_bridge_ros.core.guard.inputs import Inputs
from vt_bridge_ros.core.guard.joint_limits import JointLimits
from vt_bridge_ros.core.guard.watchdog import Watchdog
from vt_bridge_ros.core.messages import TELEOP, Command, FollowRequest
from vt_bridge_ros.core.robot.spaces import kinematics_of
from vt_bridge_ros.core.units import Now, nanoseconds, seconds

# The adapter must send its first command this soon after an episode starts.
FIRST_COMMAND_TIMEOUT_NS = nanoseconds(1.0)


class Motion(ABC):
    """One motion, from its start until the release. `limits` are those that hold during it."""

    def __init__(self, profile: Profile, inputs: Inputs, now: Now) -> None:
        self.limits = profile.limits
        self._profile = profile
        self._inputs = inputs
        self._space = inputs.sensors.space
        self._started_at = now.steady

    def pose_problem(self, pose: Pose) -> str:
        """Check a sample of the tool's pose, and return a reason to trip, if any."""
        return ""

    def problem(self, target: Configuration, contact: Contact, now: Now) -> str:
        """Run this motion's checks for one tick, and return a reason to trip, if any."""
        return ""

    @abstractmethod
    def is_over(self, now: Now) -> bool: ...

    @abstractmethod
    def next_target(
        self, target: Configuration, contact: Contact, duration: float, now: Now, *, fresh: bool
    ) -> Configuration:
        """Return the target `duration` seconds after `target`. `fresh` says whether the contact's wrench is current."""


class Guiding(Motion):
    """A hand leads the tool. Whoever began it may be gone, so it ends at the profile's time limit."""

    def __init__(self, profile: Profile, inputs: Inputs, bias: Wrench, now: Now) -> None:
        super().__init__(profile, inputs, now)
        self._initial_load = inputs.wrench(bias)

    def is_over(self, now: Now) -> bool:
        return seconds(now.steady - self._started_at) > self._profile.time_limit

    def next_target(
        self, target: Configuration, contact: Contact, duration: float, now: Now, *, fresh: bool
    ) -> Configuration:
        if not fresh and self._profile.controller_kind == ControllerKind.ADMITTANCE:
            return self._space.balancing_target(contact.wrench, self._inputs.configuration)
        return shaping.guided_target(self._space, target, self._inputs.configuration, self._initial_load)


class ShapedMotion(Motion):
    """A motion whose target goes toward a goal within all limits, and only while pull and measured force agree."""

    def __init__(self, profile: Profile, inputs: Inputs, now: Now) -> None:
        super().__init__(profile, inputs, now)
        self._agreement = Agreement(profile, now.steady)
        self._last_checked: Contact | None = None
        # While an admittance arm's wrench is old: the target from before that gap.
        self._target_before_gap: Configuration | None = None
        self._joint_limits: JointLimits | None = None
        if profile.kinematics and profile.action_space == CARTESIAN:
            self._joint_limits = JointLimits(kinematics_of(profile), profile.limits.joint_speed, inputs.joints)

    def pose_problem(self, pose: Pose) -> str:
        return limits.outside_workspace(pose, self.limits)

    def problem(self, target: Configuration, contact: Contact, now: Now) -> str:
        if contact is self._last_checked or self._target_before_gap is not None:
            return ""
        self._last_checked = contact
        inputs = self._inputs
        if self._joint_limits:
            self._joint_limits.update(target, inputs.joints, now.steady)
        pull = self._space.spring_wrench(target, inputs.configuration)
        return self._agreement.check(pull[:3], contact.wrench[:3], length(inputs.twist[:3]), now.steady)

    def next_target(
        self, target: Configuration, contact: Contact, duration: float, now: Now, *, fresh: bool
    ) -> Configuration:
        measured = self._inputs.configuration
        if not fresh and self._profile.controller_kind == ControllerKind.ADMITTANCE:
            # With an old wrench an admittance controller is rigid, and a millimetre more is 20 N more.
            if self._target_before_gap is None:
                self._target_before_gap = target
            return self._space.balancing_target(contact.wrench, measured)
        if self._target_before_gap is not None:
            # Building up the lead again would take half a second, so a few gaps a second would stall the arm.
            target = self._target_before_gap
            self._target_before_gap = None
        if fresh and self._agreement.has_stalled(now.steady) and self._is_breaking_free(contact):
            # Drop the excess pull at once.
            return self._space.balancing_target(contact.wrench, measured)
        if not (fresh and self._agreement.agrees):
            return target

        goal = self._goal(target, now)
        shaped = shaping.next_target(self._space, target, goal, measured, contact.wrench[:3], duration, self.limits)
        if self._joint_limits:
            return self._joint_limits.bounded(target, shaped, duration)
        return shaped

    def _is_breaking_free(self, contact: Contact) -> bool:
        """Whether the tool has reached half the safe speed, as when a controller receives its targets again."""
        velocity = self._inputs.twist[:3].tolist()
        impact_speed = shaping.impact_speed_limit(velocity, contact.wrench[:3].tolist(), self.limits)
        return math.hypot(*velocity) > min(impact_speed, self.limits.speed) / 2

    @abstractmethod
    def _goal(self, target: Configuration, now: Now) -> Configuration:
        """Return where the target is to go, before any limit."""


class Following(ShapedMotion):
    """Teleoperation or the adapter commands the arm. `command` is the newest that passed its checks."""

    def __init__(self, profile: Profile, inputs: Inputs, request: FollowRequest, now: Now) -> None:
        super().__init__(profile, inputs, now)
        self.command: Command | None = None
        self._is_teleoperated = request.method == TELEOP
        if self._is_teleoperated:
            # Its commands name no episode.
            self._episode = ""
            self._time_limit = math.inf
            source = "teleoperation input"
        else:
            self._episode = request.episode
            self._time_limit = profile.time_limit
            source = "adapter's command"
        if request.reduced:
            self._time_limit /= self.limits.reduced
            self.limits = limits.reduced(self.limits)
        self._watchdog = Watchdog(source, self.limits.input_age)

    def on_command(self, command: Command, now: Now) -> str:
        """Take a command, and return a reason to trip if it is bad. One from another source is ignored."""
        if command.episode != self._episode:
            return ""
        if command.fault:
            return command.fault
        measured = self._inputs.configuration
        if problem := limits.command_problem(
            self._space, command.target, measured, self.limits, self._profile.base_frame
        ):
            return problem
        if command.gripper is not None and not math.isfinite(command.gripper):
            return "the gripper command is not finite"
        if self.command is None or command.stamp > self.command.stamp:
            self.command = command
            self._watchdog.feed(command.stamp, now)
        return ""

    def problem(self, target: Configuration, contact: Contact, now: Now) -> str:
        if self.command:
            if problem := self._watchdog.problem(now):
                # Commands fall silent with the streams that they answer, which are then the cause to report.
                return self._inputs.late_streams(now) or problem
        elif not self._is_teleoperated and now.steady - self._started_at > FIRST_COMMAND_TIMEOUT_NS:
            # A person may take any time to begin, but the adapter may not.
            return "the adapter sent no command; check that it runs"
        return super().problem(target, contact, now)

    def is_over(self, now: Now) -> bool:
        return seconds(now.steady - self._started_at) > self._time_limit

    def _goal(self, target: Configuration, now: Now) -> Configuration:
        return self.command.target if self.command else target
