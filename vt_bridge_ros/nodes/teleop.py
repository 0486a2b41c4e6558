"""Teleoperation: a leader or a joystick onto the guard's input, and the follower's load back to the leader."""

from collections.abc import Sequence

from vt_bridge_ros.core.arrays import Array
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

# A tick for each sensor sample would take a third of a small computer's core. A leader that feels the load needs more
# of them than a joystick does.
LEADER_TICK_S = 0.004
JOY_TICK_S = 0.01


class TeleopNode(Node):
    name = "teleop"
    settings = ("action_space", "controller", "realtime", "teleop", "topics", "wrench")

    def __init__(self, profile: Profile, ros_arguments: Sequence[str]) -> None:
        if not (settings := profile.teleop):
            raise UserError("the profile has no `teleop` section; extend gamepad, spacemouse or gello")
        super().__init__(profile, ros_arguments)
        if not profile.mocked:
            self.nap_s = JOY_TICK_S if settings.leader == "joy" else LEADER_TICK_S
        self._teleop = Teleoperation(profile, settings)
        self._sensors = sensors = Sensors(profile, live=True)
        self._status = GuardStatus()
        self._sent: Array | None = None
        self._ticked, self._reflecting = 0, False
        # Whether a simulation's scripted operator has the arm instead.
        self._scripted = False
        self._jointed = settings.leader == "joints"
        robot, loop = RobotTopics(profile), self.loop
        self._targets, self._gripper = loop.publisher(robot.teleop), loop.publisher(topics.TELEOP_GRIPPER)
        self._hold = loop.node.create_client(services.HOLD.kind, services.HOLD.name)
        self._feedback = loop.publisher(topics.FEEDBACK_TORQUES if self._jointed else topics.FEEDBACK_WRENCH)

        states = state_handlers(sensors, profile, [sensors.pose, sensors.wrench])
        # The gripper's messages may be few among the arm's on one topic.
        inputs = {robot.gripper: states.pop(robot.gripper)} if robot.gripper else {}
        self.listen(states, newest_only=True)
        inputs[Topic(settings.joy, topics.JOY, Delivery.BEST_EFFORT)] = self._on_joy
        if settings.topic and settings.leader != "joy":
            kind = topics.JOINTS if self._jointed else topics.POSE
            inputs[Topic(settings.topic, kind, Delivery.BEST_EFFORT)] = self._on_leader
        if settings.gripper_topic:
            inputs[Topic(settings.gripper_topic, topics.FLOAT, Delivery.BEST_EFFORT)] = self._on_trigger
        self.listen({topics.STATUS: self._on_status} | inputs)
        loop.subscribe(robot.target.using(Delivery.BEST_EFFORT), self._on_sent, newest_only=True)
        if profile.sim:
            loop.subscribe(topics.TRIAL, lambda raw: setattr(self, "_scripted", messages.read_trial(raw).scripted))

    def step(self, now: Now) -> float:
        sensors, teleop = self._sensors, self._teleop
        if sensors.wrench.newest == self._ticked and self._following:
            return IDLE_WAIT_S
        self._ticked, output = sensors.wrench.newest, None
        if self._following and self._sent is not None and len(sensors.pose) and len(sensors.wrench):
            teleop.width = sensors.gripper_width(now.ros)
            wrench = sensors.tared(sensors.wrench.values[-1], sensors.pose.values[-1], self._status.bias)
            output = teleop.step(now.steady, self._sent, wrench)
            if teleop.is_abandoned(now.steady, wrench):
                self.log.warning("The tool was left pressing with the run button up, so the episode ends.")
                self.loop.send(self._hold, services.HOLD.kind.Request())
                teleop.end_episode()
        if output:
            if output.gripper is not None:
                self._gripper.publish(drivers.write_width(now.ros, output.gripper))
            self._targets.publish(drivers.write_target(now.ros, output.target, self.profile))
            self._reflect(output.feedback, now)
        elif self._reflecting:
            self._reflect(teleop.no_feedback, now)
        return IDLE_WAIT_S

    def problem(self, now: Now) -> str | None:
        teleop = self._teleop
        return self.bad_input() or teleop.problem(now.steady) or teleop.mapping_problem() or super().problem(now)

    def finish(self) -> None:
        self._reflect(self._teleop.no_feedback, self.now())

    @property
    def _following(self) -> bool:
        return self._status.state == State.FOLLOWING and self._status.method == TELEOP and not self._scripted

    def _reflect(self, load: Array, now: Now) -> None:
        self._reflecting = bool(load.any())
        if self._jointed:
            self._feedback.publish(drivers.write_joints(now.ros, self.profile.joint_names, effort=load))
        else:
            self._feedback.publish(drivers.write_wrench(now.ros, self.profile.base_frame, load))

    def _on_status(self, raw: bytes, _: int) -> None:
        previous, self._status = self._status, messages.read_status(raw)
        if previous.episode != self._status.episode or not self._following:
            self._sent = None
            self._teleop.end_episode()

    def _on_sent(self, raw: bytes) -> None:
        stamp, target = drivers.read_target(raw, 0, self.profile)
        if self._following and stamp >= self._status.start:
            self._sent = target

    def _on_joy(self, raw: bytes, _: int) -> None:
        message = cdr.decode(topics.JOY, raw)
        self._teleop.on_joy(message.axes.tolist(), message.buttons.tolist(), self.now().steady)

    def _on_leader(self, raw: bytes, _: int) -> None:
        if self._jointed:
            reading = drivers.by_name(samples.read_joints(raw), "position", self.profile.joint_names)
        else:
            reading = samples.read_stamped(topics.POSE, raw).values
        self._teleop.on_leader(reading, self.now().steady)

    def _on_trigger(self, raw: bytes, _: int) -> None:
        self._teleop.on_trigger(cdr.decode(topics.FLOAT, raw).data)
