"""One standard rosbag2 (MCAP) for one episode."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.data.labels import Labels
from vt_bridge_ros.system.files import refuse_existing
from vt_bridge_ros.wire.cdr import typestore
from vt_bridge_ros.wire.topics import Delivery, Topic

UNFINISHED = ".unfinished"


class BagWriter:
    """The bag grows in a hidden folder and takes its place when closed, so a visible bag is a whole one."""

    def __init__(self, path: Path, topics: Sequence[Topic], labels: Labels) -> None:
        refuse_existing(path)
        self.path = path
        self.labels = labels
        self._folder = _unused_folder(path.parent / UNFINISHED, path.name)
        self._writer = Writer(self._folder / path.name, version=9, storage_plugin=StoragePlugin.MCAP)
        # MCAP's own chunk compression, which every reader undoes by itself.
        self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._writer.open()
        self._connections = {
            topic.name: self._writer.add_connection(
                topic.name, topic.kind, typestore=typestore(), offered_qos_profiles=[_qos(topic.delivery)]
            )
            for topic in topics
        }

    def write(self, topic: Topic, raw: bytes, received: int) -> None:
        self._writer.write(self._connections[topic.name], received, raw)

    def close(self, closing_labels: Mapping[str, str]) -> None:
        for key, value in {**self.labels.as_strings(), **closing_labels}.items():
            self._writer.set_custom_data(key, value)
        self._writer.close()
        if self.path.exists():
            raise UserError(f"{self.path} appeared during the recording; the new bag is in {self._folder}")
        self._writer.path.rename(self.path)
        self._folder.rmdir()


def _unused_folder(parent: Path, name: str) -> Path:
    """What a killed recorder left is the user's data too, and stays."""
    number = 0
    while (folder := parent / f"{name}.{number}").exists():
        number += 1
    return folder


def _qos(delivery: Delivery) -> Qos:
    reliability = QosReliability.BEST_EFFORT if delivery == Delivery.BEST_EFFORT else QosReliability.RELIABLE
    durability = QosDurability.TRANSIENT_LOCAL if delivery == Delivery.LATCHED else QosDurability.VOLATILE
    unset = QosTime(0, 0)
    return Qos(QosHistory.KEEP_LAST, 10, reliability, durability, unset, unset, QosLiveliness.AUTOMATIC, unset, False)
