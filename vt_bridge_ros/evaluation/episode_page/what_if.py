"""What a corrector would have added in a recorded episode. The loop is open: the arm does not answer it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Configuration, Offset
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.policy.adapter import Correction
from vt_bridge_ros.core.policy.checked_corrector import CheckedCorrector
from vt_bridge_ros.core.policy.chunk import Chunk
from vt_bridge_ros.core.policy.corrector import Corrector
from vt_bridge_ros.core.units import MAX_TICK_S, seconds
from vt_bridge_ros.data.episodes import Episode


class Step(NamedTuple):
    """A step of the policy. It begins at `stamp`, and leads to `nominal`: that `row` of the `plan`, after its seam."""

    stamp: int
    plan: Configuration
    row: int
    nominal: Configuration


def recorded_steps(chunks: Sequence[Chunk], corrections: Sequence[Correction], profile: Profile) -> list[Step]:
    """Return the steps of a rollout, from the adapter's and the backbone's recorded messages."""
    used = {step.chunk for step in corrections}
    plans = {chunk.stamp: chunk.rows(profile)[:, :-1] for chunk in chunks if chunk.stamp in used}
    return [
        Step(step.stamp, plans[step.chunk], step.index, step.nominal) for step in corrections if step.chunk in plans
    ]


def ideal_steps(episode: Episode, profile: Profile) -> Iterator[Step]:
    """Yield steps for an episode that has no chunks, as if a backbone had foreseen its executed poses."""
    policy = profile.policy
    times = episode.frame_times(profile)
    rows_per_chunk = max(2 * policy.horizon // 3, 1)
    for first in range(0, len(times), rows_per_chunk):
        plan = episode.sensors.configuration.at(times[first] + policy.step * np.arange(1, policy.horizon + 1))
        for row, time in enumerate(times[first : first + rows_per_chunk].tolist()):
            yield Step(time, plan, row, plan[row])


def offsets(corrector: Corrector, episode: Episode, steps: Sequence[Step], profile: Profile) -> Offset:
    """Return the corrector's whole offset at each step, as the `predicted` of a `Correction` has it."""
    sensors = episode.sensors
    space = sensors.space
    pace = profile.limits.reduced if episode.labels.reduced else 1.0
    step_ns = round(profile.policy.step / pace)
    bias = sensors.load_bias(episode.tare_end, episode.bias)
    checked = CheckedCorrector(corrector, len(space.rates))
    checked.begin_episode()

    rows = []
    refinement: Offset | None = None
    plan = None
    last_time = steps[0].stamp
    for before, step in zip([steps[0], *steps], steps, strict=False):
        if step.plan is not plan:
            plan = step.plan
            checked.begin_chunk(plan)
        window = sensors.load_window(step.stamp, checked.window_length, step_ns, start=episode.start, bias=bias)
        residual = checked.correct(window, step.row)
        rows.append(residual if refinement is None else residual + refinement)

        motion = space.difference(step.nominal, before.nominal)
        # As in the adapter, a step has the first sample past its end.
        first, end = sensors.load.stamps.searchsorted([step.stamp, step.stamp + step_ns]) + 1
        for time in sensors.load.stamps[first:end].tolist():
            planned = space.displace(before.nominal, motion * (time - step.stamp) / step_ns)
            duration = pace * min(seconds(time - last_time), MAX_TICK_S)
            last_time = time
            refinement = checked.refine(duration, sensors.load_at(time, bias), sensors.configuration.at(time), planned)
    return np.array(rows)
