"""The recorder: one bag for each episode, with every message as its publisher serialised it."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.units import Now, nanoseconds, seconds
from vt_bridge_ros.data.bags.buffered_writer import BufferedBag
from vt_bridge_ros.data.bags.writer import BagWriter
from vt_bridge_ros.data.labels import INTERRUPTED_LABELS, MAX_EPISODE_LENGTH_S, Labels, describe_loss, parse_labels
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.nodes.runtime.dropped_messages import DropCounter
from vt_bridge_ros.nodes.runtime.loop import Loop
from vt_bridge_ros.nodes.runtime.node import IDLE_WAIT_S, Node
from vt_bridge_ros.wire.health import FAILURE, LOST
from vt_bridge_ros.wire.topics import IMAGE, STATUS, Delivery, RobotTopics, Topic

# A bag begins this long before its episode, since the first observation and the tare use earlier samples.
PRE_ROLL_NS = nanoseconds(0.5)


class _Message(NamedTuple):
    topic: Topic
    raw: bytes
    received_ns: int


class RecorderNode(Node):
    """Writes a bag between the calls of its start and stop services, and counts the messages that it loses."""

    name = "recorder"
    profile_keys = ("cameras", "topics")
    sleep_before_spin_s = 0.005

    def __init__(self, profile: Profile, ros_arguments: Sequence[str]) -> None:
        super().__init__(profile, ros_arguments)
        self._topics = RobotTopics(profile)
        # Images come through a second DDS participant, which has its own socket. In a shared socket, the burst of
        # packets of an image would push out those of the fast streams.
        self._camera_loop = Loop("recorder_cameras", ros_arguments=ros_arguments)
        self._pre_roll: deque[_Message] = deque()
        self._bag: BufferedBag | None = None
        self._bag_start_ns = 0
        self._drop_counters: dict[str, DropCounter] = defaultdict(DropCounter)
        # The number of messages that the present or last bag has lost, by topic.
        self._lost: Counter[str] = Counter()
        required = [*self._topics.measured, STATUS]
        for topic in required:
            self.subscribe_required({topic: partial(self._on_stream, topic)}, self._loop_of(topic))
        for topic in self._topics.recorded:
            if topic not in required:
                self.loop.subscribe(topic, partial(self._on_event, topic))
        self.loop.serve(services.START_RECORDING, self._start)
        self.loop.serve(services.STOP_RECORDING, self._stop)

    def step(self, now: Now) -> float:
        self._camera_loop.spin_once(0)
        if self._bag and self._bag.failure:
            self._close_bag(INTERRUPTED_LABELS)
        elif self._bag and seconds(now.steady - self._bag_start_ns) > MAX_EPISODE_LENGTH_S:
            self._close_bag(INTERRUPTED_LABELS, f"it reached the longest episode, {MAX_EPISODE_LENGTH_S} s")
        return IDLE_WAIT_S

    def publish_heartbeat(self, now: Now) -> None:
        self.facts[LOST] = describe_loss(self._lost)
        super().publish_heartbeat(now)

    def finish(self) -> None:
        if self._bag:
            self._close_bag(INTERRUPTED_LABELS, "the recorder was told to end")
        self._camera_loop.close()

    def _loop_of(self, topic: Topic) -> Loop:
        return self._camera_loop if topic.kind == IMAGE else self.loop

    def _with_offered_qos(self, topic: Topic) -> Topic:
        """Return the topic with the weakest quality of service among its publishers, for `ros2 bag play` to offer."""
        offered = {publisher.delivery for publisher in self.loop.endpoints(topic.name, publishers=True)}
        for delivery in (Delivery.BEST_EFFORT, Delivery.RELIABLE, Delivery.LATCHED):
            if delivery in offered:
                return topic.using(delivery)
        return topic

    def _start(self, request: Any) -> None:
        if self._bag:
            raise UserError(f"{self._bag.path} is being recorded; end it with `vt-bridge episode stop`")
        if problem := self.problem(self.now()):
            raise UserError(problem)
        if not Path(request.path).is_absolute():
            raise UserError(f"{request.path!r} is not an absolute path; give one on the recorder's computer")
        labels = Labels.model_validate(parse_labels(request.labels))
        topics = map(self._with_offered_qos, self._topics.recorded)
        self._bag = BufferedBag(BagWriter(Path(request.path), topics, labels))
        self._bag_start_ns = self.now().steady
        self.facts[FAILURE] = ""
        self._lost.clear()
        for message in self._pre_roll:
            self._bag.write(message.topic, message.raw, message.received_ns)
        self.publish_heartbeat(self.now())

    def _stop(self, request: Any) -> str:
        """Close the bag and return its path. Raise a UserError if the recording had already stopped by itself."""
        bag = self._bag
        labels = parse_labels(request.labels)
        if bag:
            self._close_bag(labels)
        if failure := self.facts.get(FAILURE):
            raise UserError(failure)
        if not bag:
            raise UserError("nothing is being recorded; begin with `vt-bridge episode start`")
        return str(bag.path)

    def _close_bag(self, labels: Mapping[str, str], reason: str = "") -> None:
        """Close the bag with these labels. `reason` says why, if the recording ends before the user stops it."""
        self._camera_loop.spin_once(0)
        bag = self._bag
        self._bag = None
        assert bag
        bag.close({**labels, "lost": json.dumps(self._lost)})
        if self._lost:
            self.log.warning(f"{bag.path} lost {describe_loss(self._lost)}")
        reason = bag.failure or reason
        if reason:
            self.facts[FAILURE] = f"the recording stopped: {reason}. {bag.path} holds what came before"
            self.log.error(self.facts[FAILURE])

    def _on_stream(self, topic: Topic, raw: bytes, now_ns: int) -> None:
        """Record a message of a required stream, and keep it for the next bag's pre-roll."""
        received_ns = self._record(topic, raw, now_ns)
        self._pre_roll.append(_Message(topic, raw, received_ns))
        while abs(received_ns - self._pre_roll[0].received_ns) > PRE_ROLL_NS:
            self._pre_roll.popleft()

    def _on_event(self, topic: Topic, raw: bytes) -> None:
        """Record a message of a topic that may be silent, such as the commands."""
        self._record(topic, raw, self.loop.now())

    def _record(self, topic: Topic, raw: bytes, now_ns: int) -> int:
        """Write a message to the open bag, if any, and count those that were lost. Return its time of arrival."""
        info = self._loop_of(topic).info
        received_ns = now_ns
        # The middleware's time of arrival is more exact, but it is never simulated time.
        if not self.profile.mocked and info["received_timestamp"]:
            received_ns = info["received_timestamp"]
        lost = 0
        if sequence_number := info["publication_sequence_number"]:
            lost = self._drop_counters[topic.name].missed_before(sequence_number)
        if self._bag:
            written = self._bag.write(topic, raw, received_ns)
            if not written:
                lost += 1
            if lost:
                self._lost[topic.name] += lost
        return received_ns
