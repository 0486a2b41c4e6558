"""Finding where a recording's streams are slow, silent, frozen, or on another clock.

A span is a row of two stamps, its start and its end, in nanoseconds.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array, Stamps
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.robot import stamps
from vt_bridge_ros.core.units import SECOND, nanoseconds, seconds
from vt_bridge_ros.data.loading import roles
from vt_bridge_ros.data.loading.signals import Signal
from vt_bridge_ros.data.quality.problems import NO_USE, Problem, counted

MIN_RATE_HZ = 4.5
MIN_CAMERA_RATE_HZ = 2.0
# A stream that has less than this fraction of the samples of its usual rate is reported as irregular.
MIN_SAMPLE_FRACTION = 0.95
# A stream whose clock differs from the pose's by more than this is reported.
CLOCK_OFFSET_WARNING_S = 0.025
# Beyond this difference the stream is unusable.
MAX_CLOCK_OFFSET_S = 0.1
# An image is old when it arrives, so a camera's clock may seem this much further behind.
MAX_IMAGE_AGE_S = 0.4
# A camera that is silent for longer has a gap.
MAX_CAMERA_GAP_NS = nanoseconds(0.25)
# A stream that repeats one value for this long may be frozen.
MIN_FROZEN_NS = nanoseconds(0.3)
# In metres or radians: more motion than a sensor or a camera can miss.
MOTION_THRESHOLD = 0.01
# A target that has moved no further than this after a silence has only paused. In metres or radians.
PAUSED_TARGET_TOLERANCE = MOTION_THRESHOLD / 5
# After standing still, a measured pose jumps if its next sample is this far away, in metres or radians...
MIN_JUMP = MOTION_THRESHOLD / 2
# ...and further than this speed explains, in metres or radians a second.
MIN_JUMP_SPEED = 0.5
# A target that moves by more than this should move the arm or change the force. In metres or radians.
TARGET_MOTION_THRESHOLD = 2 * MOTION_THRESHOLD


class Gaps(NamedTuple):
    """The spans that nothing is learnt from, of shape (N, 2), and the problem that explains them."""

    spans: Stamps
    problem: Problem


def clock_problems(signals: Mapping[str, Signal]) -> Iterator[Problem]:
    """Report the streams that are too slow, or whose clock is not the pose's."""
    pose = signals.get(roles.POSE)
    for signal in _periodic_signals(signals):
        period = stamps.period(signal.stamps)
        min_rate_hz = MIN_CAMERA_RATE_HZ if signal.is_camera else MIN_RATE_HZ
        if period > SECOND / min_rate_hz and signal.role != roles.DESIRED:
            yield Problem(f"{signal} comes at only {SECOND / period:.1f} Hz; record it faster", signal.needed_for)
        if not pose:
            continue
        offset_s = seconds(signal.clock_offset - pose.clock_offset)
        age_s = MAX_IMAGE_AGE_S if signal.is_camera else 0.0
        if not -CLOCK_OFFSET_WARNING_S - age_s <= offset_s <= CLOCK_OFFSET_WARNING_S:
            text = f"the clock of {signal} is {offset_s:+.3f} s off the pose's; synchronise them with chrony or PTP"
            yield Problem(text, signal.needed_for if abs(offset_s) > MAX_CLOCK_OFFSET_S else NO_USE)


def find_gaps(signals: Mapping[str, Signal], profile: Profile, bounds: tuple[int, int] | None) -> Iterator[Gaps]:
    """Find where each stream is silent or frozen, within the `bounds` of the motion if those are known.

    A stream that is merely irregular gets a problem with no spans.
    """
    for signal in _periodic_signals(signals):
        # Invalid wrenches are no silence. The episode keeps their stamps apart.
        times = np.union1d(signal.stamps, signal.invalid_stamps) if signal.role == roles.WRENCH else signal.stamps
        start, end = bounds or (int(times[0]), int(times[-1]))
        silent = _silent_spans(signal, times, start, end)
        if len(silent):
            yield _describe_gaps(silent, f"{signal} has a gap of", start)
        frozen = np.clip(_frozen_spans(signal, signals, profile), start, end)
        frozen = frozen[frozen[:, 1] > frozen[:, 0]]
        if len(frozen):
            yield _describe_gaps(frozen, f"{signal} is frozen for", start)
        if len(silent) or signal.role == roles.DESIRED:
            continue
        period = stamps.period(times)
        duration = times[-1] - times[0]
        if (len(times) + 1) * period < MIN_SAMPLE_FRACTION * duration:
            missing_fraction = 1 - len(times) * period / duration
            text = f"{signal} is irregular, with {missing_fraction:.0%} fewer samples than its usual rate gives"
            yield Gaps(_no_spans(), Problem(text))


