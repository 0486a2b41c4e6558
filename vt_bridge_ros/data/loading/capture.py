"""One pass over a bag, into arrays for each topic. What they mean is for a profile to say."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from vt_bridge_ros.core.arrays import Stamps
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.data.bags.contents import CDR, Channel
from vt_bridge_ros.data.bags.reader import Bag
from vt_bridge_ros.data.labels import Labels, labels_of
from vt_bridge_ros.data.loading.imported import PREFIX
from vt_bridge_ros.wire import cdr, images, tables
from vt_bridge_ros.wire.topics import STATUS, Topic

BATCH = 4096
type Store = Callable[[Image.Image], ArrayLike]


class Track:
    """A topic's times. `stamps` are zero for a type with no header that we know of."""

    def __init__(self, channel: Channel) -> None:
        self.topic, self.count = channel.topic, 0
        self.stamped = channel.encoding == CDR and cdr.has_header(channel.topic.kind)
        self._raws: list[bytes] = []
        self._times: list[int] = []
        self._columns = [np.empty((2, 0), np.int64)]

    def take(self, received: int, raw: bytes) -> None:
        self._add(received, raw[:12])

    def _add(self, received: int, raw: bytes) -> None:
        self._raws.append(raw)
        self._times.append(received)
        if len(self._times) == BATCH:
            self.flush()

    def flush(self) -> None:
        stamps = tables.read_stamps(self._raws) * self.stamped
        self._columns.append(np.array([self._times, stamps], np.int64))
        self.count += len(stamps)
        self._raws, self._times = [], []

    @cached_property
    def received(self) -> Stamps:
        return np.concatenate([each[0] for each in self._columns])

    @cached_property
    def stamps(self) -> Stamps:
        return np.concatenate([each[1] for each in self._columns])


class Samples(Track):
    """Poses, wrenches or joint states."""

    take = Track._add

    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)
        self.tables: list[tables.Table] = []

    def flush(self) -> None:
        for rows, message in tables.read_tables(self.topic.kind, self._raws):
            self.tables.append(tables.Table(self.count + rows, message))
        super().flush()


class Pictures(Track):
    """For each image a checksum, and the image as stored, or None if it cannot be read.

    Without a `store`, the first that can be read stands for all.
    """

    def __init__(self, channel: Channel, store: Store | None) -> None:
        super().__init__(channel)
        self.checksums: list[int] = []
        self.pictures: list[ArrayLike | None] = []
        self.error, self._store = "", store

    def take(self, received: int, raw: bytes) -> None:
        super().take(received, raw)
        self.checksums.append(crc32(raw[12 :: len(raw) // 2**14 | 1]))
        if not self._store and self.pictures and self.pictures[-1] is not None:
            self.pictures.append(())
            return
        try:
            image = images.read_image(raw, received, self.topic.kind)[1]
        except UserError as error:
            self.error = str(error)
            self.pictures.append(None)
        else:
            self.pictures.append(self._store(image) if self._store else ())


class Events(Track):
    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)
        self.messages: list[bytes] = []

    def take(self, received: int, raw: bytes) -> None:
        super().take(received, raw)
        self.messages.append(raw)


@dataclass(frozen=True)
class Capture:
    """`topics` has all of the bag's, and `tracks` those that were asked for."""

    path: Path
    labels: Labels
    topics: list[Topic]
    tracks: dict[str, Track]
    damage: list[str]


def read_capture(
    path: Path, names: Collection[str] | None = None, store: Store | None = None, events: Collection[Topic] = (STATUS,)
) -> Capture:
    """Of these topics and all that `import` wrote, or of all. The messages of `events` are kept as they are."""
    bag, kept = Bag(path), {(topic.name, topic.kind) for topic in events}
    tracks: dict[Channel, Track] = {}

    def begin(channel: Channel) -> Callable[[int, bytes], None]:
        topic = channel.topic
        if (topic.name, topic.kind) in kept:
            tracks[channel] = Events(channel)
        elif not (names is None or topic.name in names or topic.name.startswith(PREFIX)):
            return lambda received, raw: None
        elif channel.encoding == CDR and topic.kind in images.KINDS:
            tracks[channel] = Pictures(channel, store)
        else:
            tracks[channel] = (Samples if channel.encoding == CDR and topic.kind in tables.KINDS else Track)(channel)
        return tracks[channel].take

    takers: dict[Channel, Callable[[int, bytes], None]] = {}
    for channel, received, raw in bag.messages():
        try:
            take = takers[channel]
        except KeyError:
            take = takers[channel] = begin(channel)
        take(received, raw)
    channels = bag.contents.channels.values()
    for channel in channels - takers.keys():
        begin(channel)
    by_name: dict[str, Track] = {}
    for track in tracks.values():
        track.flush()
        # A name may have been used with a second type.
        by_name[f"{track.topic.name} ({track.topic.kind})" if track.topic.name in by_name else track.topic.name] = track
    labels = labels_of(bag.custom_data, path)
    return Capture(path, labels, [each.topic for each in channels], by_name, bag.contents.damage)
