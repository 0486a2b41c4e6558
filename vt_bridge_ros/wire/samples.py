"""CDR for the messages that come at every control tick: PoseStamped, WrenchStamped, JointState and Command.

The general serialiser takes ten times as long, which is a third of a tick. A test holds the two equal.
"""

import struct
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.wire.topics import COMMAND, JOINTS, POSE, WRENCH

# Alignment counts from the end of these four bytes.
_LITTLE_ENDIAN = b"\0\1\0\0"
# Those and the stamp.
_HEAD = 12
_SIZES = {POSE: 7, WRENCH: 6}
MOST_LAYOUTS = 64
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


class Layout(NamedTuple):
    """Where a message has its arrays, as offset and length. Messages that agree in the bytes `fixed` share it.

    `numbers` reads the stamp's two parts, and then all the arrays.
    """

    order: str
    frame: str
    names: list[str]
    arrays: list[tuple[int, int]]
    fixed: list[range]
    numbers: struct.Struct


def write_stamped(stamp: int, frame: str, values: Array) -> bytes:
    return _pack(stamp, _text(frame), values.tolist())


def read_stamped(kind: str, raw: bytes) -> Stamped:
    layout = locate(kind, raw)
    whole, part, *values = layout.numbers.unpack_from(raw)
    return Stamped(whole * SECOND + part, layout.frame, np.array(values))


def write_joints(stamp: int, names: Sequence[str], *arrays: Array) -> bytes:
    raw = _pack(stamp, _names(tuple(names)), [])
    for values in arrays:
        raw += struct.pack("<I", len(values))
        raw += bytes((4 - len(raw)) % 8) + values.astype("<f8", copy=False).tobytes() if len(values) else b""
    return raw


def read_joints(raw: bytes) -> Joints:
    layout = locate(JOINTS, raw)
    whole, part, *values = layout.numbers.unpack_from(raw)
    numbers, ((_, positions), (_, velocities), _) = np.array(values), layout.arrays
    arrays = numbers[:positions], numbers[positions : positions + velocities], numbers[positions + velocities :]
    return Joints(whole * SECOND + part, layout.names, *arrays)


def read_stamp(raw: bytes) -> int:
    """Of any message that begins with a header."""
    whole, part = struct.unpack_from("<iI" if raw[1] else ">iI", raw, 4)
    return int(whole * SECOND + part)


def write_command(stamp: int, frame: str, episode: str, target: Array, gripper: float, fault: str) -> bytes:
    raw = _pack(stamp, _text(frame) + _text(episode) + struct.pack("<I", len(target)), [*target.tolist(), gripper])
    return raw + _text(fault)[: len(fault.encode()) + 5]


def read_command(raw: bytes) -> tuple[int, str, Array, float, str]:
    layout = locate(COMMAND.kind, raw)
    (whole, part, *target, gripper), (episode, fault) = layout.numbers.unpack_from(raw), layout.names
    return whole * SECOND + part, episode, np.array(target), gripper, fault


def locate(kind: str, raw: bytes) -> Layout:
    """A topic's messages are nearly always laid out as its last was, which is quick to confirm."""
    if (known := _known.get(key := (kind, len(raw)))) and known.fixed.unpack_from(raw) == known.content:
        return known.layout
    try:
        layout = _walk(kind, _Cursor(raw))
    except _MALFORMED:
        raise UserError(f"a message is not a valid {kind}; check its publisher") from None
    spans = pairwise([range(0), *layout.fixed])
    fixed = struct.Struct("".join(f"{span.start - last.stop}x{len(span)}s" for last, span in spans))
    if len(_known) > MOST_LAYOUTS:
        _known.clear()
    _known[key] = _Known(layout, fixed, fixed.unpack_from(raw))
    return layout


class _Known(NamedTuple):
    layout: Layout
    fixed: struct.Struct
    content: tuple[bytes, ...]


_known: dict[tuple[str, int], _Known] = {}


def _walk(kind: str, cursor: "_Cursor") -> Layout:
    frame = cursor.text()
    if kind == JOINTS:
        names = [cursor.text() for _ in range(cursor.count())]
        arrays = [cursor.doubles(cursor.count()) for _ in range(3)]
    elif kind == COMMAND.kind:
        names, arrays = [cursor.text()], [cursor.doubles(cursor.count()), cursor.doubles(1)]
        names.append(cursor.text())
    else:
        names, arrays = [], [cursor.doubles(_SIZES[kind])]
    spans = pairwise([(_HEAD, 0), *arrays])
    numbers = "".join(f"{at - last - 8 * size}x{count}d" for (last, size), (at, count) in spans)
    return Layout(cursor.order, frame, names, arrays, cursor.fixed, struct.Struct(f"{cursor.order}4xiI{numbers}"))


class _Cursor:
    """It starts after the header's stamp. Padding may hold anything, and is not among `fixed`."""

    def __init__(self, raw: bytes) -> None:
        if raw[0]:
            raise ValueError
        self.order, self.fixed = "<" if raw[1] else ">", [range(2)]
        self._raw, self._at = raw, _HEAD

    def count(self) -> int:
        start = self._at + -self._at % 4
        self._at = start + 4
        self.fixed.append(range(start, self._at))
        return int(struct.unpack_from(self.order + "I", self._raw, start)[0])

    def text(self) -> str:
        size = self.count()
        self.fixed.append(range(self._at, self._at + size))
        self._at += size
        if self._at > len(self._raw):
            raise ValueError
        return str(self._raw[self._at - size : self._at - 1], "utf-8")

    def doubles(self, count: int) -> tuple[int, int]:
        start = self._at + ((4 - self._at) % 8 if count else 0)
        self._at = start + 8 * count
        if self._at > len(self._raw):
            raise ValueError
        return start, count


def _pack(stamp: int, texts: bytes, numbers: list[float]) -> bytes:
    return _form(len(texts), len(numbers)).pack(_LITTLE_ENDIAN, stamp // SECOND, stamp % SECOND, texts, *numbers)


@lru_cache(64)
def _form(size: int, count: int) -> struct.Struct:
    return struct.Struct(f"<4siI{size + (-size % 8 if count else 0)}s{count}d")


@lru_cache(64)
def _text(text: str) -> bytes:
    content = text.encode() + b"\0"
    return struct.pack("<I", len(content)) + content + bytes(-len(content) % 4)


@lru_cache(64)
def _names(names: tuple[str, ...]) -> bytes:
    return _text("") + struct.pack("<I", len(names)) + b"".join(map(_text, names))
