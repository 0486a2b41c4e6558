"""Making a recorded topic's stamps rise, and finding where it has none."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vt_bridge_ros.core.arrays import Stamps
from vt_bridge_ros.core.units import nanoseconds

# A stream has a gap where it is silent for this long, and for so many of its usual periods.
MAX_GAP, GAP_PERIODS = nanoseconds(0.1), 3.5
# Threads that compress messages write them out of turn, by less than this. A longer step back is the clock's.
SHUFFLED = nanoseconds(0.5)
_NEIGHBOURS = np.array([-4, -3, -2, -1, 1, 2, 3, 4])


class Repair(NamedTuple):
    """The `rows` that are kept, with their `stamps`, and how many were dropped for each reason.

    `rewound` is the longest time for which the stamps stayed behind an earlier one.
    """

    rows: Stamps
    stamps: Stamps
    zero: int
    wild: int
    backward: int
    repeated: int
    rewound: int


def repair(stamps: Stamps, received: Stamps) -> Repair:
    """Where most stamps are zero, the publisher sets none, and the times of arrival take their place."""
    shuffled = -SHUFFLED < np.diff(received).min(initial=0) < 0
    rows = received.argsort(kind="stable") if shuffled else np.arange(len(stamps))
    if (zero := int((stamps == 0).sum())) > len(stamps) / 2:
        stamps = received
    else:
        rows = rows[stamps[rows] != 0]
    wild = _wild(stamps[rows], received[rows])
    rows = rows[~wild]
    times = stamps[rows]
    ahead = np.concatenate([[1], times[1:] - np.maximum.accumulate(times)[:-1]])[: len(times)]
    kept = ahead > 0
    behind = runs(ahead < 0)
    rewound = int((times[behind[:, 1] - 1] - times[behind[:, 0]]).max(initial=0))
    backward, repeated = int((ahead < 0).sum()), int((ahead == 0).sum())
    return Repair(rows[kept], times[kept], zero, int(wild.sum()), backward, repeated, rewound)


def period(stamps: Stamps) -> int:
    """The usual one. Stamps that come in bursts, as times of arrival do, are averaged over several."""
    span = max(min(len(stamps) // 4, 10), 1)
    return int(np.median(stamps[span:] - stamps[:-span]) / span) if len(stamps) > 1 else 0


def gaps(stamps: Stamps, start: int, end: int, least: int = MAX_GAP) -> Stamps:
    """A row of beginning and end for each silence between `start` and `end`."""
    edges = np.concatenate([[start], stamps[(stamps > start) & (stamps < end)], [end]])
    long = np.flatnonzero(np.diff(edges) > max(least, GAP_PERIODS * period(stamps)))
    return np.column_stack([edges[long], edges[long + 1]])


def crosses(spans: Stamps, earliest: Stamps, latest: Stamps) -> NDArray[np.bool_]:
    """Whether each interval reaches into any of the spans, which may overlap."""
    spans = spans[spans[:, 0].argsort()]
    reach = np.concatenate([[np.iinfo(np.int64).min], np.maximum.accumulate(spans[:, 1])])
    return np.asarray(reach[spans[:, 0].searchsorted(latest)] > earliest)


def runs(flags: NDArray[np.bool_]) -> Stamps:
    """A row for each run of true flags: its first index, and the one after its last."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _wild(stamps: Stamps, received: Stamps) -> NDArray[np.bool_]:
    """Single stamps that are out of line with their neighbours. One from the future would cost all that follow it."""
    wild, count = np.zeros(len(stamps), bool), len(stamps)
    if count > len(_NEIGHBOURS):
        back = np.flatnonzero(np.diff(stamps) < 0)
        suspects, lead = np.unique([0, *back, *(back + 1), count - 1]), stamps - received
        around = suspects[:, None] + _NEIGHBOURS
        around = np.where((around < 0) | (around >= count), suspects[:, None] - _NEIGHBOURS, around)
        wild[suspects] = abs(lead[suspects] - np.median(lead[around], axis=1)) > MAX_GAP
    return wild
