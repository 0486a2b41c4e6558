"""What reading a bag's files turns up beside the messages."""

import re
from dataclasses import dataclass, field

from vt_bridge_ros.wire.topics import Delivery, Topic

CDR = "cdr"
# Before the name of each topic that would move the robot if the bag were played.
RECORDED = "/recorded"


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
        """The same object for each file of a split bag. Its topic has the name that it had while it was live."""
        if (name, kind) not in self.channels:
            renamed = name.startswith(f"{RECORDED}/")
            topic = Topic(name.removeprefix(RECORDED) if renamed else name, kind, _delivery(qos), moves_robot=renamed)
            self.channels[name, kind] = Channel(topic, encoding, definition, language)
        return self.channels[name, kind]


def stored_name(topic: Topic) -> str:
    return RECORDED + topic.name if topic.moves_robot else topic.name


def _delivery(qos: str) -> Delivery:
    """Humble writes policies as numbers, and Jazzy as words."""
    if re.search(r"durability: (1|transient_local)\b", qos):
        return Delivery.LATCHED
    return Delivery.BEST_EFFORT if re.search(r"reliability: (2|best_effort)\b", qos) else Delivery.RELIABLE
