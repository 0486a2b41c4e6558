"""Units of time. Timestamps and durations are integer nanoseconds, so that equal stamps compare equal."""

from typing import NamedTuple

# One second, in nanoseconds.
SECOND = 1_000_000_000
# Control steps cap their time step at this, so that a late tick does not move the target by a large step.
MAX_TICK_S = 0.02


class Now(NamedTuple):
    """The present time on two clocks, in nanoseconds."""

    # The ROS clock, which can be compared with message stamps but may jump.
    ros: int
    # A clock that never jumps, for timeouts: the monotonic clock, or simulated time.
    steady: int


def nanoseconds(duration_s: float) -> int:
    return round(duration_s * SECOND)


def seconds(duration_ns: int) -> float:
    return duration_ns / SECOND
