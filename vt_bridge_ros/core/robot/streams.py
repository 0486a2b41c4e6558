"""Stamped samples, and the causal ways to read them."""

import numpy as np

from vt_bridge_ros.core.arrays import Array, Stamps
from vt_bridge_ros.core.units import nanoseconds

# A live stream whose stamps go back by more than this starts afresh: the clock was stepped.
REWIND = nanoseconds(0.05)


class Stream:
    """Samples in order of their stamps. With `keep`, only the newest that many are sure to remain."""

    def __init__(self, width: int, keep: int | None = None) -> None:
        self._keep = keep
        self._stamps = np.empty(2 * (keep or 512), dtype=np.int64)
        self._values = np.empty((len(self._stamps), width))
        self._count = 0
        # The last sample's stamp and value. Nobody may change a value once it is appended.
        self.newest, self.last = -1, np.empty(0)

    def __len__(self) -> int:
        return self._count

    @property
    def stamps(self) -> Stamps:
        return self._stamps[: self._count]

    @property
    def values(self) -> Array:
        return self._values[: self._count]

    def append(self, stamp: int, value: Array) -> bool:
        """Add a sample, unless it is no newer than the last. Say whether it was added."""
        if self._keep and stamp < self.newest - REWIND:
            self._count = 0
        elif stamp <= self.newest:
            return False
        if self._count == len(self._stamps):
            self._make_room()
        self._stamps[self._count] = self.newest = stamp
        self._values[self._count] = self.last = value
        self._count += 1
        return True

    def fill(self, stamps: Stamps, values: Array) -> None:
        """Take a whole recording, whose stamps rise."""
        if len(stamps):
            self._stamps, self._values, self._count, self.newest = stamps, values, len(stamps), int(stamps[-1])
            self.last = values[-1]

    def at(self, times: Stamps | int) -> Array:
        """The newest sample at each time; the first sample for times before it."""
        if isinstance(times, int) and self._count:
            if times >= self.newest:
                return self.last
            sample: Array = self._values[max(int(self.stamps.searchsorted(times, "right")) - 1, 0)].copy()
            return sample
        return np.take(self.values, np.maximum(self.stamps.searchsorted(times, "right") - 1, 0), axis=0)

    def means(self, edges: Stamps) -> Array:
        """The mean over each interval (edges[i], edges[i + 1]]. An empty interval holds the sample before it."""
        bounds = self.stamps.searchsorted(edges, "right")
        span = self.values[bounds[0] : bounds[-1]]
        counts = np.diff(bounds)
        filled = counts > 0
        means = self.at(edges[1:])
        means[filled] = np.add.reduceat(span, bounds[:-1][filled] - bounds[0]) / counts[filled, None]
        return means

    def _make_room(self) -> None:
        if keep := self._keep:
            # In place, since fresh memory would cost a control tick its time.
            self._stamps[:keep], self._values[:keep], self._count = self._stamps[keep:], self._values[keep:], keep
        else:
            self._stamps, self._values = np.tile(self._stamps, 2), np.tile(self._values, (2, 1))
