"""Where a recording's streams are slow, silent, frozen, or on another clock."""

from collections.abc import Iterator, Mapping

import numpy as np

from vt_bridge_ros.core.arrays import Array, Stamps
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.robot import stamps
from vt_bridge_ros.core.units import SECOND, nanoseconds, seconds
from vt_bridge_ros.data.loading import signals as roles
from vt_bridge_ros.data.loading.capture import Pictures
from vt_bridge_ros.data.loading.signals import Signal
from vt_bridge_ros.data.quality.problems import Problem, counted

LEAST_HZ, LEAST_CAMERA_HZ = 4.5, 2.0
# Seconds by which a stream's clock may differ from the pose's: without a remark, and at all. An image arrives old.
OFFSET, MOST_OFFSET, IMAGE_AGE = 0.025, 0.1, 0.4
CAMERA_GAP, FROZEN = nanoseconds(0.25), nanoseconds(0.3)
# In metres or radians: more motion than a sensor or a camera can miss.
MOVED = 0.01
# The share of its usual rate that a stream may lose in short gaps, without a remark.
THIN = 0.95


def clock_problems(signals: Mapping[str, Signal]) -> Iterator[Problem]:
    pose = signals.get(roles.POSES)
    for signal in _timed(signals):
        camera, period = isinstance(signal.track, Pictures), stamps.period(signal.stamps)
        if period > SECOND / (LEAST_CAMERA_HZ if camera else LEAST_HZ) and signal.name != roles.DESIRED:
            yield Problem(f"{signal} comes at only {SECOND / period:.1f} Hz; record it faster", signal.needed)
        if pose and not -OFFSET - camera * IMAGE_AGE <= (offset := seconds(signal.lead - pose.lead)) <= OFFSET:
            text = f"the clock of {signal} is {offset:+.3f} s off the pose's; synchronise them with chrony or PTP"
            yield Problem(text, signal.needed) if abs(offset) > MOST_OFFSET else Problem(text)


def find_gaps(
    signals: Mapping[str, Signal], profile: Profile, bounds: tuple[int, int] | None
) -> Iterator[tuple[Stamps, Problem]]:
    """Within the motion's bounds, if there is one. Each problem comes with the spans that it costs."""
    for signal in _timed(signals):
        heard = np.union1d(signal.stamps, signal.invalid) if signal.name == roles.WRENCHES else signal.stamps
        start, end = bounds or (int(heard[0]), int(heard[-1]))
        silent = stamps.gaps(heard, start, end, CAMERA_GAP if isinstance(signal.track, Pictures) else stamps.MAX_GAP)
        if signal.name == roles.DESIRED:
            # A controller keeps its last target, so one that goes on from where it was has only paused.
            silent = silent[_travel(signal, silent) > MOVED / 5] if _streams(signal) else silent[:0]
        frozen = np.clip(_frozen(signal, signals, profile), start, end)
        for spans, what in ((silent, "has a gap of"), (frozen[frozen[:, 1] > frozen[:, 0]], "is frozen for")):
            if len(spans):
                first, after = max(spans.tolist(), key=lambda span: span[1] - span[0])
                more = f", and {counted(len(spans) - 1, 'shorter time')}" * (len(spans) > 1)
                where = f"{seconds(after - first):.2f} s at {seconds(first - start):.2f} s{more}"
                yield spans, Problem(f"{signal} {what} {where}; nothing is learnt across that")
        period, span = stamps.period(heard), heard[-1] - heard[0]
        if not len(silent) and signal.name != roles.DESIRED and (len(heard) + 1) * period < THIN * span:
            share = 1 - len(heard) * period / span
            yield silent, Problem(f"{signal} is irregular, with {share:.0%} fewer samples than its usual rate gives")


def _timed(signals: Mapping[str, Signal]) -> list[Signal]:
    return [each for name, each in signals.items() if name not in (roles.GRIPPER, roles.DESIRED_GRIPPER)]


def _streams(signal: Signal) -> bool:
    """Unlike single waypoints."""
    return stamps.period(signal.stamps) < SECOND / LEAST_HZ


def _travel(signal: Signal, spans: Stamps) -> Array:
    """How far the first three numbers lie apart, from each span's beginning to its end."""
    ends = signal.values[np.maximum(signal.stamps.searchsorted(spans, "right") - 1, 0), :3]
    return np.asarray(np.linalg.norm(ends[:, 1] - ends[:, 0], axis=-1))


def _frozen(signal: Signal, signals: Mapping[str, Signal], profile: Profile) -> Stamps:
    """Where a signal repeats itself bit for bit, although another shows that it should change."""
    same = stamps.runs((signal.values[1:] == signal.values[:-1]).all(1))
    spans = signal.stamps[same]
    long = spans[:, 1] - spans[:, 0] >= max(FROZEN, stamps.GAP_PERIODS * stamps.period(signal.stamps))
    same, spans = same[long], spans[long]
    pose, wrench, desired = (signals.get(name) for name in (roles.POSES, roles.WRENCHES, roles.DESIRED))
    if signal is desired or not len(spans):
        return spans[:0]
    if signal.name not in (roles.POSES, roles.JOINTS):
        return spans[_range(pose, spans) > MOVED] if pose else spans
    # An arm stands still against a hard surface too. But then the force changes, and it does not leap afterward.
    after = np.minimum(same[:, 1] + 1, len(signal.stamps) - 1)
    step = signal.stamps[np.column_stack([same[:, 1], after])]
    wrong = _travel(signal, step) > np.maximum(MOVED / 2, 0.5 * (step[:, 1] - step[:, 0]) / SECOND)
    if desired and wrench:
        unexplained = _range(wrench, spans) < profile.wrench.contact_force
        wrong |= (_range(desired, spans) > 2 * MOVED) & (unexplained | (len(signal.stamps) - 1 == np.diff(same)[:, 0]))
    return np.column_stack([spans[wrong, 0], step[wrong, 1]])


def _range(signal: Signal, spans: Stamps) -> Array:
    """The most that one of the first three numbers varies within each span."""
    parts = (signal.values[first:after, :3] for first, after in signal.stamps.searchsorted(spans))
    return np.array([np.ptp(part, axis=0).max() if len(part) else 0.0 for part in parts])
