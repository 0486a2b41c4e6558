"""CDR for the three messages that come at every control tick: PoseStamped, WrenchStamped and JointState.

The general serialiser takes ten times as long, which is a third of a tick. A test holds the two equal.
"""

import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.units import SECOND, Array
from vt_bridge_ros.wire.topics import JOINTS, POSE, WRENCH

# Alignment counts from the end of these four bytes.
_LITTLE_ENDIAN = b"\0\1\0\0"
_SIZES = {POSE: 7, WRENCH: 6}
_MALFORMED = (IndexError, ValueError, struct.error)


class Stamped(NamedTuple):
    stamp: int
    frame: str
    values: Array


class Joints(NamedTuple):
    stamp: int
    name: list[str]
    position: Array
    velocity: Array
    effort: Array


def write_stamped(stamp: int, frame: str, values: Array) -> bytes:
    return _doubles(_start(stamp) + _text(frame), values)


def read_stamped(kind: str, raw: bytes) -> Stamped:
    try:
        order, stamp, frame, at = _read_header(raw)
        return Stamped(stamp, frame, _read_doubles(raw, order, at, _SIZES[kind])[0])
    except _MALFORMED:
        raise UserError(f"a message is not a valid {kind}; check its publisher") from None


def write_joints(stamp: int, names: Sequence[str], *arrays: Array) -> bytes:
    raw = _start(stamp) + _names(tuple(names))
    for values in arrays:
        raw = _doubles(raw + struct.pack("<I", len(values)), values)
    return raw


def read_joints(raw: bytes) -> Joints:
    try:
        order, stamp, _, at = _read_header(raw)
        names, arrays = [], []
        count, at = _read_count(raw, order, at)
        for _ in range(count):
            name, at = _read_text(raw, order, at)
            names.append(name)
        for _ in range(3):
            count, at = _read_count(raw, order, at)
            values, at = _read_doubles(raw, order, at, count)
            arrays.append(values)
        return Joints(stamp, names, *arrays)
    except _MALFORMED:
        raise UserError(f"a message is not a valid {JOINTS}; check its publisher") from None


def _start(stamp: int) -> bytes:
    return _LITTLE_ENDIAN + struct.pack("<iI", *divmod(stamp, SECOND))


@lru_cache(64)
def _text(text: str) -> bytes:
    content = text.encode() + b"\0"
    return struct.pack("<I", len(content)) + content + bytes(-len(content) % 4)


@lru_cache(64)
def _names(names: tuple[str, ...]) -> bytes:
    return _text("") + struct.pack("<I", len(names)) + b"".join(map(_text, names))


def _doubles(raw: bytes, values: Array) -> bytes:
    return raw + bytes((4 - len(raw)) % 8) + values.astype("<f8", copy=False).tobytes() if len(values) else raw


def _read_header(raw: bytes) -> tuple[str, int, str, int]:
    order = "<" if raw[1] else ">"
    whole, part = struct.unpack_from(order + "iI", raw, 4)
    return order, whole * SECOND + part, *_read_text(raw, order, 12)


def _read_count(raw: bytes, order: str, at: int) -> tuple[int, int]:
    return struct.unpack_from(order + "I", raw, at)[0], at + 4


def _read_text(raw: bytes, order: str, at: int) -> tuple[str, int]:
    (size,) = struct.unpack_from(order + "I", raw, at)
    return str(raw[at + 4 : at + size + 3], "utf-8"), at + 4 + size + -size % 4


def _read_doubles(raw: bytes, order: str, at: int, count: int) -> tuple[Array, int]:
    at += (4 - at) % 8 if count else 0
    return np.frombuffer(raw, order + "f8", count, at).astype(np.float64), at + 8 * count
