"""Many of a bag's poses, wrenches or joint states at once: nearly all of a topic's messages are laid out alike."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Stamps
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.wire import samples
from vt_bridge_ros.wire.topics import JOINTS, POSE, WRENCH

KINDS = (POSE, WRENCH, JOINTS)
_HEAD = 12


class Table(NamedTuple):
    """The messages at the places `rows`, as one message whose arrays have a row for each."""

    rows: Stamps
    message: samples.Stamped | samples.Joints


def read_tables(kind: str, raws: Sequence[bytes]) -> Iterator[Table]:
    """Malformed messages are in no table."""
    sizes = np.fromiter(map(len, raws), np.int64, len(raws))
    for size in np.unique(sizes):
        rows = np.flatnonzero(sizes == size)
        alike = raws if len(rows) == len(raws) else [raws[row] for row in rows.tolist()]
        table = np.frombuffer(b"".join(alike), np.uint8).reshape(len(rows), size)
        while len(rows):
            try:
                layout = samples.locate(kind, table[0].tobytes())
            except UserError:
                rows, table = rows[1:], table[1:]
                continue
            fixed = table[:, list(chain(*layout.fixed))]
            same = (fixed == fixed[0]).all(1)
            arrays = [
                table[same, at : at + 8 * count].view(layout.order + "f8").astype(np.float64, copy=False)
                for at, count in layout.arrays
            ]
            if kind == JOINTS:
                yield Table(rows[same], samples.Joints(0, layout.names, arrays[0], np.empty(0), arrays[2]))
            else:
                yield Table(rows[same], samples.Stamped(0, layout.frame, *arrays))
            rows, table = rows[~same], table[~same]


def read_stamps(raws: Sequence[bytes]) -> Stamps:
    """Of any messages that begin with a header. One that is too short has a stamp of zero."""
    heads = np.array(raws, f"S{_HEAD}").view(np.uint8).reshape(-1, _HEAD)
    words = np.where(heads[:, 1:2] > 0, heads.view("<i4"), heads.view(">i4")).astype(np.int64)
    return np.asarray(words[:, 1] * SECOND + words[:, 2] % 2**32)
