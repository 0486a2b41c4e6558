"""The adapter: executes the backbone's chunks, corrected from the wrench, one command for each sensor sample."""

from collections.abc import Sequence
from pathlib import Path

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.messages import BACKBONE, REPLAY, TELEOP, Command, GuardStatus, State
from vt_bridge_ros.core.policy.adapter import Adapter
from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.core.units import Now
from vt_bridge_ros.correctors.loading import describe_together, identify_together, load_corrector
from vt_bridge_ros.nodes.runtime.node import IDLE_WAIT_S, Node
from vt_bridge_ros.nodes.runtime.rate_monitor import RateMonitor
from vt_bridge_ros.wire import messages
from vt_bridge_ros.wire.handlers import state_handlers
from vt_bridge_ros.wire.topics import CHUNK, COMMAND, CORRECTION, REQUEST, STATUS, RobotTopics

# While it controls, the node waits for a sample for at most so many of the sensor's periods.
MAX_WAIT_PERIODS = 2


class AdapterNode(Node):
    """Runs a new `Adapter` for each episode that the guard announces, with the corrector that the episode names."""

    name = "adapter"
    profile_keys = ("action_space", "policy", "realtime", "topics", "wrench")

    def __init__(self, profile: Profile, ros_arguments: Sequence[str], *checkpoints: Path) -> None:
        infos = describe_together(checkpoints, profile)
        correctors = [load_corrector(path, profile) for path in checkpoints]
        loaded = {corrector.method: corrector for corrector in correctors}
        super().__init__(profile, ros_arguments)
        self._correctors = dict.fromkeys((BACKBONE, REPLAY)) | loaded
        self.facts["corrector"] = " ".join(loaded)
        if infos:
            self.facts |= {"checkpoint": identify_together(infos), "backbone": infos[0].backbone}
        if peaks := [info.record.demonstrated_peak_n for info in infos if info.record]:
            self.facts["demonstrated_peak_n"] = f"{max(peaks):.1f}"
        self._sensors = Sensors(profile, live=True)
        self._status: GuardStatus | None = None
        # The last episode whose start this node saw.
        self._joined = ""
        self._adapter: Adapter | None = None
        self._rate_monitor = RateMonitor(profile.state_rate)
        self._commands = self.loop.publisher(COMMAND)
        self._requests = self.loop.publisher(REQUEST)
        self._corrections = self.loop.publisher(CORRECTION)
        streams = [self._sensors.configuration, self._sensors.load]
        self.subscribe_required(state_handlers(self._sensors, profile, streams) | {STATUS: self._on_status})
        self.loop.subscribe(CHUNK, self._on_chunk)
        self._max_wait_s = MAX_WAIT_PERIODS / profile.state_rate
        topics = RobotTopics(profile)
        self.loop.set_priority_topics([topics.configuration, topics.load])

    def step(self, now: Now) -> float:
        status = self._status
        time = self._sensors.complete_until
        if status is None or status.state != State.FOLLOWING or status.method == TELEOP:
            self._adapter = None
        elif time >= status.start and self._rate_monitor.tick(time):
            self._tick(status, time)
            self.answered = True
        self.controlling = self._adapter is not None
        return self._max_wait_s if self.controlling else IDLE_WAIT_S

    def publish_heartbeat(self, now: Now) -> None:
        self.facts |= self._rate_monitor.summary()
        if self._adapter:
            self.facts["idle_steps"] = str(self._adapter.schedule.idle_steps)
        super().publish_heartbeat(now)

    def _on_status(self, raw: bytes, _: int) -> None:
        previous = self._status
        self._status = messages.read_status(raw)
        # Join only an episode whose start we saw, since a restart must not resume a motion.
        if previous and previous.episode != self._status.episode:
            self._joined = self._status.episode
            self._adapter = None
            self._rate_monitor = RateMonitor(self.profile.state_rate)
            self.facts.pop("dropped", None)

    def _on_chunk(self, raw: bytes) -> None:
        if self._adapter and (dropped := self._adapter.receive(messages.read_chunk(raw))):
            self.facts["dropped"] = dropped
            self.log.warning(f"Dropped: {dropped}")

    def _tick(self, status: GuardStatus, time: int) -> None:
        frame = self.profile.base_frame
        if not self._adapter:
            if fault := self._refusal(status):
                refusal = Command(time, status.episode, self._sensors.configuration.at(time), 0.0, fault)
                self._commands.publish(messages.write_command(refusal, frame))
                return
            self._adapter = Adapter(self.profile, self._sensors, status, self._correctors[status.method])
        self._commands.publish(messages.write_command(self._adapter.command(time), frame))
        request, correction = self._adapter.advance()
        if request:
            self._requests.publish(messages.write_request(request))
        if correction:
            self._corrections.publish(messages.write_correction(correction, frame))

    def _refusal(self, status: GuardStatus) -> str:
        """Return why this node cannot run the episode, or nothing if it can."""
        if status.episode != self._joined:
            return "the adapter restarted in mid-episode; start a new episode"
        if status.method not in self._correctors:
            return f"the adapter has no method {status.method!r}; choose from {', '.join(self._correctors)}"
        return ""
