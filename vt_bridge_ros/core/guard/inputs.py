"""The robot's pose, wrench and joints as the guard receives them, with the checks of their validity and age."""

import math

from vt_bridge_ros.core.arrays import Array, Configuration, JointAngles, Offset, Pose, Twist, Wrench, zeros
from vt_bridge_ros.core.config.profile import CARTESIAN, Profile
from vt_bridge_ros.core.geometry import poses, rotations
from vt_bridge_ros.core.geometry.kinematics import Kinematics
from vt_bridge_ros.core.guard.watchdog import Watchdog
from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.core.robot.spaces import kinematics_of
from vt_bridge_ros.core.robot.streams import Stream
from vt_bridge_ros.core.units import Now, nanoseconds, seconds

# How far the measured pose may be from the forward kinematics. A calibrated arm differs by a few millimetres.
POSE_TOLERANCE_M = 0.01
POSE_TOLERANCE_RAD = 0.03
# The tool's twist is its mean over this time.
TWIST_WINDOW_NS = nanoseconds(0.02)
# In Cartesian space the joints may be this many times `input_age` old. No force or speed is judged by them there, and
# ros2_control publishes them from a thread of ordinary priority.
CARTESIAN_JOINTS_AGE_FACTOR = 4
NO_ROBOT = (
    "the driver has never reached the robot; check that the robot is on and takes remote control, "
    "and that robot_ip is its address, then start the launch file again"
)
LINK_LOST = (
    "the driver has lost its link to the robot, and does not reconnect; "
    "check the cable and the robot, then start the launch file again"
)


