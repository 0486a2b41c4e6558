"""The guard's control step: the last word on every target.

idle --follow--> following --hold or trip--> releasing --> idle, or stopped after a trip
idle --home--> homing --> idle                             stopped --reset--> idle
"""

from dataclasses import replace

import numpy as np

from vt_bridge_ros.core import limits, poses
from vt_bridge_ros.core.commands import TELEOP, Command, GuardStatus, State
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.poses import length
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.core.sensors import Sensors
from vt_bridge_ros.core.trail import Retreat, Trail
from vt_bridge_ros.core.units import Array, nanoseconds, seconds
from vt_bridge_ros.core.watchdog import Now, Watchdog

SPEED_SPAN = nanoseconds(0.02)
# A late tick must not earn a long stride.
LONGEST_TICK_S = 0.02
ADAPTER_START = nanoseconds(1.0)
RESTING_SPEED = 0.02
# The arm lags its target. It gets this long to catch up before the guard says that it is at rest.
SETTLING = nanoseconds(0.5)
HOMING_TIME = nanoseconds(30.0)


class Guard:
    def __init__(self, profile: Profile) -> None:
        self.status = GuardStatus()
        self.target: Array | None = None
        self.gripper: float | None = None
        self.command: Command | None = None
        self._profile = profile
        self._sensors = Sensors(profile, live=True)
        self._pose_watch = Watchdog(f"pose on {profile.topics.pose}", profile.limits.input_age)
        self._wrench_watch = Watchdog(f"wrench on {profile.topics.wrench}", profile.limits.input_age)
        self._command_watch = Watchdog("command", profile.limits.input_age)
        self._invalid: dict[str, str | None] = {"wrench": None, "pose": None}
        self._trail = Trail(profile, profile.home.pose[:3])
        self._retreat: Retreat | None = None
        self._waypoints: list[Array] = []
        self._began = self._stepped = self._moved = 0

    def on_pose(self, stamp: int, pose: Array, now: Now) -> None:
        valid = poses.are_valid(pose)
        self._judge("pose", None if valid else "the measured pose is not valid; check the driver")
        if valid and self._sensors.pose.append(stamp, pose):
            self._pose_watch.feed(stamp, now)

    def on_wrench(self, stamp: int, wrench: Array, now: Now) -> None:
        problem = None
        if not np.isfinite(wrench).all():
            problem = "the wrench holds NaN; check the sensor"
        elif not wrench.any():
            problem = "the wrench is exactly zero, as Franka's is near a singularity; move the arm away from it"
        self._judge("wrench", problem)
        if not problem and self._sensors.wrench.append(stamp, wrench):
            self._wrench_watch.feed(stamp, now)

    def on_command(self, command: Command, now: Now) -> None:
        """Take a command from the episode's own source, and ignore all others."""
        awaited = "" if self.status.method == TELEOP else self.status.episode
        if self.status.state != State.FOLLOWING or command.episode != awaited:
            return
        if problem := command.fault or limits.implausible(command.target, self._pose, self._profile):
            self.trip(problem)
        elif command.gripper is not None and not np.isfinite(command.gripper):
            self.trip("the gripper command is not finite")
        elif self.command is None or command.stamp > self.command.stamp:
            self.command = command
            self._command_watch.feed(command.stamp, now)

    def sensor_problem(self, now: Now) -> str | None:
        invalid = self._invalid["wrench"] or self._invalid["pose"]
        return invalid or self._wrench_watch.problem(now) or self._pose_watch.problem(now)

    def follow(self, episode: str, method: str, instruction: str, now: Now) -> None:
        if not episode or episode == self.status.episode:
            raise UserError("an episode needs a name of its own")
        self._begin(State.FOLLOWING, now)
        self.status = replace(self.status, episode=episode, method=method, instruction=instruction, start=now.ros)
        source = "teleoperation input" if method == TELEOP else "adapter's command"
        self._command_watch = Watchdog(source, self._profile.limits.input_age)

    def home(self, now: Now) -> None:
        """Rise to the height of home first, so as not to sweep through what the tool worked on."""
        self._begin(State.HOMING, now)
        home, above = self._profile.home.pose, self._pose
        above[2] = max(above[2], home[2])
        above[:3] = np.clip(above[:3], self._profile.limits.workspace_min, self._profile.limits.workspace_max)
        self._waypoints = [above, home]

    def hold(self) -> None:
        """End the motion, and take the force off."""
        if self.status.state in (State.FOLLOWING, State.HOMING) and self.target is not None:
            self._retreat = self._trail.way_back(self.target[:3])
            self.command = None
            self.status = replace(self.status, state=State.RELEASING)

    def trip(self, reason: str) -> None:
        """Hold, and stay stopped until a reset. The first reason is the one kept."""
        self.hold()
        if not self.status.reason:
            state = State.STOPPED if self.status.at_rest else self.status.state
            self.status = replace(self.status, state=state, reason=reason)

    def reset(self, now: Now) -> None:
        if not self.status.at_rest:
            raise UserError(f"the arm is {self.status.state}; reset it once it is at rest")
        if problem := self.sensor_problem(now):
            raise UserError(f"cannot reset: {problem}")
        self.status = replace(self.status, state=State.IDLE, reason="")

    def step(self, now: Now) -> Array | None:
        """The target to send, or None while the user has never started a motion."""
        duration = min(seconds(now.steady - self._stepped), LONGEST_TICK_S)
        self._stepped = now.steady
        if self.target is None:
            return None
        # Whoever started a policy may be gone, so the guard itself ends the trial.
        autonomous = self.status.state == State.FOLLOWING and self.status.method != TELEOP
        if autonomous and seconds(now.steady - self._began) > self._profile.time_limit:
            self.hold()
        if self.status.state in (State.FOLLOWING, State.HOMING):
            self._move(self.target, duration, now)
        if self.status.state == State.RELEASING:
            self._release(self.target, duration, now)
        return self.target

    @property
    def _pose(self) -> Array:
        return np.array(self._sensors.pose.values[-1])

    def _judge(self, stream: str, problem: str | None) -> None:
        self._invalid[stream] = problem
        if problem and not self.status.at_rest:
            self.trip(problem)

    def _begin(self, state: State, now: Now) -> None:
        """Tare, and start from where the tool is."""
        self.status.require_idle()
        if problem := self.sensor_problem(now) or limits.outside_workspace(self._pose, self._profile.limits):
            raise UserError(problem)
        latest = self._sensors.complete_until
        if length(self._sensors.velocity(latest)[:3]) > RESTING_SPEED:
            raise UserError("the arm is moving; let it come to rest, so that the wrench can be tared")
        bias = self._sensors.tare(latest)
        if (force := length(bias[:3])) > self._profile.wrench.max_bias:
            raise UserError(f"the wrench reads {force:.1f} N at rest; free the tool, or set the robot's payload")
        self.status = replace(self.status, state=state, bias=bias)
        self.target = self._pose
        self._trail = Trail(self._profile, self.target[:3])
        self._began = self._stepped = self._moved = now.steady

    def _move(self, target: Array, duration: float, now: Now) -> None:
        pose, bounds = self._pose, self._profile.limits
        wrench = self._sensors.in_base(self._sensors.wrench.values[-1] - self.status.bias, pose)
        velocity = self._sensors.velocity(self._sensors.pose.newest, SPEED_SPAN)
        problem = self.sensor_problem(now)
        if not problem:
            self._trail.extend(target[:3], pose[:3], wrench[:3])
            problem = limits.overload(wrench, pose, velocity, bounds) or limits.outside_workspace(pose, bounds)
        if problem := problem or self._source_problem(wrench, now):
            self.trip(problem)
            return
        self.target = limits.next_target(target, self._wanted(target, now), pose, duration, self._profile)
        if self.command and self.command.gripper is not None:
            self.gripper = min(max(self.command.gripper, 0.0), bounds.gripper_width)

    def _source_problem(self, wrench: Array, now: Now) -> str | None:
        elapsed = now.steady - self._began
        if self.status.state == State.HOMING:
            # Nothing should be in the way, so a light touch ends the trip home.
            blocked = length(wrench[:3]) > self._profile.limits.homing_force or elapsed > HOMING_TIME
            return "the way home is blocked; clear it" if blocked else None
        if self.command:
            return self._command_watch.problem(now)
        # An operator may take any time to begin; the adapter may not.
        if self.status.method != TELEOP and elapsed > ADAPTER_START:
            return "the adapter sent no command; check that it runs"
        return None

    def _wanted(self, target: Array, now: Now) -> Array:
        if self.status.state == State.FOLLOWING:
            self._moved = now.steady
            return self.command.target if self.command else target
        if self._waypoints and length(poses.difference(self._waypoints[0], target)) < 1e-6:
            self._waypoints.pop(0)
        if self._waypoints:
            self._moved = now.steady
            return self._waypoints[0]
        self._rest_when_settled(now)
        return target

    def _release(self, target: Array, duration: float, now: Now) -> None:
        if self._retreat and not self._retreat.finished:
            self.target = np.concatenate([self._retreat.advance(duration), target[3:]])
            self._moved = now.steady
        self._rest_when_settled(now)

    def _rest_when_settled(self, now: Now) -> None:
        if now.steady - self._moved > SETTLING:
            self.status = replace(self.status, state=State.STOPPED if self.status.reason else State.IDLE)
