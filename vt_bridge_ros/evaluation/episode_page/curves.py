"""The data that the episode page plots: one episode's curves, and the range of the demonstrations' wrenches."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vt_bridge_ros.core.arrays import Array, Configuration, Offset, Stamps, Vector3, Wrench
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.messages import TELEOP
from vt_bridge_ros.core.policy.corrector import Corrector
from vt_bridge_ros.core.robot.stamps import overlaps_any
from vt_bridge_ros.core.robot.streams import Stream
from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.data.bags.folders import dispatch_messages
from vt_bridge_ros.data.episodes import Episode
from vt_bridge_ros.data.quality.fitness import CERTAIN_CONTACT_FACTOR
from vt_bridge_ros.evaluation.episode_page import what_if
from vt_bridge_ros.wire import drivers, messages
from vt_bridge_ros.wire.topics import CHUNK, COMMAND, CORRECTION, RobotTopics

BAND_PERCENTILES = (5, 95)

# The keys of `Curves.positions`, which are also the labels in the plot's legend.
MEASURED = "measured"
SENT = "sent to the controller"
NOMINAL = "nominal"
CORRECTED = "corrected"
OPERATOR = "the operator's"


class WrenchBand(NamedTuple):
    """The `BAND_PERCENTILES` of the wrenches of several episodes, over the seconds since their first touch."""

    time: Array
    low: Wrench
    high: Wrench
    episodes: int


@dataclass(frozen=True)
class Curves:
    """One episode, sampled at the policy's rate. Vectors are in base axes, and NaN where nothing is known."""

    # Seconds from the episode's start.
    time: Array
    # The tool's position and its targets, m.
    positions: dict[str, Vector3]
    # How far each corrector moves the target, m, by its label in the legend.
    corrections: dict[str, Vector3]
    wrench: Wrench
    in_contact: NDArray[np.bool_]
    # Where the recording has a gap, or no valid wrench.
    in_gap: NDArray[np.bool_]
    # The distance from the requested target to the one that the guard sent, m. None if the bag holds no requests.
    clipping: Array | None
    first_touch_s: float | None
    # Whether the bag holds a backbone's plan.
    has_plan: bool


class _Requests(NamedTuple):
    """What teleoperation or the adapter asked of the guard. Teleoperation has no steps and no offsets."""

    targets: Stream
    steps: list[what_if.Step]
    # The corrector's offset at each step.
    offsets: Offset


def episode_curves(episode: Episode, profile: Profile, correctors: dict[str, Corrector]) -> Curves:
    """Compute an episode's curves, including what each of `correctors` would have added to its plan."""
    step_ns = profile.policy.step
    times = np.arange(episode.start, episode.end, step_ns)
    # A step reaches its goal at its end, so each time shows the goal of the step that began one step earlier.
    step_starts = times - step_ns
    requests = _read_requests(episode, profile)
    has_targets = len(episode.desired) > 0

    positions: dict[str, Vector3] = {MEASURED: episode.sensors.pose.at(times)[:, :3].copy()}
    positions[MEASURED][overlaps_any(episode.gaps, times - 1, times)] = np.nan
    if has_targets:
        positions[SENT] = _tool_positions(episode, episode.desired.at(times))

    corrections: dict[str, Vector3] = {}
    if requests.steps:
        nominal = _tool_positions(episode, [step.nominal for step in requests.steps])
        positions[NOMINAL] = _sample_steps(requests.steps, nominal, step_starts)
        recorded = _displacements(episode, requests.steps, requests.offsets, step_starts)
        corrections[f"{episode.labels.method}, as recorded"] = recorded
    elif has_targets:
        corrections["desired minus measured"] = positions[SENT] - positions[MEASURED]

    clipping = None
    if len(requests.targets) and has_targets:
        label = OPERATOR if _is_teleoperated(episode) else CORRECTED
        positions[label] = _tool_positions(episode, requests.targets.at(times))
        clipping = _clipping(episode, requests.targets, times)

    for name, corrector in correctors.items():
        steps = requests.steps or list(what_if.ideal_steps(episode, profile))
        offsets = what_if.offsets(corrector, episode, steps, profile)
        corrections[name] = _displacements(episode, steps, offsets, step_starts)

    wrench, in_gap = _wrenches_and_gaps(episode, times, step_ns)
    time = (times - episode.start) / SECOND
    first_touch = _first_touch(wrench, profile)
    return Curves(
        time=time,
        positions=positions,
        corrections=corrections,
        wrench=wrench,
        in_contact=episode.forces(times, step_ns) > profile.wrench.contact_force,
        in_gap=in_gap,
        clipping=clipping,
        first_touch_s=None if first_touch is None else float(time[first_touch]),
        has_plan=bool(requests.steps),
    )


