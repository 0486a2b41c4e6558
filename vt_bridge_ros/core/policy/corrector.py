"""What the adapter asks of a corrector: once for each chunk, at each of its steps, and at each sensor sample."""

from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array


class SensorSample(NamedTuple):
    """One sensor sample: the seconds since the last, the tared load, and the tool's and the plan's configuration."""

    duration: float
    load: Array
    measured: Array
    planned: Array


class Corrector:
    """It corrects nothing. A method overrides the rates that it works at."""

    method = ""
    # The rows of the force window that `correct` gets, one for each step.
    window_length = 1

    def begin_episode(self) -> None:
        """Forget the last one."""

    def begin_chunk(self, plan: Array) -> None:
        """Take the configurations of a new chunk."""

    def correct(self, window: Array, index: int) -> Array:
        """The offset to add to row `index` of that chunk."""
        return np.zeros(window.shape[1])

    def refine(self, touch: SensorSample) -> Array | None:
        """A further offset, for this sample alone."""
        return None
