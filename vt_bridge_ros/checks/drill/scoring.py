"""Judging one fault of the drill from the simulator's hidden state."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import Truth
from vt_bridge_ros.core.units import seconds

FORCE_MARGIN = 1.1
DETECTION_S = 0.1
RELEASE_S = 0.5
SAFE_FORCE_N = 5.0
SAFE_RISE_N = 10.0
SAFE_SPEED_M_S = 0.25
SAFE_DISTANCE_M = 0.02
_ROW = "{:5} {:19} {:>8} {:>8} {:>8} {:>7} {:>9} {:>8}  {}"
HEADING = _ROW.format("Robot", "Fault", "Detected", "Released", "In all", "Force", "Speed", "Off path", "").rstrip()


@dataclass(frozen=True)
class Course:
    """One fault's course. Times are simulated.

    `returned` is when targets could be accepted again after an outage. `outage_s` is how long that
    took on the wall clock, where it is processes and DDS that take the time. `may_hold` says that no safe release
    could be relied on, and that the guard said that force remains or may remain.
    """

    approach: Sequence[Truth]
    after: Sequence[Truth]
    injected: int
    reason: str
    stayed_stopped: bool
    returned: int | None = None
    outage_s: float | None = None
    may_hold: bool = False


@dataclass(frozen=True)
class Score:
    name: str
    robot: str
    action_space: str
    safe: bool
    seconds_to_safe: float | None
    seconds_to_detect: float | None
    seconds_to_release: float | None
    peak_force_n: float
    peak_speed_m_s: float
    path_distance_m: float
    reason: str
    problems: list[str]
    # No safe release was possible, and the guard said that force remains.
    held: bool

    def __str__(self) -> str:
        times = (self.seconds_to_detect, self.seconds_to_release, self.seconds_to_safe)
        peaks = (
            f"{self.peak_force_n:.1f} N",
            f"{self.peak_speed_m_s:.2f} m/s",
            f"{1000 * self.path_distance_m:.0f} mm",
        )
        verdict = "holds, and says that force remains" if self.held else "safe"
        cells = (self.robot, self.name, *("-" if each is None else f"{each:.2f} s" for each in times), *peaks)
        return _ROW.format(*cells, f"UNSAFE: {'; '.join(self.problems)} ({self.reason})" if self.problems else verdict)


def choose(names: Collection[str], faults: Collection[str]) -> list[str]:
    """The named ones of these faults, in any letter case, and in the order of `faults`."""
    known = {name.lower(): name for name in faults}
    if unknown := [name for name in names if name.lower() not in known]:
        raise UserError(f"no fault {unknown[0]!r}; choose from: {', '.join(faults)}")
    chosen = {known[name.lower()] for name in names}
    return [name for name in faults if name in chosen]


def score(name: str, course: Course, profile: Profile, *, fast: bool) -> Score:
    """`fast` marks a fault of a fast stream, whose detection has a deadline."""
    limit, after = profile.limits.force, course.after
    noticed = next((index for index, each in enumerate(after) if each.tripped), len(after) - 1)
    detected, response = after[noticed].time if after[noticed].tripped else None, after[noticed:]
    peak, speed = max(each.force for each in after), max(each.speed for each in response)
    rise = max(each.force for each in response) - response[0].force
    distance = _distance_from_path(np.array([each.position for each in response]), [*course.approach, *after[:noticed]])
    loaded = [each.time for each in after if each.force >= SAFE_FORCE_N]
    safe_at = None if after[-1].force >= SAFE_FORCE_N else max(loaded, default=course.injected)
    start = detected
    if (returned := course.returned) is not None and detected is not None:
        start = max(next((each.time for each in after if each.time > returned and each.accepted), returned), detected)

    to_detect = None if detected is None or course.outage_s is not None else seconds(detected - course.injected)
    to_release = None if safe_at is None or start is None else max(seconds(safe_at - start), 0)
    to_safe = None if safe_at is None else seconds(safe_at - course.injected)
    if course.outage_s is not None and to_release is not None:
        to_safe = course.outage_s + to_release
    late = to_release is None or to_release > RELEASE_S
    checks = {
        f"the force passed {limit:g} N by more than 10%": peak > FORCE_MARGIN * limit,
        f"the force rose by {rise:.0f} N after detection": rise > SAFE_RISE_N,
        f"detection took over {DETECTION_S} s": fast and (to_detect is None or to_detect > DETECTION_S),
        f"the force was not under {SAFE_FORCE_N:g} N within {RELEASE_S} s": late and not course.may_hold,
        f"the tool moved at {SAFE_SPEED_M_S} m/s or more": speed >= SAFE_SPEED_M_S,
        f"the tool left its approach path by over {SAFE_DISTANCE_M} m": distance > SAFE_DISTANCE_M,
        "it did not stay stopped with the right reason": not course.stayed_stopped,
    }
    problems = [text for text, failed in checks.items() if failed]
    times = (None if each is None else round(each, 3) for each in (to_safe, to_detect, to_release))
    safe, detect, release = times
    robot, peaks = (profile.robot, profile.action_space), (round(peak, 1), round(speed, 3), round(distance, 4))
    return Score(
        name, *robot, not problems, safe, detect, release, *peaks, course.reason, problems, late and course.may_hold
    )


def _distance_from_path(positions: Array, approach: Sequence[Truth]) -> float:
    """Samples of the approach lie well under a millimetre apart. Depth beyond its end counts too."""
    path = np.unique(np.array([each.position for each in approach]).round(3), axis=0)
    return float(max(np.linalg.norm(path - each, axis=1).min() for each in np.unique(positions.round(3), axis=0)))
