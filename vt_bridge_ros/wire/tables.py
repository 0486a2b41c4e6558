"""Reading many of a bag's poses, wrenches or joint states at once.

Nearly all of a topic's messages have the same byte layout, so numpy can slice their numbers out of one table of bytes.
That is many times quicker than deserialising each message with rosbags. `samples` describes the format.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vt_bridge_ros.core.arrays import Stamps
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.wire import samples
from vt_bridge_ros.wire.topics import JOINTS, POSE, WRENCH

# The message types that `read_tables` reads.
KINDS = (POSE, WRENCH, JOINTS)


class Table(NamedTuple):
    """A group of messages that have the same layout."""

    # Their indices among the messages that were read.
    rows: Stamps
    # One message whose arrays have a row for each of them. Its stamp is zero, and joint velocities are left out.
    message: samples.Stamped | samples.Joints


def read_tables(kind: str, raws: Sequence[bytes]) -> Iterator[Table]:
    """Yield a table for each layout among serialised messages of one type. Malformed messages are in no table."""
    sizes = np.fromiter(map(len, raws), np.int64, len(raws))
    for size in np.unique(sizes):
        rows = np.flatnonzero(sizes == size)
        same_size = raws if len(rows) == len(raws) else [raws[row] for row in rows.tolist()]
        remaining = np.frombuffer(b"".join(same_size), np.uint8).reshape(len(rows), size)
        # Each pass takes out the messages that have the layout of the first remaining one.
        while len(rows):
            try:
                layout = samples.layout_of(kind, remaining[0].tobytes())
            except UserError:
                rows = rows[1:]
                remaining = remaining[1:]
                continue
            fixed_bytes = remaining[:, list(chain(*layout.fixed_bytes))]
            matches = (fixed_bytes == fixed_bytes[0]).all(1)
            yield Table(rows[matches], _stack(kind, layout, remaining, matches))
            rows = rows[~matches]
            remaining = remaining[~matches]


def read_stamps(raws: Sequence[bytes]) -> Stamps:
    """Return the stamps, in nanoseconds, of messages that begin with a header. Missing bytes count as zero."""
    heads = np.array(raws, f"S{samples.STAMP_END}").view(np.uint8).reshape(-1, samples.STAMP_END)
    little_endian = heads[:, 1:2] > 0
    _, sec, nanosec = np.where(little_endian, heads.view("<i4"), heads.view(">i4")).astype(np.int64).T
    # The nanoseconds are unsigned.
    return np.asarray(sec * SECOND + nanosec % 2**32)


def _stack(
    kind: str, layout: samples.Layout, raws: NDArray[np.uint8], chosen: NDArray[np.bool_]
) -> samples.Stamped | samples.Joints:
    """Return the chosen rows of a table of bytes, which all have this layout, as one message of tables."""
    arrays = []
    for offset, length in layout.arrays:
        array_bytes = raws[chosen, offset : offset + samples.FLOAT64_BYTES * length]
        arrays.append(array_bytes.view(layout.byte_order + "f8").astype(np.float64, copy=False))
    if kind == JOINTS:
        position, _, effort = arrays
        return samples.Joints(0, layout.strings, position, np.empty(0), effort)
    return samples.Stamped(0, layout.frame, arrays[0])
