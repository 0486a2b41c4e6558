"""One episode as curves over time, and the demonstrations' band to hold them against."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vt_bridge_ros.core.arrays import Array, Stamps
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.messages import TELEOP
from vt_bridge_ros.core.policy.corrector import Corrector
from vt_bridge_ros.core.robot.stamps import crosses
from vt_bridge_ros.core.robot.streams import Stream
from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.data.bags.folders import replay
from vt_bridge_ros.data.episodes import Episode
from vt_bridge_ros.data.quality.fitness import TOUCHED
from vt_bridge_ros.evaluation.episode_page import what_if
from vt_bridge_ros.wire import drivers, messages
from vt_bridge_ros.wire.topics import CHUNK, COMMAND, CORRECTION, RobotTopics

PERCENTILES = (5, 95)


class Band(NamedTuple):
    """Of wrenches, over the seconds since the first touch."""

    time: Array
    low: Array
    high: Array
    episodes: int


@dataclass(frozen=True)
class Curves:
    """`time` is in seconds from the start. Every other row is the tool's, in metres or newtons, and NaN in a gap.

    `clipping` is how far the guard's target stayed from the requested one. It is None if the bag holds no requests.
    """

    time: Array
    positions: dict[str, Array]
    corrections: dict[str, Array]
    wrench: Array
    contact: NDArray[np.bool_]
    unknown: NDArray[np.bool_]
    clipping: Array | None
    touched: float | None
    planned: bool


def trace(episode: Episode, profile: Profile, correctors: dict[str, Corrector]) -> Curves:
    sensors, space, step = episode.sensors, episode.sensors.space, profile.policy.step
    times = np.arange(episode.start, episode.end, step)
    unknown = crosses(episode.unfelt, times - step, times)
    requested, steps, applied = _requests(episode, profile)

    def positions(configurations: Iterable[Array]) -> Array:
        return np.array([space.pose(each)[:3] for each in configurations])

    def moved(steps: Sequence[what_if.Step], offsets: Array) -> Array:
        """How far these offsets move the tool, at each time. A step reaches its goal at its end."""
        nominal = np.array([each.nominal for each in steps])
        return _held(steps, positions(space.displace(nominal, offsets)) - positions(nominal), times - step)

    found, corrections = {"measured": sensors.pose.at(times)[:, :3].copy()}, {}
    found["measured"][crosses(episode.gaps, times - 1, times)] = np.nan
    if len(episode.desired):
        found["sent to the controller"] = positions(episode.desired.at(times))
    if steps:
        found["nominal"] = _held(steps, positions(each.nominal for each in steps), times - step)
        corrections[f"{episode.labels.method}, as recorded"] = moved(steps, applied)
    elif len(episode.desired):
        corrections["desired minus measured"] = found["sent to the controller"] - found["measured"]
    clipping = None
    if len(requested) and len(episode.desired):
        found["the operator's" if episode.labels.method in ("", TELEOP) else "corrected"] = positions(
            requested.at(times)
        )
        # A target carries the stamp of its request, or a later one.
        asked = requested.stamps[np.maximum(requested.stamps.searchsorted(times, "right") - 1, 0)]
        sent = episode.desired.values[np.minimum(episode.desired.stamps.searchsorted(asked), len(episode.desired) - 1)]
        clipping = np.linalg.norm(positions(requested.at(asked)) - positions(sent), axis=1)
    for name, corrector in correctors.items():
        plan = steps or list(what_if.ideal_steps(episode, profile))
        corrections[name] = moved(plan, what_if.offsets(corrector, episode, plan, profile))
    wrench = np.where(unknown[:, None], np.nan, episode.wrenches(times, step))
    contact = episode.forces(times, step) > profile.wrench.contact_force
    time, first = (times - episode.start) / SECOND, _first_touch(wrench, profile)
    touched = None if first is None else float(time[first])
    return Curves(time, found, corrections, wrench, contact, unknown, clipping, touched, bool(steps))


def band(episodes: Iterable[Episode], profile: Profile) -> Band | None:
    """Where at least half of those that touch have a sample."""
    step, curves = profile.policy.step, []
    for episode in episodes:
        times = episode.frame_times(profile)
        wrench = np.where(crosses(episode.unfelt, times - step, times)[:, None], np.nan, episode.wrenches(times, step))
        if (first := _first_touch(wrench, profile)) is not None:
            curves.append((first, wrench.astype(np.float32)))
    if not curves:
        return None
    before, after = max(first for first, _ in curves), max(len(wrench) - first for first, wrench in curves)
    table = np.full((len(curves), before + after, 6), np.nan, np.float32)
    for row, (first, wrench) in zip(table, curves, strict=True):
        row[before - first :][: len(wrench)] = wrench
    known = 2 * np.isfinite(table[..., 0]).sum(0) >= len(curves)
    low, high = np.nanpercentile(table[:, known], PERCENTILES, axis=0)
    return Band((np.flatnonzero(known) - before) * step / SECOND, low, high, len(curves))


def _first_touch(wrench: Array, profile: Profile) -> int | None:
    firm = np.linalg.norm(wrench[:, :3], axis=1) > TOUCHED * profile.wrench.contact_force
    return int(firm.argmax()) if firm.any() else None


def _requests(episode: Episode, profile: Profile) -> tuple[Stream, list[what_if.Step], Array]:
    """What the guard was asked for, the adapter's steps, and the corrector's offset at each."""
    requested, chunks, corrections = Stream(len(episode.sensors.space.columns)), [], []
    handlers = {
        CHUNK: lambda raw, _: chunks.append(messages.read_chunk(raw)),
        CORRECTION: lambda raw, _: corrections.append(messages.read_correction(raw)),
    }

    def command(raw: bytes, _: int) -> None:
        requested.append((found := messages.read_command(raw)).stamp, found.target)

    def teleop(raw: bytes, received: int) -> None:
        requested.append(*drivers.read_target(raw, received, profile))

    operated = episode.labels.method in ("", TELEOP)
    replay(episode.path, {RobotTopics(profile).teleop: teleop} if operated else {**handlers, COMMAND: command})
    steps = what_if.recorded_steps(chunks, corrections, profile)
    predicted = {each.stamp: each.predicted for each in corrections}
    return requested, steps, np.array([predicted[each.stamp] for each in steps])


def _held(steps: Sequence[what_if.Step], rows: Array, times: Stamps) -> Array:
    index = np.searchsorted([each.stamp for each in steps], times, "right") - 1
    return np.where(index[:, None] < 0, np.nan, rows[index])
