"""Writing one episode as a standard rosbag2 bag, in MCAP."""

import os
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mcap.writer import Writer

from vt_bridge_ros.data.bags.contents import ROS2MSG, Channel, stored_name
from vt_bridge_ros.data.bags.metadata import to_yaml, write_metadata
from vt_bridge_ros.data.labels import INTERRUPTED_LABELS, Labels
from vt_bridge_ros.system.files import partial_path, refuse_existing
from vt_bridge_ros.wire.cdr import describe
from vt_bridge_ros.wire.topics import Delivery, Topic

# Chunks are large, since the index that stays in memory grows with their number.
CHUNK_BYTES = 4 * 2**20


class BagWriter:
    """Writes a bag that is valid from its first moment, and labelled as interrupted until it is closed.

    So however the process ends, everything up to the last `flush` can be read. A `hidden` bag is written under a
    temporary name, and appears at `path` only when it is closed.
    """

    def __init__(self, path: Path, topics: Iterable[Topic], labels: Labels, *, hidden: bool = False) -> None:
        refuse_existing(path)
        self.path = path
        self._labels = labels.as_strings()
        self._file_name = f"{path.name}_0.mcap"
        self._folder = partial_path(path)
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir(parents=True)
        self._file = (self._folder / self._file_name).open("xb")
        self._writer: Any = Writer(self._file, CHUNK_BYTES)
        self._writer.start("ros2")
        # By message type.
        self._schema_ids: dict[str, int] = {}
        # These three are by topic name.
        self._channel_ids: dict[str, int] = {}
        self._topic_metadata: dict[str, dict[str, Any]] = {}
        self._counts: Counter[str] = Counter()
        self._first_received = 2**63
        self._last_received = 0
        for topic in topics:
            self.add(Channel(topic))
        metadata = self._metadata(INTERRUPTED_LABELS)
        self._embed(metadata)
        write_metadata(self._folder, metadata)
        if not hidden:
            self._move_into_place()

    def add(self, channel: Channel) -> None:
        """Register a topic, unless it is registered already."""
        topic = channel.topic
        if topic.name in self._channel_ids:
            return
        own_definition, type_hash = describe(topic.kind)
        if topic.kind not in self._schema_ids:
            if channel.definition:
                schema_id = self._writer.register_schema(topic.kind, channel.definition_encoding, channel.definition)
            else:
                schema_id = self._writer.register_schema(topic.kind, ROS2MSG, own_definition)
            self._schema_ids[topic.kind] = schema_id
        qos = [_qos_profile(topic.delivery)]
        self._channel_ids[topic.name] = self._writer.register_channel(
            stored_name(topic),
            channel.encoding,
            self._schema_ids[topic.kind],
            {"offered_qos_profiles": to_yaml(qos), "topic_type_hash": type_hash},
        )
        self._topic_metadata[topic.name] = {
            "name": stored_name(topic),
            "type": topic.kind,
            "serialization_format": channel.encoding,
            "offered_qos_profiles": qos,
            "type_description_hash": type_hash,
        }

    def write(self, topic: Topic, raw: bytes, received: int) -> None:
        """Add a serialised message on a registered topic, with its time of arrival in nanoseconds."""
        self._writer.add_message(self._channel_ids[topic.name], received, raw, received)
        self._counts[topic.name] += 1
        self._first_received = min(self._first_received, received)
        self._last_received = max(self._last_received, received)

    def flush(self) -> None:
        """Hand all written messages to the kernel, where they outlive this process."""
        self._writer.flush()

    def sync(self) -> None:
        """Wait until the flushed messages are on the disk, where they outlive a power loss."""
        os.fdatasync(self._file.fileno())

    def close(self, closing_labels: Mapping[str, str]) -> None:
        """Finish the bag with its index and metadata. `closing_labels` override those that it began with."""
        metadata = self._metadata(closing_labels)
        with self._file:
            self.flush()
            self._embed(metadata)
            self._writer.finish()
            self._file.flush()
            self.sync()
        write_metadata(self._folder, metadata)
        self._move_into_place()

    def abort(self) -> None:
        """Stop writing, and leave the file as far as it got. A hidden bag is removed. After `close`, do nothing."""
        with suppress(OSError):
            self._file.close()
        if self._folder != self.path:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _embed(self, metadata: Mapping[str, Any]) -> None:
        self._writer.add_metadata("rosbag2", {"serialized_metadata": to_yaml(metadata)})

    def _move_into_place(self) -> None:
        if self._folder != self.path:
            refuse_existing(self.path)
            self._folder = self._folder.rename(self.path)

    def _metadata(self, labels: Mapping[str, str]) -> dict[str, Any]:
        # Zero, while there is no message.
        start = min(self._first_received, self._last_received)
        extent = {
            "starting_time": {"nanoseconds_since_epoch": start},
            "duration": {"nanoseconds": self._last_received - start},
            "message_count": self._counts.total(),
        }
        return extent | {
            "version": 9,
            "storage_identifier": "mcap",
            "ros_distro": "jazzy",
            # These are for whole files and single messages. MCAP's chunks say themselves that they are compressed.
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [self._file_name],
            "files": [{"path": self._file_name, **extent}],
            "topics_with_message_count": [
                {"topic_metadata": topic, "message_count": self._counts[name]}
                for name, topic in self._topic_metadata.items()
            ],
            "custom_data": {**self._labels, **labels},
        }


@contextmanager
def new_bag(path: Path, topics: Iterable[Topic], labels: Labels) -> Iterator[BagWriter]:
    """Write a bag that appears whole at the end of the block, or not at all. This is for bags made from other data."""
    bag = BagWriter(path, topics, labels, hidden=True)
    try:
        yield bag
        bag.close({})
    finally:
        bag.abort()


def _qos_profile(delivery: Delivery) -> dict[str, Any]:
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