class Inputs:
    """Checks each sample, keeps the valid ones in `sensors`, and says whether each stream can be trusted.

    A stream is stale after `limits.input_age` of silence, and late after half of that.
    """

    def __init__(self, profile: Profile) -> None:
        self.sensors = Sensors(profile, live=True)
        self._profile = profile
        self._kinematics = kinematics_of(profile) if profile.kinematics else None

        topics = profile.topics
        max_age = profile.limits.input_age
        max_joints_age = CARTESIAN_JOINTS_AGE_FACTOR * max_age if profile.action_space == CARTESIAN else max_age
        self._max_age = nanoseconds(max_age)
        self._late_after = self._max_age / 2
        self._watchdogs = {
            "wrench": Watchdog(f"wrench on {topics.wrench}", max_age),
            "pose": Watchdog(f"pose on {topics.pose}", max_age),
            "joints": Watchdog(f"joints on {topics.joints}", max_joints_age),
        }
        # For each stream, what is wrong with its last sample.
        self._sample_problems = dict.fromkeys(self._watchdogs, "")
        # For each latched state topic, why the robot takes no targets. Until a message has come, that is unknown.
        state_topics = [topic for topic in (topics.safety_mode, topics.program_running) if topic]
        self._reported_stops = {topic: f"nothing on {topic}; check the driver" for topic in state_topics}

        # While the pose is lost and computed from the joints: its last offset from the forward kinematics.
        self._pose_offset: Offset | None = None
        self._first_joints_at: int | None = None
        # The twist is computed once for each pose.
        self._twist: Twist = zeros(6)
        self._twist_stamp = -1
        self._clock_offset: int | None = None
        # The stamps at which the wrench and the pose last differed from the sample before.
        self._wrench_changed_at = 0
        self._pose_changed_at = 0

    def on_pose(self, stamp: int, pose: Pose, now: Now) -> str:
        """Take a sample of the tool's pose, and return what is wrong with it, if anything."""
        problem = "" if poses.are_valid(pose) else "the measured pose is not valid; check the driver"
        if pose.tobytes() != self.sensors.pose.last.tobytes():
            self._pose_changed_at = stamp
        if not problem and self._pose_offset is not None:
            self._pose_offset = None
            self._watchdogs["pose"].feed(stamp, now)
        self._store("pose", self.sensors.pose, stamp, pose, problem, now)
        return problem

    def on_wrench(self, stamp: int, wrench: Wrench, now: Now) -> str:
        """Take a sample of the untared wrench, and return what is wrong with it, if anything."""
        problem = ""
        numbers = wrench.tolist()
        if not math.isfinite(sum(numbers)):
            problem = "the wrench holds NaN; check the sensor"
        elif not any(numbers):
            problem = "the wrench is exactly zero, as Franka's is near a singularity; move the arm away from it"
        elif wrench.tobytes() != self.sensors.wrench.last.tobytes():
            self._wrench_changed_at = stamp
        elif abs(stamp - self._wrench_changed_at) > self._max_age:
            # A working sensor has noise. A UR's driver that has lost its link repeats every value under fresh stamps.
            pose_repeats = abs(stamp - self._pose_changed_at) > self._late_after
            problem = LINK_LOST if pose_repeats else "the wrench repeats one value; check the sensor and its driver"
        self._store("wrench", self.sensors.wrench, stamp, wrench, problem, now)
        return problem

    def on_joints(self, stamp: int, angles: JointAngles, now: Now) -> str:
        """Take a sample of the joints, and return what is wrong with it, if anything. It replaces a late pose."""
        problem = "" if math.isfinite(sum(angles.tolist())) else "the joints hold NaN; check the driver"
        self._store("joints", self.sensors.joints, stamp, angles, problem, now)
        if self._first_joints_at is None:
            self._first_joints_at = now.steady
        pose_silence = min(self._watchdogs["pose"].silence(now), now.steady - self._first_joints_at)
        if self._kinematics and not problem and pose_silence > self._late_after:
            self._estimate_pose(self._kinematics, stamp)
        return problem

    def on_robot_state(self, topic: str, stop: str) -> None:
        """Take a message of a state topic. `stop` says why the robot takes no targets, and is empty if it does."""
        self._reported_stops[topic] = stop

    @property
    def reported_stop(self) -> str:
        """Why the robot takes no targets, by its own report. Empty if it reports no stop."""
        return next(filter(None, self._reported_stops.values()), "")

    def halt_reason(self, now: Now) -> str:
        """Return why the robot is taken to have stopped itself, if it is. A UR says so, and a Franka falls silent."""
        if self._watchdogs["wrench"].silence(now) > self._late_after:
            late = self._late_watchdogs(now)
            if len(late) == len(self._watchdogs) and any(watchdog.problem(now) for watchdog in late):
                return self.late_streams(now)
        return self.reported_stop if self._reported_stops else ""

    def late_streams(self, now: Now) -> str:
        """Return a reason that names the late streams, if any. An input that depends on them may go stale first."""
        late = self._late_watchdogs(now)
        if not late:
            return ""
        if len(late) < len(self._watchdogs):
            return late[0].silence_report(now)
        topics = self._profile.topics
        streams = f"{topics.pose}, {topics.wrench} or {topics.joints}"
        if all(watchdog.silence(now) == math.inf for watchdog in late):
            return f"nothing has come from the robot on {streams}; check that its driver runs and reaches it"
        return f"nothing comes on {streams} any more, as after a reflex or a lost link; run `vt-bridge arm reset`"

    def problem(self, now: Now) -> str:
        """Return why the arm cannot move by these inputs, if so: a halt, else an invalid sample, else a stale one."""
        stale = [watchdog.problem(now) for watchdog in self._watchdogs.values()]
        if not (any(stale) or any(self._sample_problems.values()) or any(self._reported_stops.values())):
            return ""
        return next(filter(None, (self.halt_reason(now), *self._sample_problems.values(), *stale)))

    @property
    def has_configuration(self) -> bool:
        """Whether `pose` and `configuration` have a value, however old."""
        return len(self.sensors.pose) > 0 and len(self.sensors.configuration) > 0

    def configuration_is_current(self, now: Now) -> bool:
        from_joints = self._profile.action_space != CARTESIAN or self._pose_offset is not None
        watchdog = self._watchdogs["joints" if from_joints else "pose"]
        return self.has_configuration and watchdog.silence(now) <= self._max_age

    def wrench_is_lost(self, now: Now) -> bool:
        """Whether the wrench is invalid or stale."""
        return bool(self._sample_problems["wrench"] or self._watchdogs["wrench"].problem(now))

    def clock_step(self, now: Now) -> str:
        """Return a reason to trip if the ROS clock has jumped since the last call."""
        previous = self._clock_offset
        self._clock_offset = now.ros - now.steady
        if previous is None:
            return ""
        step = seconds(self._clock_offset - previous)
        if abs(step) > self._profile.limits.input_age:
            return f"the clock was stepped by {step:+.2f} s; let the time service slew it instead"
        return ""

    @property
    def pose(self) -> Pose:
        pose: Array = self.sensors.pose.last
        return pose

    @property
    def joints(self) -> JointAngles:
        angles: Array = self.sensors.joints.last
        return angles

    @property
    def reading(self) -> Wrench:
        """The newest wrench as the sensor gave it, untared."""
        reading: Array = self.sensors.wrench.last
        return reading

    @property
    def configuration(self) -> Configuration:
        return self.sensors.configuration.last

    @property
    def twist(self) -> Twist:
        """The tool's linear and angular velocity at its newest pose, in base axes."""
        newest = self.sensors.pose.newest_stamp
        if newest != self._twist_stamp:
            self._twist = self.sensors.velocity(newest, TWIST_WINDOW_NS)
            self._twist_stamp = newest
        return self._twist

    def wrench(self, bias: Wrench) -> Wrench:
        """Return the newest wrench, tared and in base axes."""
        return self.sensors.tared(self.reading, self.pose, bias)

    def in_tool_axes(self, wrench: Wrench) -> Wrench:
        """Rotate a wrench from base axes into the axes of the tool's newest pose."""
        return poses.rotate_wrench(rotations.inverse(self.pose[3:]), wrench)

    def frame_mismatch(self) -> str:
        """Return a reason not to start if the measured pose differs from the forward kinematics of the joints.

        The controller works from the joints. If the driver reports another frame, the first target is a jump.
        """
        if not self._kinematics:
            return ""
        offset = poses.difference(self.pose, self._kinematics.pose(self.joints))
        distance = poses.length(offset[:3])
        angle = poses.length(offset[3:])
        if distance < POSE_TOLERANCE_M and angle < POSE_TOLERANCE_RAD:
            return ""
        return (
            f"the measured pose is {distance:.3f} m and {angle:.2f} rad from where the joints put "
            f"{self._profile.tool.link or 'the tool'} in {self._profile.base_frame}; make the robot's TCP setting and "
            "the profile's `tool` and `pose_frame` agree"
        )

    def _estimate_pose(self, kinematics: Kinematics, stamp: int) -> None:
        """Append a pose from the newest joints, shifted so that it continues the measured poses without a jump."""
        pose = self.sensors.pose
        joints = self.sensors.joints
        if self._pose_offset is None:
            self._pose_offset = zeros(6)
            if len(pose) and joints.stamps[0] <= pose.newest_stamp:
                self._pose_offset = poses.difference(pose.last, kinematics.pose(joints.at(pose.newest_stamp)))
        pose.append(stamp, poses.displace(kinematics.pose(joints.last), self._pose_offset))

    def _late_watchdogs(self, now: Now) -> list[Watchdog]:
        return [watchdog for watchdog in self._watchdogs.values() if watchdog.silence(now) > self._late_after]

    def _store(self, name: str, stream: Stream, stamp: int, value: Array, problem: str, now: Now) -> None:
        self._sample_problems[name] = problem
        if not problem and stream.append(stamp, value):
            self._watchdogs[name].feed(stamp, now)
