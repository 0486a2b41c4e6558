"""The adapter's control step: a function of time and inputs."""

import math
from dataclasses import dataclass

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.guard import limits
from vt_bridge_ros.core.messages import Command, GuardStatus
from vt_bridge_ros.core.policy.chunk import Chunk, ChunkRequest
from vt_bridge_ros.core.policy.corrector import Corrector, SensorSample
from vt_bridge_ros.core.policy.schedule import Schedule
from vt_bridge_ros.core.policy.seam import Seam
from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.core.units import LONGEST_TICK_S, nanoseconds, seconds

NOT_FINITE = "the correction is not finite; check the wrench and the corrector's checkpoint"


@dataclass(frozen=True)
class Correction:
    """The fields of msg/Correction.msg."""

    stamp: int
    episode: str
    chunk: int
    index: int
    nominal: Array
    residual: Array
    predicted: Array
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
    between interpolate. When no action is left, the last one is held and still corrected.
    A reduced episode stretches the steps, those of the force window too.
    """

    def __init__(self, profile: Profile, sensors: Sensors, episode: GuardStatus, corrector: Corrector | None) -> None:
        self.episode = episode
        self._profile = profile
        self._sensors = sensors
        self._corrector = corrector
        self._space, self._pace = sensors.space, episode.pace(profile)
        self._step = round(profile.policy.step / self._pace)
        self._overlap = 1 + nanoseconds(1 / profile.state_rate) / self._step
        self._bias = sensors.load_bias(episode.start, episode.bias)
        self._boundary = episode.start - self._step
        self._origin = sensors.configuration.at(episode.start)
        self._motion = np.zeros(len(self._space.rates))
        self._gripper = sensors.gripper_width(episode.start)
        self.schedule = Schedule(profile, episode, self._step)
        self._seam = Seam(self._space, self._origin, profile.policy.blend)
        self._now = episode.start
        self._fault = ""
        self._refined: Array | None = None
        if corrector:
            corrector.begin_episode()

    def receive(self, chunk: Chunk) -> str:
        """Take the answer to the open request, or say why it is dropped. An earlier request's is ignored."""
        if chunk.episode != self.episode.episode:
            if self.schedule.stamp and chunk.stamp >= self.episode.start:
                self._fault = "a chunk from another episode arrived; stop any second adapter or backbone"
        elif self.schedule.awaits(chunk) and not self._fault:
            try:
                rows = chunk.rows(self._profile)
                self._fault = self._leap(rows[0, :-1])
                return self.schedule.take(rows, self._now)
            except UserError as error:
                self._fault = str(error)
        return ""

    def step(self, now: int) -> Tick:
        return Tick(self.command(now), *self.advance())

    def command(self, now: int) -> Command:
        """The command for `now`, a time up to which the sensors are complete. Send it, and then call `advance`."""
        duration = min(seconds(now - self._now), LONGEST_TICK_S)
        self._now, self._fault = now, self._fault or self.schedule.overdue(now)
        # The first sample past a boundary goes on with the old step, so that it need not wait for the new one.
        done = (now - self._boundary) / self._step
        target = self._space.displace(self._origin, self._motion * (done if done < self._overlap else 1))
        if self._corrector and self.schedule.stamp and not self._fault:
            self._refine(self._corrector, duration, target)
        if self._refined is not None and not self.episode.shadow:
            target = self._space.displace(target, self._refined)
        return Command(now, self.episode.episode, target, self._gripper, self._fault)

    def advance(self) -> tuple[ChunkRequest | None, Correction | None]:
        """Begin the next step, if it is time."""
        now = self._now
        if self._fault or now < self._boundary + self._step:
            return None, None
        # After a stall the plan goes on where it stopped; skipping rows would make the target leap.
        self._boundary = now - (now - self._boundary) % self._step
        self._change_chunk()
        request = self.schedule.ask(self._boundary)
        return request, self._begin_step() if self.schedule.stamp and not self._fault else None

    def _refine(self, corrector: Corrector, duration: float, planned: Array) -> None:
        load, measured = self._sensors.load_at(self._now, self._bias), self._sensors.configuration.at(self._now)
        refined = corrector.refine(SensorSample(duration * self._pace, load, measured, planned))
        if refined is None or math.isfinite(sum(refined.tolist())):
            self._refined = refined
        else:
            self._fault = NOT_FINITE

    def _leap(self, configuration: Array) -> str:
        """A seam would hide it from the guard."""
        measured, profile = self._sensors.configuration.at(self._now), self._profile
        return limits.implausible(self._space, configuration, measured, profile.limits, profile.base_frame)

    def _change_chunk(self) -> None:
        schedule, old = self.schedule, self.schedule.ahead
        if schedule.change_over():
            self._fault = self._leap(schedule.ahead[0])
            self._seam.cut(old, schedule.ahead)
            if self._corrector:
                self._corrector.begin_chunk(schedule.rows[:, :-1])

    def _begin_step(self) -> Correction | None:
        index, rows, episode = self.schedule.advance(), self.schedule.rows, self.episode
        window, predicted = np.empty((0, len(self._motion))), np.zeros_like(self._motion)
        if corrector := self._corrector:
            length, step = corrector.window_length, self._step
            window = self._sensors.load_window(self._boundary, length, step, start=episode.start, bias=self._bias)
            predicted = corrector.correct(window, index)
        if not np.isfinite(predicted).all():
            self._fault = NOT_FINITE
            return None
        nominal, residual = self._seam.join(rows[index, :-1], predicted * (not episode.shadow))
        self._origin, self._gripper = self._space.displace(self._origin, self._motion), float(rows[index, -1])
        self._motion = self._space.difference(self._space.displace(nominal, residual), self._origin)
        place = (self._boundary, episode.episode, self.schedule.stamp, index)
        refined = 0.0 if self._refined is None else self._refined
        return Correction(*place, nominal, residual + refined * (not episode.shadow), predicted + refined, window)
