"""Judging the response to one fault, from the simulator's true state."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import Truth
from vt_bridge_ros.core.units import seconds

# The criteria of a safe response.
# The force stays under this multiple of `limits.force`.
MAX_FORCE_FACTOR = 1.1
# A fault in a fast stream is detected within this time.
MAX_DETECTION_S = 0.1
# Within this time of the detection, the force is under SAFE_FORCE_N for good.
MAX_RELEASE_S = 0.5
SAFE_FORCE_N = 5.0
# These three hold from the detection on.
MAX_FORCE_RISE_N = 10.0
MAX_SPEED_M_S = 0.25
MAX_PATH_DISTANCE_M = 0.02

_ROW = "{:5} {:19} {:>8} {:>8} {:>8} {:>7} {:>9} {:>8}  {}"
HEADING = _ROW.format("Robot", "Fault", "Detected", "Released", "In all", "Force", "Speed", "Off path", "").rstrip()


@dataclass(frozen=True)
class FaultRecord:
    """What happened around one fault. Times are simulated, in ns."""

    # The true state in each period before the fault, and after it.
    before: Sequence[Truth]
    after: Sequence[Truth]
    injected_at: int
    # The guard's reason for its stop.
    reason: str
    stayed_stopped: bool
    # After an outage, when targets could be accepted again.
    outage_end: int | None = None
    # How long the outage took on the wall clock, where it is processes and DDS that take the time.
    outage_s: float | None = None
    # No safe release could be relied on, and the guard said that force remains or may remain.
    may_hold: bool = False


@dataclass(frozen=True)
class Score:
    """The verdict on one response: a row of the drill's table, and of its JSON. A time is None if it is not known."""

    name: str
    robot: str
    action_space: str
    safe: bool
    # From the fault until the force is safe.
    seconds_to_safe: float | None
    seconds_to_detect: float | None
    # From the detection, or from the end of an outage, until the force is safe.
    seconds_to_release: float | None
    peak_force_n: float
    peak_speed_m_s: float
    path_distance_m: float
    reason: str
    problems: list[str]
    # No safe release was possible, and the guard said that force remains.
    held: bool

    def __str__(self) -> str:
        if self.problems:
            verdict = f"UNSAFE: {'; '.join(self.problems)} ({self.reason})"
        elif self.held:
            verdict = "holds, and says that force remains"
        else:
            verdict = "safe"
        return _ROW.format(
            self.robot,
            self.name,
            _format_seconds(self.seconds_to_detect),
            _format_seconds(self.seconds_to_release),
            _format_seconds(self.seconds_to_safe),
            f"{self.peak_force_n:.1f} N",
            f"{self.peak_speed_m_s:.2f} m/s",
            f"{1000 * self.path_distance_m:.0f} mm",
            verdict,
        )


def select_faults(names: Collection[str], faults: Collection[str]) -> list[str]:
    """Return the faults that `names` names, in any letter case. They keep the order of `faults`."""
    known = {name.lower(): name for name in faults}
    if unknown := [name for name in names if name.lower() not in known]:
        raise UserError(f"no fault {unknown[0]!r}; choose from: {', '.join(faults)}")
    chosen = {known[name.lower()] for name in names}
    return [name for name in faults if name in chosen]


def score(name: str, record: FaultRecord, profile: Profile, *, fast: bool) -> Score:
    """Judge the response to a fault. `fast` marks a fault of a fast stream, whose detection has a deadline."""
    after = record.after
    # The response starts at the detection. Without one, it is the last sample alone.
    detection_index = next((index for index, truth in enumerate(after) if truth.tripped), len(after) - 1)
    response = after[detection_index:]
    detected_at = response[0].time if response[0].tripped else None
    peak_force = max(truth.force for truth in after)
    peak_speed = max(truth.speed for truth in response)
    force_rise = max(truth.force for truth in response) - response[0].force
    path_distance = _distance_from_path(response, path=[*record.before, *after[:detection_index]])

    to_detect = None
    if detected_at is not None and record.outage_s is None:
        to_detect = seconds(detected_at - record.injected_at)
    to_safe = None
    to_release = None
    safe_at = _safe_since(record)
    if safe_at is not None:
        to_safe = seconds(safe_at - record.injected_at)
        if detected_at is not None:
            to_release = max(seconds(safe_at - _release_start(record, detected_at)), 0)
            if record.outage_s is not None:
                to_safe = record.outage_s + to_release
    released_late = to_release is None or to_release > MAX_RELEASE_S

    problems = []
    if peak_force > MAX_FORCE_FACTOR * profile.limits.force:
        problems.append(f"the force passed {profile.limits.force:g} N by more than 10%")
    if force_rise > MAX_FORCE_RISE_N:
        problems.append(f"the force rose by {force_rise:.0f} N after detection")
    if fast and (to_detect is None or to_detect > MAX_DETECTION_S):
        problems.append(f"detection took over {MAX_DETECTION_S} s")
    if released_late and not record.may_hold:
        problems.append(f"the force was not under {SAFE_FORCE_N:g} N within {MAX_RELEASE_S} s")
    if peak_speed >= MAX_SPEED_M_S:
        problems.append(f"the tool moved at {MAX_SPEED_M_S} m/s or more")
    if path_distance > MAX_PATH_DISTANCE_M:
        problems.append(f"the tool left its approach path by over {MAX_PATH_DISTANCE_M} m")
    if not record.stayed_stopped:
        problems.append("it did not stay stopped with the right reason")
    return Score(
        name=name,
        robot=profile.robot,
        action_space=profile.action_space,
        safe=not problems,
        seconds_to_safe=_round_seconds(to_safe),
        seconds_to_detect=_round_seconds(to_detect),
        seconds_to_release=_round_seconds(to_release),
        peak_force_n=round(peak_force, 1),
        peak_speed_m_s=round(peak_speed, 3),
        path_distance_m=round(path_distance, 4),
        reason=record.reason,
        problems=problems,
        held=released_late and record.may_hold,
    )


def _safe_since(record: FaultRecord) -> int | None:
    """Return the time after which the force stayed under SAFE_FORCE_N, or None if it ended above that."""
    if record.after[-1].force >= SAFE_FORCE_N:
        return None
    return max((truth.time for truth in record.after if truth.force >= SAFE_FORCE_N), default=record.injected_at)


def _release_start(record: FaultRecord, detected_at: int) -> int:
    """Return when the release could begin: at the detection, but after an outage not before a target is accepted."""
    if record.outage_end is None:
        return detected_at
    acceptances = (truth.time for truth in record.after if truth.time > record.outage_end and truth.accepted)
    return max(next(acceptances, record.outage_end), detected_at)


def _distance_from_path(response: Sequence[Truth], path: Sequence[Truth]) -> float:
    """Return the largest distance of the fingertip, in m, from the path by which it came.

    The path's samples lie well under a millimetre apart, so the nearest one stands for the path. Depth beyond the
    path's end counts too.
    """
    path_points = np.unique(np.array([truth.position for truth in path]).round(3), axis=0)
    response_points = np.unique(np.array([truth.position for truth in response]).round(3), axis=0)
    return float(max(np.linalg.norm(path_points - point, axis=1).min() for point in response_points))


def _round_seconds(duration: float | None) -> float | None:
    return None if duration is None else round(duration, 3)


def _format_seconds(duration: float | None) -> str:
    return "-" if duration is None else f"{duration:.2f} s"