def _periodic_signals(signals: Mapping[str, Signal]) -> list[Signal]:
    """Return the signals whose timing is checked, which are all but the gripper's."""
    return [signal for role, signal in signals.items() if role not in (roles.GRIPPER, roles.DESIRED_GRIPPER)]


def _no_spans() -> Stamps:
    return np.empty((0, 2), np.int64)


def _describe_gaps(spans: Stamps, opening: str, episode_start: int) -> Gaps:
    """Finish a sentence with the duration and time of the longest span, and the number of the others."""
    start, end = max(spans.tolist(), key=lambda span: span[1] - span[0])
    text = f"{opening} {seconds(end - start):.2f} s at {seconds(start - episode_start):.2f} s"
    if len(spans) > 1:
        text += f", and {counted(len(spans) - 1, 'shorter time')}"
    return Gaps(spans, Problem(f"{text}; nothing is learnt across that"))


def _silent_spans(signal: Signal, times: Stamps, start: int, end: int) -> Stamps:
    """Return the spans between `start` and `end` in which a signal's messages are missing."""
    silent = stamps.gaps(times, start, end, MAX_CAMERA_GAP_NS if signal.is_camera else stamps.GAP_THRESHOLD_NS)
    if signal.role != roles.DESIRED:
        return silent
    # Targets this slow are single waypoints, between which silence is normal.
    if stamps.period(signal.stamps) >= SECOND / MIN_RATE_HZ:
        return _no_spans()
    # A controller keeps its last target, so one that goes on from where it was has only paused.
    return silent[_distance_across(signal, silent) > PAUSED_TARGET_TOLERANCE]


def _frozen_spans(signal: Signal, signals: Mapping[str, Signal], profile: Profile) -> Stamps:
    """Return the spans in which a signal repeats itself bit for bit, although it evidently should change."""
    if signal.role == roles.DESIRED:
        return _no_spans()
    # The indices of the first and the last sample of each run of equal values.
    repeats = stamps.runs((signal.values[1:] == signal.values[:-1]).all(1))
    durations = signal.stamps[repeats[:, 1]] - signal.stamps[repeats[:, 0]]
    repeats = repeats[durations >= max(MIN_FROZEN_NS, stamps.GAP_PERIODS * stamps.period(signal.stamps))]
    if not len(repeats):
        return _no_spans()
    if signal.role in (roles.POSE, roles.JOINTS):
        return _frozen_arm_spans(signal, repeats, signals, profile)
    spans = signal.stamps[repeats]
    pose = signals.get(roles.POSE)
    return spans[_variation_within(pose, spans) > MOTION_THRESHOLD] if pose else spans


def _frozen_arm_spans(signal: Signal, repeats: Stamps, signals: Mapping[str, Signal], profile: Profile) -> Stamps:
    """Tell a frozen pose or joint stream from an arm that stands still, for each run of equal samples.

    An arm stands still against a hard surface too. But then the force changes with the target, and the arm does not
    jump afterward. Each span ends at the first sample that differs.
    """
    spans = signal.stamps[repeats]
    last_index = len(signal.stamps) - 1
    next_stamps = signal.stamps[np.minimum(repeats[:, 1] + 1, last_index)]
    next_steps = np.column_stack([spans[:, 1], next_stamps])
    jump_threshold = np.maximum(MIN_JUMP, MIN_JUMP_SPEED * (next_stamps - spans[:, 1]) / SECOND)
    frozen = _distance_across(signal, next_steps) > jump_threshold
    desired = signals.get(roles.DESIRED)
    wrench = signals.get(roles.WRENCH)
    if desired and wrench:
        target_moved = _variation_within(desired, spans) > TARGET_MOTION_THRESHOLD
        force_steady = _variation_within(wrench, spans) < profile.wrench.contact_force
        never_changes = repeats[:, 1] - repeats[:, 0] == last_index
        frozen |= target_moved & (force_steady | never_changes)
    return np.column_stack([spans[frozen, 0], next_stamps[frozen]])


def _distance_across(signal: Signal, spans: Stamps) -> Array:
    """Return how far a signal's first three numbers move from each span's start to its end."""
    ends = signal.values[np.maximum(signal.stamps.searchsorted(spans, "right") - 1, 0), :3]
    return np.asarray(np.linalg.norm(ends[:, 1] - ends[:, 0], axis=-1))


def _variation_within(signal: Signal, spans: Stamps) -> Array:
    """Return the largest peak-to-peak range among a signal's first three numbers, within each span."""
    parts = (signal.values[first:after, :3] for first, after in signal.stamps.searchsorted(spans))
    return np.array([np.ptp(part, axis=0).max() if len(part) else 0.0 for part in parts])
