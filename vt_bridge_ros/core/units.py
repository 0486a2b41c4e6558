"""Time. Times are integer nanoseconds, so that equal stamps compare equal."""

from typing import NamedTuple

SECOND = 1_000_000_000
# A late tick must not earn a long stride.
LONGEST_TICK_S = 0.02


class Now(NamedTuple):
    """`ros` compares with stamps. `steady` never steps: the monotonic clock, or simulated time."""

    ros: int
    steady: int


def nanoseconds(duration: float) -> int:
    return round(duration * SECOND)


def seconds(duration: int) -> float:
    return duration / SECOND
