"""A driver, a controller and a backbone in one loop, which times the answer to each wrench."""

import gc
import sys
import time
from typing import Any, NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array, Stamps, zeros
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.policy.chunk import Chunk, ChunkRequest
from vt_bridge_ros.core.robot.spaces import kinematics_of, space_of
from vt_bridge_ros.core.units import SECOND, nanoseconds
from vt_bridge_ros.nodes.runtime.loop import Loop
from vt_bridge_ros.wire import drivers, messages, samples
from vt_bridge_ros.wire.topics import CHUNK, REQUEST, RobotTopics, Topic

# How long after its request a chunk is sent.
INFERENCE_NS = nanoseconds(0.16)
# How long the answer to the last wrench may take.
TIMEOUT_S = 0.2
PROGRESS_S = 30
PRESSING_N = 10.0
ALONG_TOOL = np.eye(6)[2]


class Trips(NamedTuple):
    """The round trips from wrench to target."""

    # For each wrench, the nanoseconds until its answer, or a later wrench's, came.
    taken: Stamps
    # For each wrench, how many nanoseconds late the probe sent it.
    lateness: Stamps
    # The numbers of the wrenches that were sent just after a chunk.
    chunks: list[int]


class Probe:
    """Publishes the state of an arm that stands at home, and plans that circle there by a millimetre."""

    def __init__(self, profile: Profile, answers: list[Topic]) -> None:
        self._profile = profile
        self._space = space_of(profile)
        topics = RobotTopics(profile)
        self.loop = loop = Loop("probe")
        self._home = profile.home.pose
        self._noise = np.random.default_rng(0).normal(0, 0.05, (997, 7))
        self._angles = zeros(0)
        if profile.kinematics:
            kinematics = kinematics_of(profile)
            self._angles = kinematics.inverse_kinematics(self._home, np.array(kinematics.arm.ready))
        self._pose, self._joints, self._wrench = map(loop.publisher, (topics.pose, topics.joints, topics.wrench))
        self._torques = loop.publisher(topics.joint_torques) if topics.joint_torques else None
        self._chunks = loop.publisher(CHUNK)
        self._request: ChunkRequest | None = None
        self._stamps = self._arrivals = np.empty(0, np.int64)
        self._sent = self._answered = 0
        for topic in answers:
            loop.subscribe(topic, self._on_answer)
        loop.subscribe(REQUEST, lambda raw: setattr(self, "_request", messages.read_request(raw)))
        loop.set_priority_topics([*answers, REQUEST])

    def idle(self) -> None:
        """Publish one sample of a free tool."""
        self._send(self._state(time.time_ns(), 0.0))
        self.loop.spin_once(0)

    def answers(self) -> bool:
        """Whether any node answers a wrench yet."""
        return bool((self.run(0.05, pressing=False).taken < nanoseconds(0.05)).any())

    def run(self, duration: float, name: str = "", *, pressing: bool = True) -> Trips:
        """Publish at the profile's rate for `duration` seconds, and time the answers. With a `name`, show progress."""
        count = round(duration * self._profile.state_rate)
        period = SECOND // self._profile.state_rate
        self._stamps, self._arrivals, published = np.zeros((3, count), np.int64)
        self._sent = self._answered = 0
        chunks = []
        due = time.monotonic_ns() + period * np.arange(1, count + 1)
        gc.disable()
        for tick in range(count):
            if name and not tick % (PROGRESS_S * self._profile.state_rate):
                print(f"{name}: {tick // self._profile.state_rate} of {duration:g} s", file=sys.stderr)
            while (left := due[tick] - time.monotonic_ns()) > 0:
                self.loop.spin_priority_topics(left / SECOND)
            stamp = self._stamps[tick] = time.time_ns()
            state = self._state(stamp, PRESSING_N if pressing else 0.0)
            # A chunk comes at the worst moment: just before a sample.
            if self._request and stamp - self._request.stamp > INFERENCE_NS:
                self._chunks.publish(messages.write_chunk(Chunk.answering(self._request, self._profile, self._plan())))
                self._request = None
                chunks.append(tick)
            published[tick] = self._send(state)
            self._sent = tick + 1
        end = time.monotonic() + (TIMEOUT_S if pressing else 0.0)
        while self._answered < count and time.monotonic() < end:
            self.loop.spin_once(0.001)
        gc.enable()
        self._arrivals[self._answered :] = time.monotonic_ns() + nanoseconds(TIMEOUT_S)
        self._sent = 0
        return Trips(self._arrivals - published, published - due, chunks)

    def _state(self, stamp: int, force: float) -> list[tuple[Any, bytes]]:
        """Return one sample's messages with their publishers. The load comes last."""
        profile = self._profile
        noise = self._noise[stamp % len(self._noise)]
        names = profile.joint_names
        angles = self._angles
        state = [
            (self._joints, drivers.write_joints(stamp, names, angles, 0 * angles, 0 * angles)),
            (self._pose, drivers.write_pose(stamp, profile.base_frame, self._home)),
            (self._wrench, drivers.write_wrench(stamp, profile.wrench.frame, noise[:6] + force * ALONG_TOOL)),
        ]
        if self._torques:
            state.append((self._torques, drivers.write_joints(stamp, names, effort=noise[: len(names)])))
        return state

    def _send(self, state: list[tuple[Any, bytes]]) -> int:
        """Publish the messages, and return the time just before the last one went."""
        for publisher, raw in state:
            now = time.monotonic_ns()
            publisher.publish(raw)
        return now

    def _plan(self) -> Array:
        horizon = self._profile.policy.horizon
        offsets = np.eye(len(self._space.rates))[:2]
        turns = np.linspace(0, 2 * np.pi, horizon)
        circle = 0.001 * np.column_stack([np.sin(turns), np.cos(turns)]) @ offsets
        home = self._angles if self._torques else self._home
        return np.column_stack([self._space.displace(home, circle), np.zeros(horizon)])

    def _on_answer(self, raw: bytes) -> None:
        """Count a target as the answer to the wrench with its stamp, and to all earlier ones.

        A target with any other stamp is one that the guard sent by itself, because no command had come.
        """
        now = time.monotonic_ns()
        stamp = samples.read_stamp(raw)
        waiting = self._stamps[self._answered : self._sent]
        count = int(waiting.searchsorted(stamp, "right"))
        if count and stamp == waiting[count - 1]:
            self._arrivals[self._answered : self._answered + count] = now
            self._answered += count
