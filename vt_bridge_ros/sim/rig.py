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
from vt_bridge_ros.core.messages import SCENE_SETTLING_NS, TELEOP, Command, FollowRequest
from vt_bridge_ros.core.units import Now, nanoseconds, seconds
from vt_bridge_ros.data.bags.writer import BagWriter
from vt_bridge_ros.data.labels import INTERRUPTED_LABELS, Labels, Outcome, read_labels, trial_outcome_labels
from vt_bridge_ros.sim.cell import TASK_SCRIPT
from vt_bridge_ros.sim.simulator import Simulator
from vt_bridge_ros.system import sign_check
from vt_bridge_ros.wire import drivers, handlers, messages
from vt_bridge_ros.wire.topics import COMMAND, GRIPPER_TARGET, STATUS, RobotTopics, Topic


class Rig:
    """Passes the real topics' serialised messages between a mock robot and a guard, one state period at each `tick`.

    `seed` draws the scene, and `script` chooses the operator, as in `Cell.reset`.
    """

    def __init__(self, profile: Profile, seed: int, script: str = "") -> None:
        self.simulator = Simulator(profile)
        self.simulator.reset(seed, script)
        # Each is called with every message's topic, its bytes and the time in ns.
        self.listeners: list[Callable[[Topic, bytes, int], object]] = []
        self._profile = profile
        self._topics = RobotTopics(profile)
        self._controller_callbacks = {
            topic.name: callback for topic, callback in self.simulator.robot.subscriptions.items()
        }
        # The last message on each topic that tells of the robot's own stop, for a guard that starts later.
        self._latched: dict[str, bytes] = {}
        self._is_recording = False
        # Between `lose_guard` and `start_guard`: the lost guard's inputs, and an admittance arm's standby.
        self._inputs_without_guard: Inputs | None = None
        self._standby: Standby | None = None
        self.start_guard()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.simulator.world.close()

    @property
    def now(self) -> Now:
        return Now(self.simulator.robot.now, self.simulator.world.time)

    @property
    def deadline(self) -> int:
        """The time at which the episode reaches the profile's time limit, in ns."""
        return self.guard.status.start + nanoseconds(self._profile.time_limit)

    @property
    def is_demonstration_over(self) -> bool:
        """Whether the scripted operator is done, the guard has tripped, or the time limit has come."""
        return self.simulator.trial.operator_done or bool(self.guard.status.reason) or self.now.ros >= self.deadline

    def start_guard(self, memory: Memory | None = None) -> None:
        """Start a new guard. Given the memory of a lost one, it takes over from that."""
        self.guard = Guard(self._profile, memory, partial(sign_check.is_checked, self._profile))
        self._route_streams_to(self.guard)
        self._inputs_without_guard = None
        stop_handlers = handlers.stop_handlers(self._profile, self.guard.inputs.on_robot_state)
        self._stop_callbacks = {topic.name: callback for topic, callback in stop_handlers.items()}
        for name, raw in self._latched.items():
            self._stop_callbacks[name](raw)

    def lose_guard(self) -> Memory:
        """Act as if the guard's process had died, and return its memory.

        Until `start_guard`, no target is sent, and an admittance controller gets its wrench from the standby.
        """
        inputs = self.guard.inputs
        memory = self.guard.memory
        self._inputs_without_guard = inputs
        self._route_streams_to(inputs)
        self._standby = None
        if self._profile.controller_kind == ControllerKind.ADMITTANCE and memory.contact:
            self._standby = Standby(self._profile, inputs, memory)
        return memory

    def tick(self, source: Callable[[], Command | None] = lambda: None) -> None:
        """Run one state period: the drivers publish, the source commands, and the guard sends its target."""
        published = self.simulator.advance()
        now = self.now
        for topic, raw in published:
            self._notify_listeners(topic, raw)
            if topic.name in self._stream_callbacks:
                self._stream_callbacks[topic.name](raw, now.ros)
            elif topic.name in self._stop_callbacks:
                self._latched[topic.name] = raw
                self._stop_callbacks[topic.name](raw)
        if self._inputs_without_guard is not None:
            wrench = self._standby.wrench(now) if self._standby else None
            self._send_output(Output(now.ros, wrench=wrench))
            return
        if command := source():
            self.guard.on_command(command, now)
            self._record_command(command)
        self._send_output(self.guard.tick(now))

    def wait(self, duration: float) -> None:
        """Tick for this many simulated seconds, with no commands."""
        for _ in range(round(duration * self._profile.state_rate)):
            self.tick()

    def settle(self) -> None:
        """Let the streams fill, and tare the free tool."""
        self.wait(seconds(SCENE_SETTLING_NS))
        self.guard.tare(self.now, free=True)

    def begin(self, request: FollowRequest) -> None:
        """Settle, and start an episode."""
        self.settle()
        self.guard.follow(request, self.now)
        self._notify_listeners(STATUS, messages.write_status(self.guard.status, self.now.ros))

    def operator(self) -> Command | None:
        """Return the scripted operator's next command, if there is one. It is a source for `tick`."""
        target = self.simulator.next_operator_target()
        if target is None:
            return None
        return Command(self.now.ros, "", target, self.simulator.operator_width)

    @contextmanager
    def recording(self, path: Path, labels: Labels) -> Iterator[None]:
        """Record a bag with the recorder's own writer, and close it with the simulator's verdict."""
        recorded_names = {topic.name for topic in self._topics.recorded}
        # A topic that the mock publishes is recorded with the mock's QoS.
        offered = {topic.name: topic for topic in self.simulator.robot.published}
        bag = BagWriter(path, [offered.get(topic.name, topic) for topic in self._topics.recorded], labels)

        def write(topic: Topic, raw: bytes, now: int) -> None:
            if topic.name in recorded_names:
                bag.write(topic, raw, now)

        self.listeners.append(write)
        self._is_recording = True
        closing = INTERRUPTED_LABELS
        try:
            yield
            closing = trial_outcome_labels(self.simulator.trial, self.deadline, self.guard.status.reason)
        finally:
            bag.close(closing)

    def record(self, topic: Topic, write: Callable[[], bytes]) -> None:
        """Publish a message that only a bag needs. Without a bag, `write` is not even called to serialise it."""
        if self._is_recording:
            self._notify_listeners(topic, write())

    def _route_streams_to(self, receiver: Guard | Inputs) -> None:
        stream_handlers = handlers.guard_handlers(receiver, self._profile, lambda: self.now)
        self._stream_callbacks = {topic.name: callback for topic, callback in stream_handlers.items()}

    def _send_output(self, output: Output) -> None:
        """Pass the guard's output on to the controller and the gripper."""
        stamp = self.now.ros
        wrench_topic = self._topics.controller_wrench
        if output.wrench is not None and wrench_topic:
            self._send_to_controller(wrench_topic, drivers.write_wrench(stamp, self._profile.tool.link, output.wrench))
        if output.target is not None:
            self._send_to_controller(self._topics.target, drivers.write_target(stamp, output.target, self._profile))
        gripper_goals = self.simulator.robot.gripper_goals
        if output.gripper is not None:
            gripper_goals.command_width(output.gripper)
            self.record(GRIPPER_TARGET, partial(drivers.write_width, stamp, output.gripper))
        if self.guard.status.reason:
            gripper_goals.drop()

    def _send_to_controller(self, topic: Topic, raw: bytes) -> None:
        if topic.name in self._controller_callbacks:
            self._controller_callbacks[topic.name](raw)
        self._notify_listeners(topic, raw)

    def _record_command(self, command: Command) -> None:
        """Record a command on its live topic: a policy's names an episode, and a teleoperator's does not."""
        if command.episode:
            self.record(COMMAND, lambda: messages.write_command(command, self._profile.base_frame))
        else:
            self.record(self._topics.teleop, lambda: drivers.write_target(command.stamp, command.target, self._profile))

    def _notify_listeners(self, topic: Topic, raw: bytes) -> None:
        for listener in self.listeners:
            listener(topic, raw, self.now.ros)


def record_demonstration(profile: Profile, seed: int, path: Path, script: str = TASK_SCRIPT) -> Outcome:
    """Record one episode of the scripted operator, through the guard, as a bag at `path`. Return its outcome."""
    with Rig(profile, seed, script) as rig:
        labels = Labels.of_trial(rig.simulator.trial, f"scripted-{seed}", profile.robot, TELEOP)
        with rig.recording(path, labels):
            rig.begin(FollowRequest(labels.episode, TELEOP, labels.instruction))
            while not rig.is_demonstration_over:
                rig.tick(rig.operator)
    return read_labels(path).outcome
