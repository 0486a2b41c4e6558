"""Array types, and time. Times are integer nanoseconds, so that equal stamps compare equal."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.float64]
type Floats = NDArray[np.float32]
type Pixels = NDArray[np.uint8]
type Stamps = NDArray[np.int64]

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
