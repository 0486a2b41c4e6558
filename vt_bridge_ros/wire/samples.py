"""Fast serialisation of the messages that come at every control tick: PoseStamped, WrenchStamped, JointState, Command.

This is written by hand because rosbags' general serialiser takes ten times as long for each message, which adds up to
a third of a tick at 1 kHz. test/wire/test_samples.py checks that both give the same bytes.

A message in CDR, the wire format of ROS 2, is:

    bytes 0 to 3     the encapsulation: byte 1 is 1 for little-endian and 0 for big-endian
    bytes 4 to 11    header.stamp: int32 seconds and uint32 nanoseconds
    from byte 12     header.frame_id, and then the other fields in order

A string is a uint32 length and that many bytes, the last of which is zero. A sequence is a uint32 count and its items.
Each number is aligned to its own size, counted from the end of the encapsulation.

A topic's messages nearly always differ only in their stamp and their numbers. So a reader parses the first one into a
`Layout`, and reads the following ones with a single `struct` call.
"""

import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array, Configuration
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.wire.cdr import ENCAPSULATION_BYTES
from vt_bridge_ros.wire.topics import COMMAND, JOINTS, POSE, WRENCH

_LITTLE_ENDIAN_ENCAPSULATION = b"\0\1\0\0"
# The offset of the first byte after the encapsulation and the stamp.
STAMP_END = 12
_UINT32_BYTES = 4
FLOAT64_BYTES = 8
# The number of float64 values after the header.
_VALUE_COUNTS = {POSE: 7, WRENCH: 6}
_CACHE_SIZE = 64


class Stamped(NamedTuple):
    """A PoseStamped or a WrenchStamped, with its seven or six numbers in the order of the message."""

    stamp: int
    frame: str
    values: Array


class Joints(NamedTuple):
    """A JointState. Any of its arrays may be empty."""

    stamp: int
    name: list[str]
    position: Array
    velocity: Array
    effort: Array


class ArraySpan(NamedTuple):
    """Where a message holds a run of float64 values."""

    offset: int
    length: int


class Layout(NamedTuple):
    """The structure of a serialised message. Messages that agree in their `fixed_bytes` have the same layout."""

    # "<" or ">", as `struct` and numpy write it.
    byte_order: str
    frame: str
    # The strings after the header: a JointState's names, or a Command's episode and fault.
    strings: list[str]
    arrays: list[ArraySpan]
    # The offsets of the byte order, the counts and the strings. Padding may hold anything, and is left out.
    fixed_bytes: list[range]
    # Unpacks the stamp's seconds and nanoseconds, followed by the values of all arrays.
    numbers: struct.Struct


def write_stamped(stamp: int, frame: str, values: Array) -> bytes:
    """Serialise a PoseStamped from seven values, or a WrenchStamped from six."""
    return _pack(stamp, _padded_string(frame), values.tolist())


def read_stamped(kind: str, raw: bytes) -> Stamped:
    """Deserialise a message whose type `kind` is POSE or WRENCH."""
    layout = layout_of(kind, raw)
    sec, nanosec, *values = layout.numbers.unpack_from(raw)
    return Stamped(sec * SECOND + nanosec, layout.frame, np.array(values))


def write_joints(stamp: int, names: Sequence[str], *arrays: Array) -> bytes:
    """Serialise a JointState without a frame. The three `arrays` are its position, velocity and effort."""
    raw = _pack(stamp, _empty_frame_and_names(tuple(names)), [])
    for values in arrays:
        raw += struct.pack("<I", len(values))
        if len(values):
            padding = (ENCAPSULATION_BYTES - len(raw)) % FLOAT64_BYTES
            raw += bytes(padding) + values.astype("<f8", copy=False).tobytes()
    return raw


def read_joints(raw: bytes) -> Joints:
    layout = layout_of(JOINTS, raw)
    sec, nanosec, *values = layout.numbers.unpack_from(raw)
    numbers = np.array(values)
    position_end = layout.arrays[0].length
    velocity_end = position_end + layout.arrays[1].length
    position = numbers[:position_end]
    velocity = numbers[position_end:velocity_end]
    effort = numbers[velocity_end:]
    return Joints(sec * SECOND + nanosec, layout.strings, position, velocity, effort)


def read_stamp(raw: bytes) -> int:
    """Return the stamp, in nanoseconds, of any message that begins with a header."""
    sec, nanosec = struct.unpack_from("<iI" if raw[1] else ">iI", raw, ENCAPSULATION_BYTES)
    return int(sec * SECOND + nanosec)


def write_command(stamp: int, frame: str, episode: str, target: Configuration, gripper: float, fault: str) -> bytes:
    before_numbers = _padded_string(frame) + _padded_string(episode) + struct.pack("<I", len(target))
    # `fault` is the last field, so no padding follows it.
    return _pack(stamp, before_numbers, [*target.tolist(), gripper]) + _string(fault)


def read_command(raw: bytes) -> tuple[int, str, Configuration, float, str]:
    """Return a Command's stamp, episode, target, gripper width and fault."""
    layout = layout_of(COMMAND.kind, raw)
    sec, nanosec, *target, gripper = layout.numbers.unpack_from(raw)
    episode, fault = layout.strings
    return sec * SECOND + nanosec, episode, np.array(target), gripper, fault


# Finding a message's layout.


class _CachedLayout(NamedTuple):
    layout: Layout
    # Unpacks the layout's fixed bytes from a message. They must equal `expected`.
    fixed_bytes: struct.Struct
    expected: tuple[bytes, ...]


