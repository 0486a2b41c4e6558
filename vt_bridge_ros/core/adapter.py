"""The adapter's control step: the paper's interleaved schedule, as a function of time and inputs."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from vt_bridge_ros.core.chunk import Chunk, ChunkRequest
from vt_bridge_ros.core.commands import Command, GuardStatus
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.core.sensors import Sensors
from vt_bridge_ros.core.units import Array, nanoseconds


class Corrector(Protocol):
    method: str
    window_length: int
    window_step: int

    def begin_chunk(self, plan: Array) -> None:
        """Take the configurations of a new chunk."""

    def correct(self, window: Array, index: int) -> Array:
        """The offset to add to row `index` of that chunk, given the force window."""


@dataclass(frozen=True)
class Correction:
    """The fields of msg/Correction.msg."""

    stamp: int
    episode: str
    chunk: int
    index: int
    nominal: Array
    residual: Array
    window: Array


@dataclass(frozen=True)
class Tick:
    command: Command
    request: ChunkRequest | None = None
    correction: Correction | None = None


class Adapter:
    """Executes one episode. A new episode gets a new adapter, so no chunk or history can carry over.

    Time is cut into steps of the policy's rate from the episode's start. At each boundary the next
    action and its residual give the pose to reach by the following one (equation 5), and ticks in
    between interpolate. When the chunk is used up, its last action is held and still corrected while
    the backbone computes the next. A reduced episode stretches the steps, those of the force window too.
    """

    def __init__(self, profile: Profile, sensors: Sensors, episode: GuardStatus, corrector: Corrector | None) -> None:
        self.episode = episode
        self._profile = profile
        self._sensors = sensors
        self._corrector = corrector
        self._space, self._pace = sensors.space, episode.pace(profile)
        self._step = round(profile.policy.step / self._pace)
        self._bias = sensors.load_bias(episode.start, episode.bias)
        self._boundary = episode.start - self._step
        self._origin = sensors.configuration.at(episode.start)
        self._motion = np.zeros(len(self._space.rates))
        self._gripper = sensors.gripper_width(episode.start)
        self._rows = np.empty((0, 8))
        self._chunk_stamp = 0
        self._next_row = 0
        self._awaited: int | None = None
        self._fault = ""

    def receive(self, chunk: Chunk) -> None:
        """Accept the answer to the open request. One that comes late, even from an earlier episode, is ignored."""
        if chunk.episode != self.episode.episode:
            if self._chunk_stamp and chunk.stamp >= self.episode.start:
                self._fault = "a chunk from another episode arrived; stop any second adapter or backbone"
            return
        if self._awaited is None or chunk.stamp < self._awaited:
            return
        try:
            self._rows = chunk.rows(self._profile)
        except UserError as error:
            self._fault = str(error)
            return
        self._chunk_stamp, self._next_row, self._awaited = chunk.stamp, 0, None
        if self._corrector:
            self._corrector.begin_chunk(self._rows[:, :-1])

    def step(self, now: int) -> Tick:
        """The command for `now`, a time up to which the sensors are complete."""
        policy = self._profile.policy
        request = correction = None
        if self._awaited is not None and now - self._awaited > nanoseconds(policy.timeout):
            self._fault = self._fault or f"no chunk for {policy.timeout} s; check the backbone, or raise policy.timeout"
        if not self._fault and now >= self._boundary + self._step:
            # After a stall the plan goes on where it stopped; skipping rows would make the target leap.
            self._boundary = now - (now - self._boundary) % self._step
            request = self._request_if_used_up()
            correction = self._begin_step()
        target = self._space.displace(self._origin, self._motion * min((now - self._boundary) / self._step, 1))
        return Tick(Command(now, self.episode.episode, target, self._gripper, self._fault), request, correction)

    def _request_if_used_up(self) -> ChunkRequest | None:
        if self._next_row < len(self._rows) or self._awaited is not None:
            return None
        self._awaited = self._boundary
        return ChunkRequest(self._boundary, self.episode.episode, self.episode.instruction, not self._chunk_stamp)

    def _begin_step(self) -> Correction | None:
        if not len(self._rows):
            return None
        index = min(self._next_row, len(self._rows) - 1)
        self._next_row = index + 1
        nominal, self._gripper = self._rows[index, :-1], float(self._rows[index, -1])
        window, residual = np.empty((0, len(self._motion))), np.zeros_like(self._motion)
        if corrector := self._corrector:
            window = self._sensors.load_window(
                self._boundary,
                corrector.window_length,
                round(corrector.window_step / self._pace),
                start=self.episode.start,
                bias=self._bias,
            )
            residual = corrector.correct(window, index)
        if not np.isfinite(residual).all():
            self._fault = "the correction is not finite; check the wrench and the corrector's checkpoint"
            return None
        self._origin = self._space.displace(self._origin, self._motion)
        goal = nominal if self.episode.shadow else self._space.displace(nominal, residual)
        self._motion = self._space.difference(goal, self._origin)
        return Correction(self._boundary, self.episode.episode, self._chunk_stamp, index, nominal, residual, window)
