"""A buffer of stamped samples that is read causally: the value at a time never depends on later samples."""

import numpy as np

from vt_bridge_ros.core.arrays import Array, Stamps
from vt_bridge_ros.core.units import nanoseconds

# If a live stream's stamps go back by more than this, the clock has jumped, and the stream starts afresh.
CLOCK_REWIND_NS = nanoseconds(0.05)
# In samples. The buffer of an unbounded stream doubles whenever it is full.
_INITIAL_CAPACITY = 1024


class Stream:
    """Vectors of `width` numbers, in the order of their stamps, which are in nanoseconds.

    A live stream has a `keep`: it holds at least that many of the newest samples, and at most twice as many.
    """

    def __init__(self, width: int, keep: int | None = None) -> None:
        self._keep = keep
        capacity = 2 * keep if keep else _INITIAL_CAPACITY
        self._stamps = np.empty(capacity, dtype=np.int64)
        self._values = np.empty((capacity, width))
        self._count = 0
        # The stamp of the last sample, or -1 if there is none.
        self.newest_stamp = -1
        # The value of the last sample. It is not a copy, so nobody may change a value once it is appended.
        self.last: Array = np.empty(0)

    def __len__(self) -> int:
        return self._count

    @property
    def stamps(self) -> Stamps:
        return self._stamps[: self._count]

    @property
    def values(self) -> Array:
        return self._values[: self._count]

    def append(self, stamp: int, value: Array) -> bool:
        """Add a sample, unless it is no newer than the last. Return whether it was added."""
        if self._keep and stamp < self.newest_stamp - CLOCK_REWIND_NS:
            self._count = 0
        elif stamp <= self.newest_stamp:
            return False
        if self._count == len(self._stamps):
            self._make_room()
        self._stamps[self._count] = self.newest_stamp = stamp
        self._values[self._count] = self.last = value
        self._count += 1
        return True

    def fill(self, stamps: Stamps, values: Array) -> None:
        """Replace the samples with a whole recording, whose stamps must increase. An empty one changes nothing."""
        if not len(stamps):
            return
        self._stamps = stamps
        self._values = values
        self._count = len(stamps)
        self.newest_stamp = int(stamps[-1])
        self.last = values[-1]

    def at(self, times: Stamps | int) -> Array:
        """Return the newest sample at or before a time, or a row for each of an array of times.

        A time before the first sample gives the first sample.
        """
        # A control tick asks for a single time, and usually for the newest.
        if isinstance(times, int) and self._count:
            if times >= self.newest_stamp:
                return self.last
            index = max(int(self.stamps.searchsorted(times, "right")) - 1, 0)
            sample: Array = self._values[index].copy()
            return sample
        indices = np.maximum(self.stamps.searchsorted(times, "right") - 1, 0)
        return np.take(self.values, indices, axis=0)

    def means(self, edges: Stamps) -> Array:
        """Return the mean of each interval (edges[i], edges[i + 1]]. An empty interval gives the sample before it."""
        bounds = self.stamps.searchsorted(edges, "right")
        covered = self.values[bounds[0] : bounds[-1]]
        counts = np.diff(bounds)
        filled = counts > 0
        means = self.at(edges[1:])
        means[filled] = np.add.reduceat(covered, bounds[:-1][filled] - bounds[0]) / counts[filled, None]
        return means

    def _make_room(self) -> None:
        """Drop the older half of a live stream's buffer, or double the buffer of any other."""
        if keep := self._keep:
            # In place, since allocating memory would make a control tick late.
            self._stamps[:keep] = self._stamps[keep:]
            self._values[:keep] = self._values[keep:]
            self._count = keep
        else:
            self._stamps = np.tile(self._stamps, 2)
            self._values = np.tile(self._values, (2, 1))
