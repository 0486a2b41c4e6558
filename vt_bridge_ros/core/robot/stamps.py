"""Repairing the timestamps of a recorded topic, and finding its gaps. All times are in nanoseconds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vt_bridge_ros.core.arrays import Stamps
from vt_bridge_ros.core.units import nanoseconds

# A silence is a gap if it is longer than both GAP_THRESHOLD_NS and GAP_PERIODS of the stream's typical periods.
GAP_THRESHOLD_NS = nanoseconds(0.1)
GAP_PERIODS = 3.5
# A recorder that compresses in several threads writes messages out of order, by less than this. If the times of
# arrival step back by more, the clock has jumped.
MAX_REORDERING_NS = nanoseconds(0.5)
# The positions, relative to a suspect stamp, of those that it is compared with.
_NEIGHBOURS = np.array([-4, -3, -2, -1, 1, 2, 3, 4])
# The period is averaged over at most this many consecutive messages.
_MAX_AVERAGED_PERIODS = 10


class Repair(NamedTuple):
    """The messages that `repair` keeps, and how many it found with each kind of bad stamp."""

    # The indices of the kept messages, and their strictly increasing stamps.
    rows: Stamps
    stamps: Stamps
    # The number of stamps that were zero, were single outliers, lay before an earlier one, or equalled one.
    zero: int
    outliers: int
    backward: int
    repeated: int
    # The longest time for which the stamps stayed behind an earlier one.
    rewound_ns: int


def repair(stamps: Stamps, received: Stamps) -> Repair:
    """Choose the messages whose stamps increase strictly, given each one's header stamp and time of arrival.

    If most stamps are zero, the publisher sets none, and the times of arrival take their place.
    """
    written_out_of_order = -MAX_REORDERING_NS < np.diff(received).min(initial=0) < 0
    rows = received.argsort(kind="stable") if written_out_of_order else np.arange(len(stamps))

    zero_count = int((stamps == 0).sum())
    if zero_count > len(stamps) / 2:
        stamps = received
    else:
        rows = rows[stamps[rows] != 0]

    outliers = _find_outliers(stamps[rows], received[rows])
    rows = rows[~outliers]

    times = stamps[rows]
    # How far each stamp lies past the greatest one before it. The first is always kept.
    advance = np.ones(len(times), np.int64)
    advance[1:] = times[1:] - np.maximum.accumulate(times)[:-1]
    kept = advance > 0
    backward_runs = runs(advance < 0)
    run_durations = times[backward_runs[:, 1] - 1] - times[backward_runs[:, 0]]
    return Repair(
        rows=rows[kept],
        stamps=times[kept],
        zero=zero_count,
        outliers=int(outliers.sum()),
        backward=int((advance < 0).sum()),
        repeated=int((advance == 0).sum()),
        rewound_ns=int(run_durations.max(initial=0)),
    )


def period(stamps: Stamps) -> int:
    """Return a stream's typical (median) period, or zero if it has fewer than two stamps.

    Each period is averaged over several messages, since times of arrival come in bursts.
    """
    if len(stamps) < 2:
        return 0
    count = max(min(len(stamps) // 4, _MAX_AVERAGED_PERIODS), 1)
    return int(np.median(stamps[count:] - stamps[:-count]) / count)


def gaps(stamps: Stamps, start: int, end: int, threshold_ns: int = GAP_THRESHOLD_NS) -> Stamps:
    """Return a row (beginning, end) for each gap between `start` and `end`.

    A gap is a silence that is longer than both `threshold_ns` and GAP_PERIODS of the stream's typical periods.
    """
    edges = np.concatenate([[start], stamps[(stamps > start) & (stamps < end)], [end]])
    before_gap = np.flatnonzero(np.diff(edges) > max(threshold_ns, GAP_PERIODS * period(stamps)))
    return np.column_stack([edges[before_gap], edges[before_gap + 1]])


def overlaps_any(spans: Stamps, earliest: Stamps, latest: Stamps) -> NDArray[np.bool_]:
    """Return whether each interval (earliest[i], latest[i]) overlaps any of the spans.

    `spans` has a row (beginning, end) for each span. They may be in any order, and may overlap each other.
    """
    spans = spans[spans[:, 0].argsort()]
    # Entry k is the latest end among the first k spans.
    latest_ends = np.concatenate([[np.iinfo(np.int64).min], np.maximum.accumulate(spans[:, 1])])
    spans_begun = spans[:, 0].searchsorted(latest)
    return np.asarray(latest_ends[spans_begun] > earliest)


def runs(flags: NDArray[np.bool_]) -> Stamps:
    """Return a row for each run of true flags: its first index, and the index after its last."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _find_outliers(stamps: Stamps, received: Stamps) -> NDArray[np.bool_]:
    """Flag single stamps whose offset from their time of arrival differs from that of their neighbours.

    Left in, one stamp from the future would make all that follow it count as backward.
    """
    count = len(stamps)
    outliers = np.zeros(count, bool)
    if count <= len(_NEIGHBOURS):
        return outliers
    # An outlier lies next to a backward step, or at either end.
    backward_steps = np.flatnonzero(np.diff(stamps) < 0)
    suspects = np.unique([0, *backward_steps, *(backward_steps + 1), count - 1])
    neighbours = suspects[:, None] + _NEIGHBOURS
    # Neighbours that lie beyond an end are mirrored to the other side.
    neighbours = np.where((neighbours < 0) | (neighbours >= count), suspects[:, None] - _NEIGHBOURS, neighbours)
    offsets = stamps - received
    outliers[suspects] = abs(offsets[suspects] - np.median(offsets[neighbours], axis=1)) > GAP_THRESHOLD_NS
    return outliers
