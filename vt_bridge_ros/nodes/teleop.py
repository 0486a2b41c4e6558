"""The teleoperation node: it sends a leader's motion to the guard, and the arm's wrench back to the leader.

The control law is in `core.teleop`, and docs/teleoperation.md gives its equations.
"""

from collections.abc import Sequence

from vt_bridge_ros.core.arrays import Configuration, Load
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import TELEOP, GuardStatus, State
from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.core.teleop import Teleoperation
from vt_bridge_ros.core.units import Now
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.nodes.runtime.node import IDLE_WAIT_S, Node
from vt_bridge_ros.wire import cdr, drivers, messages, samples, topics
from vt_bridge_ros.wire.handlers import state_handlers
from vt_bridge_ros.wire.topics import Delivery, RobotTopics, Topic

# The sleep between ticks on a real robot. A tick for each sensor sample would take a third of a small computer's core.
# A leader with force feedback needs more ticks than a joystick does.
LEADER_TICK_S = 0.004
JOY_TICK_S = 0.01


class TeleopNode(Node):
    """Publishes targets on the guard's teleoperation input, while the guard is in a teleoperated episode."""

    name = "teleop"
    profile_keys = ("action_space", "controller", "realtime", "teleop", "topics", "wrench")

    def __init__(self, profile: Profile, ros_arguments: Sequence[str]) -> None:
        settings = profile.teleop
        if not settings:
            raise UserError("the profile has no `teleop` section; extend gamepad, spacemouse or gello")
        super().__init__(profile, ros_arguments)
        if not profile.mocked:
            self.sleep_before_spin_s = JOY_TICK_S if settings.leader == "joy" else LEADER_TICK_S
        self._teleop = Teleoperation(profile, settings)
        self._sensors = Sensors(profile, live=True)
        self._status = GuardStatus()
        # The last target that the guard sent to the controller in this episode.
        self._guard_target: Configuration | None = None
        self._last_wrench_stamp = 0
        # Whether the last feedback was not zero, so that a zero must still follow.
        self._feedback_active = False
        # Whether a simulation's scripted operator drives the arm instead.
        self._scripted = False
        self._leader_has_joints = settings.leader == "joints"

        robot = RobotTopics(profile)
        loop = self.loop
        self._target_publisher = loop.publisher(robot.teleop)
        self._gripper_publisher = loop.publisher(topics.TELEOP_GRIPPER)
        self._hold_client = loop.node.create_client(services.HOLD.kind, services.HOLD.name)
        self._feedback_publisher = loop.publisher(
            topics.FEEDBACK_TORQUES if self._leader_has_joints else topics.FEEDBACK_WRENCH
        )

        states = state_handlers(self._sensors, profile, [self._sensors.pose, self._sensors.wrench])
        # The gripper's messages may be few among the arm's on one topic, so its newest message alone would not do.
        inputs = {robot.gripper: states.pop(robot.gripper)} if robot.gripper else {}
        self.subscribe_required(states, newest_only=True)
        inputs[Topic(settings.joy, topics.JOY, Delivery.BEST_EFFORT)] = self._on_joy
        if settings.topic and settings.leader != "joy":
            kind = topics.JOINTS if self._leader_has_joints else topics.POSE
            inputs[Topic(settings.topic, kind, Delivery.BEST_EFFORT)] = self._on_leader
        if settings.gripper_topic:
            inputs[Topic(settings.gripper_topic, topics.FLOAT, Delivery.BEST_EFFORT)] = self._on_trigger
        self.subscribe_required({topics.STATUS: self._on_status} | inputs)
        loop.subscribe(robot.target.using(Delivery.BEST_EFFORT), self._on_guard_target, newest_only=True)
        if profile.sim:
            loop.subscribe(topics.TRIAL, self._on_trial)

    def step(self, now: Now) -> float:
        sensors = self._sensors
        teleop = self._teleop
        if sensors.wrench.newest_stamp == self._last_wrench_stamp and self._following:
            return IDLE_WAIT_S
        self._last_wrench_stamp = sensors.wrench.newest_stamp
        output = None
        if self._following and self._guard_target is not None and len(sensors.pose) and len(sensors.wrench):
            teleop.width = sensors.gripper_width(now.ros)
            wrench = sensors.tared(sensors.wrench.values[-1], sensors.pose.values[-1], self._status.bias)
            output = teleop.step(now.steady, self._guard_target, wrench)
            if teleop.is_abandoned(now.steady, wrench):
                self.log.warning("The tool was left pressing with the run button up, so the episode ends.")
                self.loop.send(self._hold_client, services.HOLD.kind.Request())
                teleop.end_episode()
        if output:
            if output.gripper is not None:
                self._gripper_publisher.publish(drivers.write_width(now.ros, output.gripper))
            self._target_publisher.publish(drivers.write_target(now.ros, output.target, self.profile))
            self._publish_feedback(output.feedback, now)
        elif self._feedback_active:
            self._publish_feedback(teleop.no_feedback, now)
        return IDLE_WAIT_S

    def problem(self, now: Now) -> str | None:
        teleop = self._teleop
        return self.input_error() or teleop.problem(now.steady) or teleop.mapping_problem() or super().problem(now)

    def finish(self) -> None:
        self._publish_feedback(self._teleop.no_feedback, self.now())

    @property
    def _following(self) -> bool:
        """Whether the guard follows this node's targets."""
        return self._status.state == State.FOLLOWING and self._status.method == TELEOP and not self._scripted

    def _publish_feedback(self, load: Load, now: Now) -> None:
        """Publish the load for the leader to apply: joint torques for a jointed one, else a wrench in base axes."""
        self._feedback_active = bool(load.any())
        if self._leader_has_joints:
            self._feedback_publisher.publish(drivers.write_joints(now.ros, self.profile.joint_names, effort=load))
        else:
            self._feedback_publisher.publish(drivers.write_wrench(now.ros, self.profile.base_frame, load))

    def _on_status(self, raw: bytes, _: int) -> None:
        previous = self._status
        self._status = messages.read_status(raw)
        if previous.episode != self._status.episode or not self._following:
            self._guard_target = None
            self._teleop.end_episode()

    def _on_trial(self, raw: bytes) -> None:
        self._scripted = messages.read_trial(raw).scripted

    def _on_guard_target(self, raw: bytes) -> None:
        stamp, target = drivers.read_target(raw, 0, self.profile)
        if self._following and stamp >= self._status.start:
            self._guard_target = target

    def _on_joy(self, raw: bytes, _: int) -> None:
        message = cdr.decode(topics.JOY, raw)
        self._teleop.on_joy(message.axes.tolist(), message.buttons.tolist(), self.now().steady)

    def _on_leader(self, raw: bytes, _: int) -> None:
        if self._leader_has_joints:
            reading = drivers.by_name(samples.read_joints(raw), "position", self.profile.joint_names)
        else:
            reading = samples.read_stamped(topics.POSE, raw).values
        self._teleop.on_leader(reading, self.now().steady)

    def _on_trigger(self, raw: bytes, _: int) -> None:
        self._teleop.on_trigger(cdr.decode(topics.FLOAT, raw).data)
