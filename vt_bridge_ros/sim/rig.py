"""The simulator and the guard in one process: no DDS, faster than real time, and the same for the same seed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Self

from vt_bridge_ros.core.config.profile import ControllerKind, Profile
from vt_bridge_ros.core.guard import Guard, Memory, Output
from vt_bridge_ros.core.guard.inputs import Inputs
from vt_bridge_ros.core.guard.standby import Standby
from vt_bridge_ros.core.messages import SCENE_SETTLING, TELEOP, Command, FollowRequest
from vt_bridge_ros.core.units import Now, nanoseconds, seconds
from vt_bridge_ros.data.bags.writer import BagWriter
from vt_bridge_ros.data.labels import INTERRUPTED, Labels, Outcome, read_labels, verdict
from vt_bridge_ros.sim.cell import TASK
from vt_bridge_ros.sim.simulator import Simulator
from vt_bridge_ros.system import sign_check
from vt_bridge_ros.wire import drivers, handlers, messages
from vt_bridge_ros.wire.topics import COMMAND, GRIPPER_TARGET, STATUS, RobotTopics, Topic


class Rig:
    def __init__(self, profile: Profile, seed: int, script: str = "") -> None:
        self.simulator = Simulator(profile)
        self.simulator.reset(seed, script)
        self.listeners: list[Callable[[Topic, bytes, int], object]] = []
        self._profile = profile
        self._topics = RobotTopics(profile)
        self._controller = {topic.name: take for topic, take in self.simulator.robot.heard.items()}
        self._latched: dict[str, bytes] = {}
        self._recording = False
        self.start_guard()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.simulator.world.close()

    @property
    def now(self) -> Now:
        return Now(self.simulator.robot.now, self.simulator.world.time)

    def start_guard(self, memory: Memory | None = None) -> None:
        """With a lost guard's memory, this is its successor."""
        self.guard = Guard(self._profile, memory, partial(sign_check.is_checked, self._profile))
        self._connect(self.guard)
        self._bereft: Inputs | None = None
        stops = handlers.stop_handlers(self._profile, self.guard.inputs.on_robot_state)
        self._stops = {topic.name: take for topic, take in stops.items()}
        for name, raw in self._latched.items():
            self._stops[name](raw)

    def lose_guard(self) -> Memory:
        """Until `start_guard`, no guard ticks, and an admittance arm has only its standby."""
        self._bereft, memory = self.guard.inputs, self.guard.memory
        self._connect(self._bereft)
        stands_by = self._profile.controller_kind == ControllerKind.ADMITTANCE and memory.contact
        self._standby = Standby(self._profile, self._bereft, memory) if stands_by else None
        return memory

    def tick(self, source: Callable[[], Command | None] = lambda: None) -> None:
        """One state period: the drivers publish, the source commands, the guard sends its target."""
        published, now = self.simulator.advance(), self.now
        for topic, raw in published:
            self._tell(topic, raw)
            if topic.name in self._streams:
                self._streams[topic.name](raw, now.ros)
            elif topic.name in self._stops:
                self._latched[topic.name] = raw
                self._stops[topic.name](raw)
        if self._bereft:
            self._obey(Output(now.ros, wrench=self._standby.wrench(now) if self._standby else None))
            return
        if command := source():
            self.guard.on_command(command, now)
            self._record_command(command)
        self._obey(self.guard.tick(now))

    def wait(self, duration: float) -> None:
        for _ in range(round(duration * self._profile.state_rate)):
            self.tick()

    def settle(self) -> None:
        """Let the streams fill, and tare the free tool."""
        self.wait(seconds(SCENE_SETTLING))
        self.guard.tare(self.now, free=True)

    def begin(self, order: FollowRequest) -> None:
        self.settle()
        self.guard.follow(order, self.now)
        self._tell(STATUS, messages.write_status(self.guard.status, self.now.ros))

    @property
    def deadline(self) -> int:
        return self.guard.status.start + nanoseconds(self._profile.time_limit)

    @contextmanager
    def recording(self, path: Path, labels: Labels) -> Iterator[None]:
        """Through the recorder's own writer. The bag closes with the simulator's verdict."""
        names = {topic.name for topic in self._topics.recorded}
        offered = {topic.name: topic for topic in self.simulator.robot.published}
        topics = [offered.get(topic.name, topic) for topic in self._topics.recorded]
        bag, closing = BagWriter(path, topics, labels), INTERRUPTED
        self.listeners.append(lambda topic, raw, now: bag.write(topic, raw, now) if topic.name in names else None)
        self._recording = True
        try:
            yield
            closing = verdict(self.simulator.trial, self.deadline, self.guard.status.reason)
        finally:
            bag.close(closing)

    def operator(self) -> Command | None:
        target = self.simulator.operate()
        return None if target is None else Command(self.now.ros, "", target, self.simulator.operator_width)

    def record(self, topic: Topic, write: Callable[[], bytes]) -> None:
        """A message that only a bag needs, and that is not even made without one."""
        if self._recording:
            self._tell(topic, write())

    def _connect(self, listener: Guard | Inputs) -> None:
        streams = handlers.guard_handlers(listener, self._profile, lambda: self.now)
        self._streams = {topic.name: take for topic, take in streams.items()}

    def _obey(self, output: Output) -> None:
        stamp, goals = self.now.ros, self.simulator.robot.goals
        if output.wrench is not None and (fed := self._topics.controller_wrench):
            self._send(fed, drivers.write_wrench(stamp, self._profile.tool.link, output.wrench))
        if output.target is not None:
            self._send(self._topics.target, drivers.write_target(stamp, output.target, self._profile))
        if output.gripper is not None:
            goals.want(output.gripper)
            self.record(GRIPPER_TARGET, partial(drivers.write_width, stamp, output.gripper))
        if self.guard.status.reason:
            goals.drop()

    def _send(self, topic: Topic, raw: bytes) -> None:
        if topic.name in self._controller:
            self._controller[topic.name](raw)
        self._tell(topic, raw)

    def _record_command(self, command: Command) -> None:
        if command.episode:
            self.record(COMMAND, lambda: messages.write_command(command, self._profile.base_frame))
        else:
            self.record(self._topics.teleop, lambda: drivers.write_target(command.stamp, command.target, self._profile))

    def _tell(self, topic: Topic, raw: bytes) -> None:
        for listener in self.listeners:
            listener(topic, raw, self.now.ros)


def record_demonstration(profile: Profile, seed: int, path: Path, script: str = TASK) -> Outcome:
    """One scripted demonstration, through the guard."""
    with Rig(profile, seed, script) as rig:
        labels = Labels.of_trial(rig.simulator.trial, f"scripted-{seed}", profile.robot, TELEOP)
        with rig.recording(path, labels):
            rig.begin(FollowRequest(labels.episode, TELEOP, labels.instruction))
            while not (rig.simulator.trial.operator_done or rig.guard.status.reason) and rig.now.ros < rig.deadline:
                rig.tick(rig.operator)
    return read_labels(path).outcome
