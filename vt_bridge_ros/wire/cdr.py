"""Serialising any message type with rosbags, in CDR, the wire format of ROS 2.

`kind` is a type's full name, such as "std_msgs/msg/Header". Stamps are in nanoseconds. The messages that come at every
control tick go through `samples` instead, which is ten times quicker.
"""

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

# The bytes before a message's fields. The second is 1 for little-endian and 0 for big-endian.
ENCAPSULATION_BYTES = 4


@cache
def typestore() -> Typestore:
    """Return rosbags' store of Jazzy's types, and of ours from the same .msg files that rosidl compiled."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for path in sorted((share_directory() / "msg").glob("*.msg")):
        store.register(get_types_from_msg(path.read_text(), f"vt_bridge/msg/{path.stem}"))
    return store


@cache
def describe(kind: str) -> tuple[bytes, str]:
    """Return a type's definition and hash, as bags store them. Both are empty for an unknown type."""
    store = typestore()
    if kind not in store.types:
        return b"", ""
    definition, _ = store.generate_msgdef(kind, ros_version=2)
    return definition.encode(), store.hash_rihs01(kind)


def has_header(kind: str) -> bool:
    """Return whether a type is known and its first field is a header."""
    if kind not in typestore().types:
        return False
    _, fields = typestore().fielddefs[kind]
    if not fields:
        return False
    _, (_, field_type) = fields[0]
    return field_type == "std_msgs/msg/Header"


def make(kind: str, *fields: Any) -> Any:
    """Return a message object from its fields, in the order of its definition."""
    # The serialiser copies an array's memory as it is, so that must be contiguous.
    contiguous = [np.ascontiguousarray(field) if isinstance(field, np.ndarray) else field for field in fields]
    return typestore().types[kind](*contiguous)


def encode(kind: str, *fields: Any) -> bytes:
    """Return a serialised message from its fields, in the order of its definition."""
    return bytes(typestore().serialize_cdr(make(kind, *fields), kind))


def decode(kind: str, raw: bytes) -> Any:
    """Return the message object for serialised bytes, or raise a `UserError` if they are malformed.

    Unlike `Typestore.deserialize_cdr`, this accepts the spare bytes that rclpy leaves after an empty array.
    """
    definition = typestore().get_msgdef(kind)
    with suppress(IndexError, ValueError, SerdeError, struct.error):
        read = definition.deserialize_cdr_le if raw[1] else definition.deserialize_cdr_be
        message, end = read(raw[ENCAPSULATION_BYTES:], 0, definition.cls, typestore())
        if ENCAPSULATION_BYTES + end <= len(raw):
            return message
    raise UserError(f"a message is not a valid {kind}; check its publisher")


def make_time(stamp: int) -> Any:
    return make("builtin_interfaces/msg/Time", *divmod(stamp, SECOND))


def read_time(time: Any) -> int:
    return int(time.sec * SECOND + time.nanosec)


def read_stamp(kind: str, raw: bytes) -> int:
    """Decode a whole message, and return the stamp of its header."""
    return read_time(decode(kind, raw).header.stamp)


def make_header(stamp: int, frame: str = "") -> Any:
    return make("std_msgs/msg/Header", make_time(stamp), frame)
