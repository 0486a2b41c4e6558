"""Serialisation, and the parts that many messages have."""

import struct
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.system.resources import share_directory


@cache
def typestore() -> Typestore:
    """Jazzy's types, and ours from the same .msg files that rosidl compiled."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for path in sorted((share_directory() / "msg").glob("*.msg")):
        store.register(get_types_from_msg(path.read_text(), f"vt_bridge/msg/{path.stem}"))
    return store


@cache
def describe(kind: str) -> tuple[bytes, str]:
    """A type's definition and hash, as bags hold them. Both are empty for a type that we do not know."""
    if kind not in typestore().types:
        return b"", ""
    return typestore().generate_msgdef(kind, ros_version=2)[0].encode(), typestore().hash_rihs01(kind)


def has_header(kind: str) -> bool:
    fields = typestore().fielddefs[kind][1] if kind in typestore().types else []
    return bool(fields) and fields[0][1][1] == "std_msgs/msg/Header"


def make(kind: str, *fields: Any) -> Any:
    # The serialiser takes an array's memory as it lies.
    return typestore().types[kind](*(np.ascontiguousarray(f) if isinstance(f, np.ndarray) else f for f in fields))


def encode(kind: str, *fields: Any) -> bytes:
    return bytes(typestore().serialize_cdr(make(kind, *fields), kind))


def decode(kind: str, raw: bytes) -> Any:
    """Unlike `Typestore.deserialize_cdr`, accept the spare bytes that rclpy leaves after an empty array."""
    definition = typestore().get_msgdef(kind)
    with suppress(IndexError, ValueError, SerdeError, struct.error):
        read = definition.deserialize_cdr_le if raw[1] else definition.deserialize_cdr_be
        message, end = read(raw[4:], 0, definition.cls, typestore())
        if end + 4 <= len(raw):
            return message
    raise UserError(f"a message is not a valid {kind}; check its publisher")


def make_time(stamp: int) -> Any:
    return make("builtin_interfaces/msg/Time", *divmod(stamp, SECOND))


def read_time(time: Any) -> int:
    return int(time.sec * SECOND + time.nanosec)


def read_stamp(kind: str, raw: bytes) -> int:
    return read_time(decode(kind, raw).header.stamp)


def make_header(stamp: int, frame: str = "") -> Any:
    return make("std_msgs/msg/Header", make_time(stamp), frame)
