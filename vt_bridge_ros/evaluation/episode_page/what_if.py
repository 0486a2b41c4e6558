"""What a corrector would have added in a recorded episode. The loop is open: the arm does not answer it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.policy.adapter import Correction
from vt_bridge_ros.core.policy.chunk import Chunk
from vt_bridge_ros.core.policy.corrector import Corrector, SensorSample
from vt_bridge_ros.core.units import LONGEST_TICK_S, seconds
from vt_bridge_ros.data.episodes import Episode


class Step(NamedTuple):
    """It begins at `stamp`, and leads to `nominal`: that `row` of the `plan`, with what is left of a seam."""

    stamp: int
    plan: Array
    row: int
    nominal: Array


def recorded_steps(chunks: Sequence[Chunk], corrections: Sequence[Correction], profile: Profile) -> list[Step]:
    used = {each.chunk for each in corrections}
    plans = {chunk.stamp: chunk.rows(profile)[:, :-1] for chunk in chunks if chunk.stamp in used}
    return [
        Step(each.stamp, plans[each.chunk], each.index, each.nominal) for each in corrections if each.chunk in plans
    ]


def ideal_steps(episode: Episode, profile: Profile) -> Iterator[Step]:
    """For an episode with no chunks: those of a backbone that foresees the executed poses."""
    horizon, step, times = profile.policy.horizon, profile.policy.step, episode.frame_times(profile)
    for first in range(0, len(times), stride := max(2 * horizon // 3, 1)):
        plan = episode.sensors.configuration.at(times[first] + step * np.arange(1, horizon + 1))
        for index, time in enumerate(times[first : first + stride].tolist()):
            yield Step(time, plan, index, plan[index])


def offsets(corrector: Corrector, episode: Episode, steps: Sequence[Step], profile: Profile) -> Array:
    """A row for each step, as a Correction's `predicted` has it."""
    sensors, space = episode.sensors, episode.sensors.space
    pace = profile.limits.reduced if episode.labels.reduced else 1.0
    step, bias = round(profile.policy.step / pace), sensors.load_bias(episode.tared, episode.bias)
    rows, refined, plan, last = [], np.zeros(len(space.rates)), None, steps[0].stamp
    corrector.begin_episode()
    for before, (stamp, new_plan, index, nominal) in zip([steps[0], *steps], steps, strict=False):
        if new_plan is not plan:
            corrector.begin_chunk(plan := new_plan)
        window = sensors.load_window(stamp, corrector.window_length, step, start=episode.start, bias=bias)
        rows.append(corrector.correct(window, index) + refined)
        motion, stamps = space.difference(nominal, before.nominal), sensors.load.stamps
        # As in the adapter, a step has the first sample past its end.
        for time in stamps[slice(*stamps.searchsorted([stamp, stamp + step]) + 1)].tolist():
            planned = space.displace(before.nominal, motion * (time - stamp) / step)
            duration, last = pace * min(seconds(time - last), LONGEST_TICK_S), time
            found = corrector.refine(
                SensorSample(duration, sensors.load_at(time, bias), sensors.configuration.at(time), planned)
            )
            refined = 0 * refined if found is None else found
    return np.array(rows)
