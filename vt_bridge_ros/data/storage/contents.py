"""What reading a bag's files turns up beside the messages."""

import re
from dataclasses import dataclass, field

from vt_bridge_ros.wire.topics import Delivery, Topic

CDR = "cdr"


@dataclass(frozen=True, eq=False)
class Channel:
    """A topic as a bag holds it. Humble's sqlite3 bags have no `definition`."""

    topic: Topic
    encoding: str = CDR
    definition: bytes = b""
    language: str = "ros2msg"


# With its time of arrival.
type Message = tuple[Channel, int, bytes]


class DamageError(Exception):
    """The rest of a file cannot be read. The message follows the file's name."""


@dataclass
class Contents:
    """`embedded` is the copy of metadata.yaml that Jazzy and later keep in each file."""

    channels: dict[tuple[str, str], Channel] = field(default_factory=dict)
    embedded: str = ""
    damage: list[str] = field(default_factory=list)

    def channel(self, name: str, kind: str, encoding: str, qos: str, definition: bytes, language: str) -> Channel:
        """The same object for each file of a split bag."""
        if (name, kind) not in self.channels:
            self.channels[name, kind] = Channel(Topic(name, kind, _delivery(qos)), encoding, definition, language)
        return self.channels[name, kind]


def _delivery(qos: str) -> Delivery:
    """Humble writes policies as numbers, and Jazzy as words."""
    if re.search(r"durability: (1|transient_local)\b", qos):
        return Delivery.LATCHED
    return Delivery.BEST_EFFORT if re.search(r"reliability: (2|best_effort)\b", qos) else Delivery.RELIABLE
