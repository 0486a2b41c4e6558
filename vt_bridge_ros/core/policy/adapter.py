"""The adapter's control step, which executes chunks with a corrector's offsets added. It depends only on its inputs."""

from dataclasses import dataclass

import numpy as np

from vt_bridge_ros.core.arrays import Configuration, Load, Offset
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.guard import limits
from vt_bridge_ros.core.messages import Command, GuardStatus
from vt_bridge_ros.core.policy.checked_corrector import CheckedCorrector, CorrectorError
from vt_bridge_ros.core.policy.chunk import Chunk, ChunkRequest
from vt_bridge_ros.core.policy.corrector import Corrector
from vt_bridge_ros.core.policy.schedule import Schedule
from vt_bridge_ros.core.policy.seam import ChunkBlender
from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.core.units import MAX_TICK_S, nanoseconds, seconds


@dataclass(frozen=True)
class Correction:
    """What the adapter did in one step: the fields of msg/Correction.msg."""

    stamp: int
    episode: str
    # The chunk's stamp, and the row of it that this step leads to.
    chunk: int
    index: int
    # That row, and the offset that was added to it, each with what is left of the last seam.
    nominal: Configuration
    residual: Offset
    # The corrector's own answer, which is not applied in a shadow episode, and the loads that it saw.
    predicted: Offset
    window: Load


@dataclass(frozen=True)
class Tick:
    """All that the adapter sends for one sensor sample."""

    command: Command
    request: ChunkRequest | None = None
    correction: Correction | None = None


