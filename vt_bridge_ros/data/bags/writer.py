"""One standard rosbag2 (MCAP) for one episode."""

import os
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mcap.writer import Writer

from vt_bridge_ros.data.bags.contents import Channel, stored_name
from vt_bridge_ros.data.bags.metadata import dump, write_metadata
from vt_bridge_ros.data.labels import Labels, Outcome
from vt_bridge_ros.system.files import partial_path, refuse_existing
from vt_bridge_ros.wire.cdr import describe
from vt_bridge_ros.wire.topics import Delivery, Topic

# The index that stays in memory grows with the number of chunks.
CHUNK_BYTES = 4 * 2**20


class BagWriter:
    """A recording is a bag from its first moment, labelled as interrupted until it is closed.

    So whatever ends its process, all up to the last `flush` can be read. A `hidden` one appears only when closed.
    """

    def __init__(self, path: Path, topics: Iterable[Topic], labels: Labels, *, hidden: bool = False) -> None:
        refuse_existing(path)
        self.path, self._labels = path, labels.as_strings()
        self._name, self._folder = f"{path.name}_0.mcap", partial_path(path)
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir(parents=True)
        self._file = (self._folder / self._name).open("xb")
        self._writer: Any = Writer(self._file, CHUNK_BYTES)
        self._writer.start("ros2")
        self._schemas: dict[str, int] = {}
        self._numbers: dict[str, int] = {}
        self._topics: dict[str, dict[str, Any]] = {}
        self._counts: Counter[str] = Counter()
        self._first, self._last = 2**63, 0
        for topic in topics:
            self.add(Channel(topic))
        self._describe({"outcome": Outcome.INTERRUPTED.value})
        if not hidden:
            self._reveal()

    def add(self, channel: Channel) -> None:
        """Make a topic known, once."""
        if (topic := channel.topic).name in self._numbers:
            return
        definition, digest = describe(topic.kind)
        if topic.kind not in self._schemas:
            schema = (channel.language, channel.definition) if channel.definition else ("ros2msg", definition)
            self._schemas[topic.kind] = self._writer.register_schema(topic.kind, *schema)
        qos = [_qos(topic.delivery)]
        facts = {"offered_qos_profiles": dump(qos), "topic_type_hash": digest}
        number = self._writer.register_channel(stored_name(topic), channel.encoding, self._schemas[topic.kind], facts)
        self._numbers[topic.name] = number
        self._topics[topic.name] = {
            "name": stored_name(topic),
            "type": topic.kind,
            "serialization_format": channel.encoding,
            "offered_qos_profiles": qos,
            "type_description_hash": digest,
        }

    def write(self, topic: Topic, raw: bytes, received: int) -> None:
        self._writer.add_message(self._numbers[topic.name], received, raw, received)
        self._counts[topic.name] += 1
        self._first, self._last = min(self._first, received), max(self._last, received)

    def flush(self) -> None:
        """Hand all to the kernel, where it outlives this process."""
        self._writer.flush()

    def sync(self) -> None:
        """Wait until that is on the disk, where it outlives a power loss."""
        os.fdatasync(self._file.fileno())

    def close(self, closing_labels: Mapping[str, str]) -> None:
        with self._file:
            self.flush()
            self._writer.add_metadata("rosbag2", {"serialized_metadata": dump(self._metadata(closing_labels))})
            self._writer.finish()
            self._file.flush()
            self.sync()
        write_metadata(self._folder, self._metadata(closing_labels))
        self._reveal()

    def give_up(self) -> None:
        """Leave the file as far as it got. A hidden one is removed."""
        with suppress(OSError):
            self._file.close()
        if self._folder != self.path:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _describe(self, labels: Mapping[str, str]) -> None:
        metadata = self._metadata(labels)
        self._writer.add_metadata("rosbag2", {"serialized_metadata": dump(metadata)})
        write_metadata(self._folder, metadata)

    def _reveal(self) -> None:
        if self._folder != self.path:
            refuse_existing(self.path)
            self._folder = self._folder.rename(self.path)

    def _metadata(self, labels: Mapping[str, str]) -> dict[str, Any]:
        first = min(self._first, self._last)
        extent = {
            "starting_time": {"nanoseconds_since_epoch": first},
            "duration": {"nanoseconds": self._last - first},
            "message_count": self._counts.total(),
        }
        return extent | {
            "version": 9,
            "storage_identifier": "mcap",
            "ros_distro": "jazzy",
            # These are for whole files and single messages. MCAP's chunks say themselves that they are compressed.
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [self._name],
            "files": [{"path": self._name, **extent}],
            "topics_with_message_count": [
                {"topic_metadata": each, "message_count": self._counts[name]} for name, each in self._topics.items()
            ],
            "custom_data": {**self._labels, **labels},
        }


@contextmanager
def new_bag(path: Path, topics: Iterable[Topic], labels: Labels) -> Iterator[BagWriter]:
    """A bag that is made from other data, and appears whole or not at all."""
    bag = BagWriter(path, topics, labels, hidden=True)
    try:
        yield bag
        bag.close({})
    finally:
        bag.give_up()


def _qos(delivery: Delivery) -> dict[str, Any]:
    unset = {"sec": 0, "nsec": 0}
    return {
        "history": "keep_last",
        "depth": 10,
        "reliability": "best_effort" if delivery == Delivery.BEST_EFFORT else "reliable",
        "durability": "transient_local" if delivery == Delivery.LATCHED else "volatile",
        "deadline": unset,
        "lifespan": unset,
        "liveliness": "automatic",
        "liveliness_lease_duration": unset,
        "avoid_ros_namespace_conventions": False,
    }
