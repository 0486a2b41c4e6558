"""A bag's channels and messages, and what else reading its files reveals: embedded metadata, and damage."""

import re
from dataclasses import dataclass, field

from vt_bridge_ros.wire.topics import Delivery, Topic

CDR = "cdr"
# The encoding of a message definition in the syntax of .msg files.
ROS2MSG = "ros2msg"
# A topic that would move the robot is stored under this prefix, so that playing the bag is harmless.
RECORDED_PREFIX = "/recorded"


@dataclass(frozen=True, eq=False)
class Channel:
    """A topic as a bag holds it, with the encoding of its messages and the definition of their type."""

    topic: Topic
    encoding: str = CDR
    # Humble's sqlite3 bags have none.
    definition: bytes = b""
    definition_encoding: str = ROS2MSG


# The channel, the time of arrival in nanoseconds, and the serialised message. A plain tuple is the quickest to make.
type Message = tuple[Channel, int, bytes]


class DamageError(Exception):
    """The rest of a file cannot be read. The text continues a sentence that begins with the file's name."""


@dataclass
class Contents:
    """What has been found so far in a bag's files, apart from the messages."""

    # By topic name and message type, as stored.
    channels: dict[tuple[str, str], Channel] = field(default_factory=dict)
    # The copy of metadata.yaml that Jazzy and later keep in each file.
    embedded_metadata: str = ""
    # One line for the user about each defect.
    damage: list[str] = field(default_factory=list)

    def channel(
        self, name: str, kind: str, encoding: str, qos: str, definition: bytes, definition_encoding: str
    ) -> Channel:
        """Return the channel of a stored topic, and add it if it is new.

        All files of a split bag get the same object. Its topic has the name that it had while it was live.
        """
        if (name, kind) not in self.channels:
            prefixed = name.startswith(f"{RECORDED_PREFIX}/")
            live_name = name.removeprefix(RECORDED_PREFIX) if prefixed else name
            topic = Topic(live_name, kind, _delivery(qos), moves_robot=prefixed)
            self.channels[name, kind] = Channel(topic, encoding, definition, definition_encoding)
        return self.channels[name, kind]


def stored_name(topic: Topic) -> str:
    """Return the name under which a topic is written to a bag."""
    return RECORDED_PREFIX + topic.name if topic.moves_robot else topic.name


def _delivery(qos: str) -> Delivery:
    """Read a topic's stored QoS profiles. Humble writes the policies as numbers, and Jazzy as words."""
    if re.search(r"durability: (1|transient_local)\b", qos):
        return Delivery.LATCHED
    if re.search(r"reliability: (2|best_effort)\b", qos):
        return Delivery.BEST_EFFORT
    return Delivery.RELIABLE
