"""The recorder: one bag for each episode, with every message as its publisher serialised it."""

from collections import deque
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from vt_bridge_ros.core.errors import UserError, explain
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.core.units import nanoseconds, seconds
from vt_bridge_ros.core.watchdog import Now
from vt_bridge_ros.data.bag_writer import BagWriter
from vt_bridge_ros.data.episodes import MAX_LENGTH_S
from vt_bridge_ros.data.labels import INTERRUPTED, Labels, parse_labels
from vt_bridge_ros.nodes import services
from vt_bridge_ros.nodes.base import IDLE_WAIT_S, Node
from vt_bridge_ros.wire.topics import STATUS, RobotTopics, Topic

# An episode's first observation and its tare look back before its start.
PRE_ROLL = nanoseconds(0.5)


class RecorderNode(Node):
    name = "recorder"
    settings = ("cameras", "topics")
    nap_s = 0.005

    def __init__(self, profile: Profile, ros_arguments: Sequence[str]) -> None:
        super().__init__(profile, ros_arguments)
        self._topics = RobotTopics(profile)
        self._recent: deque[tuple[Topic, bytes, int]] = deque()
        self._bag: BagWriter | None = None
        self._began = 0
        self._failure = ""
        required = [*self._topics.measured, STATUS]
        self.listen({topic: partial(self._on_stream, topic) for topic in required})
        for topic in self._topics.recorded:
            if topic not in required:
                self.loop.subscribe(topic, partial(self._on_event, topic))
        self.loop.serve(services.START_RECORDING, self._start)
        self.loop.serve(services.STOP_RECORDING, self._stop)

    def step(self, now: Now) -> float:
        if self._bag and seconds(now.steady - self._began) > MAX_LENGTH_S:
            self._abandon(f"{self._bag.path} reached the longest episode, {MAX_LENGTH_S} s")
        return IDLE_WAIT_S

    def finish(self) -> None:
        if self._bag:
            self._abandon(f"{self._bag.path} was interrupted")

    def _start(self, request: Any) -> None:
        if self._bag:
            raise UserError(f"{self._bag.path} is being recorded; end it with `vt-bridge episode stop`")
        if problem := self.problem(self.now()):
            raise UserError(problem)
        if not Path(request.path).is_absolute():
            raise UserError(f"{request.path!r} is not an absolute path; give one on the recorder's computer")
        labels = Labels.model_validate(parse_labels(request.labels))
        self._bag = BagWriter(Path(request.path), self._topics.recorded, labels)
        self._began, self._failure = self.now().steady, ""
        for message in self._recent:
            self._write(*message)

    def _stop(self, request: Any) -> str:
        bag, closing = self._bag, parse_labels(request.labels)
        if bag is None:
            raise UserError(self._failure or "nothing is being recorded; begin with `vt-bridge episode start`")
        self._bag = None
        bag.close(closing)
        return str(bag.path)

    def _on_stream(self, topic: Topic, raw: bytes, received: int) -> None:
        self._write(topic, raw, received)
        self._recent.append((topic, raw, received))
        while abs(received - self._recent[0][2]) > PRE_ROLL:
            self._recent.popleft()

    def _on_event(self, topic: Topic, raw: bytes) -> None:
        self._write(topic, raw, self.loop.now())

    def _write(self, topic: Topic, raw: bytes, received: int) -> None:
        try:
            if self._bag:
                self._bag.write(topic, raw, received)
        except OSError as error:
            self._abandon(f"the recording failed ({explain(error)})")

    def _abandon(self, reason: str) -> None:
        bag, self._bag, self._failure = self._bag, None, reason
        self.log.error(reason)
        try:
            if bag:
                bag.close(INTERRUPTED)
        except (UserError, OSError) as error:
            self.log.error(f"the bag stays unfinished: {explain(error)}")