class Adapter:
    """Executes one episode. A new episode gets a new adapter, so no chunk or history can carry over.

    Time is cut into steps of the policy's rate from the episode's start. At the start of a step, the chunk's next row
    plus its residual gives the goal for the step's end, and the ticks in between interpolate. When no row is left,
    the last one is held and still corrected. A reduced episode stretches the steps, those of the force window too.

    After a fault every command carries its reason, which trips the guard.
    """

    def __init__(self, profile: Profile, sensors: Sensors, episode: GuardStatus, corrector: Corrector | None) -> None:
        self.episode = episode
        self._profile = profile
        self._sensors = sensors
        self._space = sensors.space
        self._dof = len(self._space.rates)
        self._pace = episode.speed_fraction(profile)
        self._step_ns = round(profile.policy.step / self._pace)
        # The first sample past a step's end goes on with that step's motion, so that it need not wait for the next.
        self._max_step_fraction = 1 + nanoseconds(1 / profile.state_rate) / self._step_ns
        self._bias = sensors.load_bias(episode.start, episode.bias)
        self._now = episode.start

        # The present step begins at this time and configuration, and moves by this offset.
        self._step_start = episode.start - self._step_ns
        self._step_origin = sensors.configuration.at(episode.start)
        self._step_motion: Offset = np.zeros(self._dof)
        self._gripper = sensors.gripper_width(episode.start)
        self._refinement: Offset | None = None
        self.schedule = Schedule(profile, episode, self._step_ns)
        self._seam = ChunkBlender(self._space, self._step_origin, profile.policy.blend)
        self._fault = ""

        self._corrector = CheckedCorrector(corrector, self._dof) if corrector else None
        try:
            if self._corrector:
                self._corrector.begin_episode()
        except CorrectorError as error:
            self._fault = str(error)

    def receive(self, chunk: Chunk) -> str:
        """Take the answer to the open request. If it comes too late to be used, return the reason.

        An answer to an earlier request is ignored, and a malformed one is a fault.
        """
        if chunk.episode != self.episode.episode:
            if self.schedule.stamp and chunk.stamp >= self.episode.start:
                self._fault = "a chunk from another episode arrived; stop any second adapter or backbone"
        elif self.schedule.awaits(chunk) and not self._fault:
            try:
                rows = chunk.rows(self._profile)
                self._fault = self._check_jump(rows[0, :-1])
                return self.schedule.take(rows, self._now)
            except UserError as error:
                self._fault = str(error)
        return ""

    def step(self, now: int) -> Tick:
        """Do `command` and `advance` in one call."""
        return Tick(self.command(now), *self.advance())

    def command(self, now: int) -> Command:
        """Return the command for `now`, a time up to which the sensors are complete. Send it, then call `advance`."""
        duration = min(seconds(now - self._now), MAX_TICK_S)
        self._now = now
        self._fault = self._fault or self.schedule.overdue(now)
        fraction = (now - self._step_start) / self._step_ns
        if fraction >= self._max_step_fraction:
            fraction = 1
        target = self._space.displace(self._step_origin, self._step_motion * fraction)
        if self._corrector and self.schedule.stamp and not self._fault:
            self._refine(self._corrector, duration, target)
        if self._refinement is not None and not self.episode.shadow:
            target = self._space.displace(target, self._refinement)
        return Command(now, self.episode.episode, target, self._gripper, self._fault)

    def advance(self) -> tuple[ChunkRequest | None, Correction | None]:
        """Begin the next step, if it is time. Return the request for a chunk, if one is due, and the step's record."""
        now = self._now
        if self._fault or now < self._step_start + self._step_ns:
            return None, None
        # After a stall the plan goes on where it stopped, since skipping rows would make the target jump.
        self._step_start = now - (now - self._step_start) % self._step_ns
        try:
            self._change_chunk()
            request = self.schedule.request_if_due(self._step_start)
            correction = self._begin_step() if self.schedule.stamp and not self._fault else None
        except CorrectorError as error:
            self._fault = str(error)
            return None, None
        return request, correction

    def _refine(self, corrector: CheckedCorrector, duration: float, planned: Configuration) -> None:
        load = self._sensors.load_at(self._now, self._bias)
        measured = self._sensors.configuration.at(self._now)
        try:
            self._refinement = corrector.refine(duration * self._pace, load, measured, planned)
        except CorrectorError as error:
            self._fault = str(error)

    def _check_jump(self, configuration: Configuration) -> str:
        """Return a fault if a chunk starts far from the arm. The guard cannot see that, since a seam smooths it."""
        measured = self._sensors.configuration.at(self._now)
        return limits.command_problem(
            self._space, configuration, measured, self._profile.limits, self._profile.base_frame
        )

    def _change_chunk(self) -> None:
        """Let the waiting chunk take over, if its time has come."""
        schedule = self.schedule
        old_rows = schedule.remaining
        if schedule.switch_if_due():
            self._fault = self._check_jump(schedule.remaining[0])
            self._seam.begin_blend(old_rows, schedule.remaining)
            if self._corrector:
                self._corrector.begin_chunk(schedule.rows[:, :-1])

    def _begin_step(self) -> Correction:
        """Aim at the chunk's next row plus its residual."""
        episode, space = self.episode, self._space
        index = self.schedule.advance()
        row = self.schedule.rows[index]
        no_offset: Offset = np.zeros(self._dof)
        window: Load = np.empty((0, self._dof))
        predicted = no_offset
        if self._corrector:
            window = self._sensors.load_window(
                self._step_start, self._corrector.window_length, self._step_ns, start=episode.start, bias=self._bias
            )
            predicted = self._corrector.correct(window, index)
        nominal, residual = self._seam.blend(row[:-1], no_offset if episode.shadow else predicted)

        self._step_origin = space.displace(self._step_origin, self._step_motion)
        self._step_motion = space.difference(space.displace(nominal, residual), self._step_origin)
        self._gripper = float(row[-1])

        refinement = no_offset if self._refinement is None else self._refinement
        return Correction(
            stamp=self._step_start,
            episode=episode.episode,
            chunk=self.schedule.stamp,
            index=index,
            nominal=nominal,
            residual=residual if episode.shadow else residual + refinement,
            predicted=predicted + refinement,
            window=window,
        )
