"""What the guard knows of the robot, and whether that can be trusted."""

import math

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import CARTESIAN, Profile
from vt_bridge_ros.core.geometry import poses, rotations
from vt_bridge_ros.core.geometry.kinematics import Kinematics
from vt_bridge_ros.core.guard.watchdog import Watchdog
from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.core.robot.spaces import kinematics_of
from vt_bridge_ros.core.units import Now, nanoseconds, seconds

# A calibrated arm differs from its nominal kinematics by a few millimetres.
POSE_TOLERANCE_M = 0.01
POSE_TOLERANCE_RAD = 0.03
TWIST_SPAN = nanoseconds(0.02)
# In Cartesian space the joints may be this many times `input_age` old. No force or speed is judged by them there, and
# ros2_control publishes them from a thread of ordinary priority.
CARTESIAN_JOINT_AGES = 4
NO_ROBOT = (
    "the driver has never reached the robot; check that the robot is on and takes remote control, "
    "and that robot_ip is its address, then start the launch file again"
)
LINK_LOST = (
    "the driver has lost its link to the robot, and does not reconnect; "
    "check the cable and the robot, then start the launch file again"
)


class Inputs:
    def __init__(self, profile: Profile) -> None:
        self.sensors = Sensors(profile, live=True)
        self._profile = profile
        topics, age = profile.topics, profile.limits.input_age
        streams = {"wrench": topics.wrench, "pose": topics.pose, "joints": topics.joints}
        ages = {"joints": CARTESIAN_JOINT_AGES * age} if profile.action_space == CARTESIAN else {}
        self._watchdogs = {name: Watchdog(f"{name} on {topic}", ages.get(name, age)) for name, topic in streams.items()}
        self._invalid = dict.fromkeys(streams, "")
        # Until a latched state has come, it is unknown.
        self._stops = {topic: f"nothing on {topic}; check the driver" for topic in self._state_topics}
        self._age = nanoseconds(age)
        self._kinematics = kinematics_of(profile) if profile.kinematics else None
        # While the pose is lost and the joints stand in for it: its offset from where the joints put the tool.
        self._pose_offset: Array | None = None
        self._twist = -1, np.zeros(6)
        self._first_joints: int | None = None
        self._clock_offset: int | None = None
        # The stamps at which the wrench and the pose last differed from the sample before.
        self._wrench_changed = self._pose_changed = 0

    def on_pose(self, stamp: int, pose: Array, now: Now) -> str:
        """Take a sample of the tool's pose, and say what is wrong with it, if anything."""
        problem = "" if poses.are_valid(pose) else "the measured pose is not valid; check the driver"
        if pose.tobytes() != self.sensors.pose.last.tobytes():
            self._pose_changed = stamp
        if not problem and self._pose_offset is not None:
            self._pose_offset = None
            self._watchdogs["pose"].feed(stamp, now)
        return self._take("pose", stamp, pose, problem, now)

    def on_wrench(self, stamp: int, wrench: Array, now: Now) -> str:
        """Take a sample of the untared wrench, and say what is wrong with it, if anything."""
        problem, numbers = "", wrench.tolist()
        if not math.isfinite(sum(numbers)):
            problem = "the wrench holds NaN; check the sensor"
        elif not any(numbers):
            problem = "the wrench is exactly zero, as Franka's is near a singularity; move the arm away from it"
        elif wrench.tobytes() != self.sensors.wrench.last.tobytes():
            self._wrench_changed = stamp
        elif abs(stamp - self._wrench_changed) > self._age:
            # A sensor has noise. A UR's driver that has lost its link repeats every value under fresh stamps.
            all_repeat = abs(stamp - self._pose_changed) > self._age / 2
            problem = LINK_LOST if all_repeat else "the wrench repeats one value; check the sensor and its driver"
        return self._take("wrench", stamp, wrench, problem, now)

    def on_joints(self, stamp: int, angles: Array, now: Now) -> str:
        """Take a sample of the joints, and say what is wrong with it, if anything. They stand in for a lost pose."""
        problem = "" if math.isfinite(sum(angles.tolist())) else "the joints hold NaN; check the driver"
        self._take("joints", stamp, angles, problem, now)
        if self._first_joints is None:
            self._first_joints = now.steady
        silence = min(self._watchdogs["pose"].silence(now), now.steady - self._first_joints)
        if self._kinematics and not problem and silence > self._age / 2:
            self._estimate_pose(self._kinematics, stamp)
        return problem

    def on_robot_state(self, topic: str, stop: str) -> None:
        """`stop` says why the robot does not take targets, if it does not."""
        self._stops[topic] = stop

    @property
    def reported_stop(self) -> str:
        return next(filter(None, self._stops.values()), "")

    def halt(self, now: Now) -> str:
        """Why the robot is taken to have stopped itself. A UR says so; a Franka falls silent."""
        if self._watchdogs["wrench"].silence(now) > self._age / 2:
            quiet = self._quiet(now)
            if len(quiet) == len(self._watchdogs) and any(watchdog.problem(now) for watchdog in quiet):
                return self.falling_silent(now)
        return self.reported_stop if self._stops else ""

    def falling_silent(self, now: Now) -> str:
        """Name the streams that are at least half-way to being stale. What depends on them may get there first."""
        quiet, names = self._quiet(now), self._profile.topics
        if len(quiet) < len(self._watchdogs):
            return quiet[0].silence_report(now) if quiet else ""
        streams = f"{names.pose}, {names.wrench} or {names.joints}"
        if all(watchdog.silence(now) == math.inf for watchdog in quiet):
            return f"nothing has come from the robot on {streams}; check that its driver runs and reaches it"
        return f"nothing comes on {streams} any more, as after a reflex or a lost link; run `vt-bridge arm reset`"

    def problem(self, now: Now) -> str:
        stale = [each.problem(now) for each in self._watchdogs.values()]
        if not (any(stale) or any(self._invalid.values()) or any(self._stops.values())):
            return ""
        return next(filter(None, (self.halt(now), *self._invalid.values(), *stale)))

    @property
    def knows_arm(self) -> bool:
        """Whether `pose` and `configuration` have a value, however old."""
        return bool(len(self.sensors.pose) and len(self.sensors.configuration))

    def sees_arm(self, now: Now) -> bool:
        """Whether `configuration` is current."""
        by_joints = self._profile.action_space != CARTESIAN or self._pose_offset is not None
        return self.knows_arm and self._watchdogs["joints" if by_joints else "pose"].silence(now) <= self._age

    def wrench_is_lost(self, now: Now) -> bool:
        return bool(self._invalid["wrench"] or self._watchdogs["wrench"].problem(now))

    def clock_step(self, now: Now) -> str:
        """Say so if the ROS clock has jumped since the last call."""
        before, self._clock_offset = self._clock_offset, now.ros - now.steady
        step = 0 if before is None else seconds(self._clock_offset - before)
        if abs(step) > self._profile.limits.input_age:
            return f"the clock was stepped by {step:+.2f} s; let the time service slew it instead"
        return ""

    @property
    def pose(self) -> Array:
        return self.sensors.pose.last

    @property
    def configuration(self) -> Array:
        return self.sensors.configuration.last

    @property
    def twist(self) -> Array:
        """The tool's linear and angular velocity at its newest pose, in base axes."""
        if self._twist[0] != (newest := self.sensors.pose.newest):
            self._twist = newest, self.sensors.velocity(newest, TWIST_SPAN)
        return self._twist[1]

    def wrench(self, bias: Array) -> Array:
        """The newest wrench, tared and in base axes."""
        return self.sensors.tared(self.sensors.wrench.last, self.sensors.pose.last, bias)

    def in_tool_axes(self, wrench: Array) -> Array:
        return poses.turn_wrench(rotations.inverse(self.pose[3:]), wrench)

    def frame_mismatch(self) -> str:
        """The controller works from the joints. If the driver reports another frame, the first target is a jump."""
        if not self._kinematics:
            return ""
        offset = poses.difference(self.pose, self._kinematics.pose(self.sensors.joints.last))
        distance, angle = poses.length(offset[:3]), poses.length(offset[3:])
        if distance < POSE_TOLERANCE_M and angle < POSE_TOLERANCE_RAD:
            return ""
        return (
            f"the measured pose is {distance:.3f} m and {angle:.2f} rad from where the joints put "
            f"{self._profile.tool.link or 'the tool'} in {self._profile.base_frame}; make the robot's TCP setting and "
            "the profile's `tool` and `pose_frame` agree"
        )

    @property
    def _state_topics(self) -> list[str]:
        return [topic for topic in (self._profile.topics.safety_mode, self._profile.topics.program_running) if topic]

    def _estimate_pose(self, kinematics: Kinematics, stamp: int) -> None:
        pose, joints = self.sensors.pose, self.sensors.joints
        if self._pose_offset is None:
            self._pose_offset = np.zeros(6)
            if len(pose) and joints.stamps[0] <= pose.newest:
                self._pose_offset = poses.difference(pose.last, kinematics.pose(joints.at(pose.newest)))
        pose.append(stamp, poses.displace(kinematics.pose(joints.last), self._pose_offset))

    def _quiet(self, now: Now) -> list[Watchdog]:
        return [watchdog for watchdog in self._watchdogs.values() if watchdog.silence(now) > self._age / 2]

    def _take(self, name: str, stamp: int, value: Array, problem: str, now: Now) -> str:
        self._invalid[name] = problem
        if not problem and getattr(self.sensors, name).append(stamp, value):
            self._watchdogs[name].feed(stamp, now)
        return problem