# By message type and size in bytes.
_cached_layouts: dict[tuple[str, int], _CachedLayout] = {}


def layout_of(kind: str, raw: bytes) -> Layout:
    """Return a message's layout, or raise a `UserError` if it is not a valid message of type `kind`."""
    key = (kind, len(raw))
    cached = _cached_layouts.get(key)
    if cached and cached.fixed_bytes.unpack_from(raw) == cached.expected:
        return cached.layout

    try:
        layout = _parse_layout(kind, raw)
    except (IndexError, ValueError, struct.error):
        raise UserError(f"a message is not a valid {kind}; check its publisher") from None
    if len(_cached_layouts) > _CACHE_SIZE:
        _cached_layouts.clear()
    fixed_bytes = _fixed_bytes_struct(layout.fixed_bytes)
    _cached_layouts[key] = _CachedLayout(layout, fixed_bytes, fixed_bytes.unpack_from(raw))
    return layout


def _parse_layout(kind: str, raw: bytes) -> Layout:
    parser = _Parser(raw)
    frame = parser.read_string()
    if kind == JOINTS:
        strings = [parser.read_string() for _ in range(parser.read_count())]
        arrays = [parser.skip_floats(parser.read_count()) for _ in ("position", "velocity", "effort")]
    elif kind == COMMAND.kind:
        episode = parser.read_string()
        target = parser.skip_floats(parser.read_count())
        gripper = parser.skip_floats(1)
        fault = parser.read_string()
        strings = [episode, fault]
        arrays = [target, gripper]
    else:
        strings = []
        arrays = [parser.skip_floats(_VALUE_COUNTS[kind])]
    numbers = _numbers_struct(parser.byte_order, arrays)
    return Layout(parser.byte_order, frame, strings, arrays, parser.fixed_bytes, numbers)


def _fixed_bytes_struct(spans: list[range]) -> struct.Struct:
    """Return a struct that unpacks these spans of bytes, and skips ("x") what lies between them."""
    codes = ""
    end = 0
    for span in spans:
        codes += f"{span.start - end}x{len(span)}s"
        end = span.stop
    return struct.Struct(codes)


def _numbers_struct(byte_order: str, arrays: list[ArraySpan]) -> struct.Struct:
    """Return a struct that unpacks the stamp and these arrays, and skips ("x") what lies between them."""
    codes = f"{byte_order}{ENCAPSULATION_BYTES}xiI"
    end = STAMP_END
    for offset, length in arrays:
        codes += f"{offset - end}x{length}d"
        end = offset + FLOAT64_BYTES * length
    return struct.Struct(codes)


class _Parser:
    """Steps through a message's fields from the end of its stamp, and notes which bytes determine its layout."""

    def __init__(self, raw: bytes) -> None:
        if raw[0]:
            raise ValueError("unknown encapsulation")
        self.byte_order = "<" if raw[1] else ">"
        self.fixed_bytes = [range(2)]
        self._raw = raw
        self._offset = STAMP_END

    def read_count(self) -> int:
        span = self._take(_UINT32_BYTES, alignment=_UINT32_BYTES)
        self.fixed_bytes.append(span)
        return int(struct.unpack_from(self.byte_order + "I", self._raw, span.start)[0])

    def read_string(self) -> str:
        span = self._take(self.read_count())
        self.fixed_bytes.append(span)
        return str(self._raw[span.start : span.stop - 1], "utf-8")

    def skip_floats(self, count: int) -> ArraySpan:
        # An empty sequence has no padding.
        span = self._take(FLOAT64_BYTES * count, alignment=FLOAT64_BYTES if count else 1)
        return ArraySpan(span.start, count)

    def _take(self, size: int, alignment: int = 1) -> range:
        """Step over any padding and then `size` bytes, and return the offsets of those bytes."""
        start = self._offset + (ENCAPSULATION_BYTES - self._offset) % alignment
        self._offset = start + size
        if self._offset > len(self._raw):
            raise ValueError("the message is cut short")
        return range(start, self._offset)


# Writing. The pieces that do not change from one tick to the next are cached.


def _pack(stamp: int, before_numbers: bytes, numbers: list[float]) -> bytes:
    """Return the encapsulation, the stamp, the serialised fields `before_numbers`, and the numbers as float64."""
    message = _message_struct(len(before_numbers), len(numbers))
    return message.pack(_LITTLE_ENDIAN_ENCAPSULATION, stamp // SECOND, stamp % SECOND, before_numbers, *numbers)


@lru_cache(_CACHE_SIZE)
def _message_struct(size_before_numbers: int, count: int) -> struct.Struct:
    padding = -size_before_numbers % FLOAT64_BYTES if count else 0
    return struct.Struct(f"<4siI{size_before_numbers + padding}s{count}d")


@lru_cache(_CACHE_SIZE)
def _string(text: str) -> bytes:
    content = text.encode() + b"\0"
    return struct.pack("<I", len(content)) + content


@lru_cache(_CACHE_SIZE)
def _padded_string(text: str) -> bytes:
    """Return a serialised string, padded so that a uint32 can follow it."""
    serialised = _string(text)
    return serialised + bytes(-len(serialised) % _UINT32_BYTES)


@lru_cache(_CACHE_SIZE)
def _empty_frame_and_names(names: tuple[str, ...]) -> bytes:
    return _padded_string("") + struct.pack("<I", len(names)) + b"".join(map(_padded_string, names))
