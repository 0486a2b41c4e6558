"""The recorder: one bag for each episode, with every message as its publisher serialised it."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.units import Now, nanoseconds, seconds
from vt_bridge_ros.data.bags.buffered_writer import BufferedBag
from vt_bridge_ros.data.bags.writer import BagWriter
from vt_bridge_ros.data.labels import INTERRUPTED, MAX_LENGTH_S, Labels, describe_loss, parse_labels
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.nodes.runtime.dropped_messages import DropCounter
from vt_bridge_ros.nodes.runtime.loop import Loop
from vt_bridge_ros.nodes.runtime.node import IDLE_WAIT_S, Node
from vt_bridge_ros.wire.health import FAILURE, LOST
from vt_bridge_ros.wire.topics import IMAGE, STATUS, Delivery, RobotTopics, Topic

# An episode's first observation and its tare look back before its start.
PRE_ROLL = nanoseconds(0.5)


class RecorderNode(Node):
    name = "recorder"
    settings = ("cameras", "topics")
    nap_s = 0.005

    def __init__(self, profile: Profile, ros_arguments: Sequence[str]) -> None:
        super().__init__(profile, ros_arguments)
        self._topics = RobotTopics(profile)
        # A second participant has a socket of its own. In a shared one, an image's burst pushes out the fast streams.
        self._cameras = Loop("recorder_cameras", ros_arguments=ros_arguments)
        self._recent: deque[tuple[Topic, bytes, int]] = deque()
        self._bag: BufferedBag | None = None
        self._began = 0
        self._sequences: dict[str, DropCounter] = defaultdict(DropCounter)
        self._lost: Counter[str] = Counter()
        required = [*self._topics.measured, STATUS]
        for topic in required:
            self.listen({topic: partial(self._on_stream, topic)}, self._loop_of(topic))
        for topic in self._topics.recorded:
            if topic not in required:
                self.loop.subscribe(topic, partial(self._on_event, topic))
        self.loop.serve(services.START_RECORDING, self._start)
        self.loop.serve(services.STOP_RECORDING, self._stop)

    def step(self, now: Now) -> float:
        self._cameras.spin_once(0)
        if self._bag and self._bag.failure:
            self._close(INTERRUPTED)
        elif self._bag and seconds(now.steady - self._began) > MAX_LENGTH_S:
            self._close(INTERRUPTED, f"it reached the longest episode, {MAX_LENGTH_S} s")
        return IDLE_WAIT_S

    def beat(self, now: Now) -> None:
        self.facts[LOST] = describe_loss(self._lost)
        super().beat(now)

    def finish(self) -> None:
        if self._bag:
            self._close(INTERRUPTED, "the recorder was told to end")
        self._cameras.close()

    def _loop_of(self, topic: Topic) -> Loop:
        return self._cameras if topic.kind == IMAGE else self.loop

    def _as_offered(self, topic: Topic) -> Topic:
        """With its publishers' quality of service, which `ros2 bag play` offers in turn. Of several, the weakest."""
        offered = {each.delivery for each in self.loop.endpoints(topic.name, publishers=True)}
        return topic.using(next((each for each in Delivery if each in offered), topic.delivery))

    def _start(self, request: Any) -> None:
        if self._bag:
            raise UserError(f"{self._bag.path} is being recorded; end it with `vt-bridge episode stop`")
        if problem := self.problem(self.now()):
            raise UserError(problem)
        if not Path(request.path).is_absolute():
            raise UserError(f"{request.path!r} is not an absolute path; give one on the recorder's computer")
        labels = Labels.model_validate(parse_labels(request.labels))
        self._bag = BufferedBag(BagWriter(Path(request.path), map(self._as_offered, self._topics.recorded), labels))
        self._began, self.facts[FAILURE] = self.now().steady, ""
        self._lost.clear()
        for message in self._recent:
            self._bag.write(*message)
        self.beat(self.now())

    def _stop(self, request: Any) -> str:
        bag, closing = self._bag, parse_labels(request.labels)
        if bag:
            self._close(closing)
        if self.facts.get(FAILURE) or not bag:
            raise UserError(
                self.facts.get(FAILURE) or "nothing is being recorded; begin with `vt-bridge episode start`"
            )
        return str(bag.path)

    def _close(self, labels: Mapping[str, str], reason: str = "") -> None:
        self._cameras.spin_once(0)
        bag, self._bag = self._bag, None
        assert bag
        bag.close({**labels, "lost": json.dumps(self._lost)})
        if self._lost:
            self.log.warning(f"{bag.path} lost {describe_loss(self._lost)}")
        if reason := bag.failure or reason:
            self.facts[FAILURE] = f"the recording stopped: {reason}. {bag.path} holds what came before"
            self.log.error(self.facts[FAILURE])

    def _on_stream(self, topic: Topic, raw: bytes, now: int) -> None:
        received = self._record(topic, raw, now)
        self._recent.append((topic, raw, received))
        while abs(received - self._recent[0][2]) > PRE_ROLL:
            self._recent.popleft()

    def _on_event(self, topic: Topic, raw: bytes) -> None:
        self._record(topic, raw, self.loop.now())

    def _record(self, topic: Topic, raw: bytes, now: int) -> int:
        """Return its time of arrival, which the middleware knows better, but not in simulated time."""
        info = self._loop_of(topic).info
        received: int = now if self.profile.mocked else info["received_timestamp"] or now
        number = info["publication_sequence_number"]
        missed = self._sequences[topic.name].missed_before(number) if number else 0
        if self._bag and (lost := missed + (not self._bag.write(topic, raw, received))):
            self._lost[topic.name] += lost
        return received