def wrench_band(episodes: Iterable[Episode], profile: Profile) -> WrenchBand | None:
    """Return the band of the episodes that have contact, aligned at their first touch, or None if none has any.

    It covers the times at which at least half of those episodes have a sample.
    """
    step_ns = profile.policy.step
    curves = []
    for episode in episodes:
        wrench, _ = _wrenches_and_gaps(episode, episode.frame_times(profile), step_ns)
        first_touch = _first_touch(wrench, profile)
        if first_touch is not None:
            curves.append((first_touch, wrench.astype(np.float32)))
    if not curves:
        return None
    steps_before = max(first_touch for first_touch, _ in curves)
    steps_after = max(len(curve) - first_touch for first_touch, curve in curves)
    aligned = np.full((len(curves), steps_before + steps_after, 6), np.nan, np.float32)
    for row, (first_touch, curve) in zip(aligned, curves, strict=True):
        start = steps_before - first_touch
        row[start : start + len(curve)] = curve
    covered = 2 * np.isfinite(aligned[..., 0]).sum(0) >= len(curves)
    low, high = np.nanpercentile(aligned[:, covered], BAND_PERCENTILES, axis=0)
    time = (np.flatnonzero(covered) - steps_before) * step_ns / SECOND
    return WrenchBand(time, low, high, len(curves))


def _wrenches_and_gaps(episode: Episode, times: Stamps, step_ns: int) -> tuple[Wrench, NDArray[np.bool_]]:
    """Return the wrench in the step before each time, and whether that step touches a gap. If so, the wrench is NaN."""
    in_gap = overlaps_any(episode.wrench_gaps, times - step_ns, times)
    return np.where(in_gap[:, None], np.nan, episode.wrenches(times, step_ns)), in_gap


def _first_touch(wrench: Wrench, profile: Profile) -> int | None:
    """Return the index of the first wrench whose force is clearly a contact, and not only the arm's friction."""
    touching = np.linalg.norm(wrench[:, :3], axis=1) > CERTAIN_CONTACT_FACTOR * profile.wrench.contact_force
    return int(touching.argmax()) if touching.any() else None


def _is_teleoperated(episode: Episode) -> bool:
    # Another recorder's bag names no method.
    return episode.labels.method in ("", TELEOP)


def _read_requests(episode: Episode, profile: Profile) -> _Requests:
    targets = Stream(len(episode.sensors.space.columns))
    chunks = []
    corrections = []

    def on_teleop(raw: bytes, received: int) -> None:
        targets.append(*drivers.read_target(raw, received, profile))

    def on_command(raw: bytes, _: int) -> None:
        command = messages.read_command(raw)
        targets.append(command.stamp, command.target)

    def on_chunk(raw: bytes, _: int) -> None:
        chunks.append(messages.read_chunk(raw))

    def on_correction(raw: bytes, _: int) -> None:
        corrections.append(messages.read_correction(raw))

    if _is_teleoperated(episode):
        dispatch_messages(episode.path, {RobotTopics(profile).teleop: on_teleop})
    else:
        dispatch_messages(episode.path, {CHUNK: on_chunk, CORRECTION: on_correction, COMMAND: on_command})
    steps = what_if.recorded_steps(chunks, corrections, profile)
    offsets = {correction.stamp: correction.predicted for correction in corrections}
    return _Requests(targets, steps, np.array([offsets[step.stamp] for step in steps]))


def _clipping(episode: Episode, requested: Stream, times: Stamps) -> Array:
    """Return the distance, m, from the latest request at each time to the target that the guard sent for it."""
    sent = episode.desired
    latest_request = np.maximum(requested.stamps.searchsorted(times, "right") - 1, 0)
    request_stamps = requested.stamps[latest_request]
    # A target carries the stamp of its request, or a later one.
    answer = np.minimum(sent.stamps.searchsorted(request_stamps), len(sent) - 1)
    difference = _tool_positions(episode, requested.at(request_stamps)) - _tool_positions(episode, sent.values[answer])
    return np.asarray(np.linalg.norm(difference, axis=1))


def _displacements(episode: Episode, steps: Sequence[what_if.Step], offsets: Offset, times: Stamps) -> Vector3:
    """Return how far the offsets, one for each step, move the tool from its nominal position at each time."""
    nominal = np.array([step.nominal for step in steps])
    corrected = episode.sensors.space.displace(nominal, offsets)
    return _sample_steps(steps, _tool_positions(episode, corrected) - _tool_positions(episode, nominal), times)


def _tool_positions(episode: Episode, configurations: Iterable[Configuration]) -> Vector3:
    return np.array([episode.sensors.space.pose(configuration)[:3] for configuration in configurations])


def _sample_steps(steps: Sequence[what_if.Step], values: Vector3, times: Stamps) -> Vector3:
    """Return, for each time, the value of the latest step that has begun by then. It is NaN before the first step."""
    index = np.searchsorted([step.stamp for step in steps], times, "right") - 1
    return np.where(index[:, None] < 0, np.nan, values[index])
