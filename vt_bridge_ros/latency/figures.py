"""The summary of many measured durations."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Times(NamedTuple):
    """The median, the 99th percentile and the maximum, in microseconds."""

    p50: float
    p99: float
    max: float

    @classmethod
    def of(cls, nanoseconds: ArrayLike) -> "Times":
        return cls(*(np.percentile(np.asarray(nanoseconds), [50, 99, 100]) / 1000).round(1).tolist())
