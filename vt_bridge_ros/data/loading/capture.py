"""Reading a bag in one pass, into one track of arrays for each topic. What the tracks mean is for a profile to say."""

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
from vt_bridge_ros.data.labels import Labels, labels_from_custom_data
from vt_bridge_ros.data.loading.imported import TOPIC_PREFIX
from vt_bridge_ros.wire import cdr, images, tables
from vt_bridge_ros.wire.topics import STATUS, Topic

# Messages are decoded this many at a time.
BATCH_SIZE = 4096
# A message with a header begins with four bytes that name its encoding, and eight of its stamp.
STAMP_END_BYTE = 12
# An image's checksum is taken from about this many evenly spaced bytes.
CHECKSUM_BYTES = 2**14
# Stands for an image that could be read, and was not kept.
UNSTORED_IMAGE = ()

# Keeps a decoded image, and returns what gives its pixels later.
type ImageStore = Callable[[Image.Image], ArrayLike]


class Track:
    """The times of one topic's messages. `flush` must be called after the last message."""

    def __init__(self, channel: Channel) -> None:
        self.topic = channel.topic
        self.count = 0
        self._has_stamps = channel.encoding == CDR and cdr.has_header(channel.topic.kind)
        self._pending_raws: list[bytes] = []
        self._pending_received: list[int] = []
        self._received_batches = [np.empty(0, np.int64)]
        self._stamp_batches = [np.empty(0, np.int64)]

    def add(self, received: int, raw: bytes) -> None:
        """Add a serialised message, with its time of arrival."""
        self._buffer(received, raw[:STAMP_END_BYTE])

    def flush(self) -> None:
        """Decode the buffered messages."""
        count = len(self._pending_raws)
        stamps = tables.read_stamps(self._pending_raws) if self._has_stamps else np.zeros(count, np.int64)
        self._stamp_batches.append(stamps)
        self._received_batches.append(np.array(self._pending_received, np.int64))
        self.count += count
        self._pending_raws = []
        self._pending_received = []

    @cached_property
    def received(self) -> Stamps:
        """Each message's time of arrival, by the recorder's clock."""
        return np.concatenate(self._received_batches)

    @cached_property
    def stamps(self) -> Stamps:
        """Each message's header stamp, or zeros for a type that is not known to have a header."""
        return np.concatenate(self._stamp_batches)

    def _buffer(self, received: int, raw: bytes) -> None:
        self._pending_raws.append(raw)
        self._pending_received.append(received)
        if len(self._pending_received) == BATCH_SIZE:
            self.flush()


class SampleTrack(Track):
    """A track of poses, wrenches or joint states, whose numbers are decoded into `tables`."""

    # It buffers whole messages. An alias saves a call for each of them.
    add = Track._buffer

    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)
        self.tables: list[tables.Table] = []

    def flush(self) -> None:
        for rows, message in tables.read_tables(self.topic.kind, self._pending_raws):
            self.tables.append(tables.Table(self.count + rows, message))
        super().flush()


class ImageTrack(Track):
    """A camera's track. Without a `store`, it decodes images only until one can be read, and trusts the rest."""

    def __init__(self, channel: Channel, store: ImageStore | None) -> None:
        super().__init__(channel)
        # Equal checksums show a frozen camera.
        self.checksums: list[int] = []
        # For each message what the store returned, or UNSTORED_IMAGE, or None if it cannot be read.
        self.images: list[ArrayLike | None] = []
        # Why the last unreadable image could not be read.
        self.error = ""
        self._store = store

    def add(self, received: int, raw: bytes) -> None:
        super().add(received, raw)
        # The step is made odd, and so is never zero.
        step = (len(raw) // CHECKSUM_BYTES) | 1
        self.checksums.append(crc32(raw[STAMP_END_BYTE::step]))
        if not self._store and self.images and self.images[-1] is not None:
            self.images.append(UNSTORED_IMAGE)
            return
        try:
            _, image = images.read_image(raw, received, self.topic.kind)
        except UserError as error:
            self.error = str(error)
            self.images.append(None)
        else:
            self.images.append(self._store(image) if self._store else UNSTORED_IMAGE)


class EventTrack(Track):
    """A track that keeps its `messages` as they were serialised."""

    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)
        self.messages: list[bytes] = []

    def add(self, received: int, raw: bytes) -> None:
        super().add(received, raw)
        self.messages.append(raw)


@dataclass(frozen=True)
class Capture:
    """What one pass over a bag has found."""

    path: Path
    labels: Labels
    # All the bag's topics.
    topics: list[Topic]
    # The topics that were asked for, by name.
    tracks: dict[str, Track]
    # One line for the user about each defect of the bag's files.
    damage: list[str]


def read_capture(path: Path, names: Collection[str] | None = None, store: ImageStore | None = None) -> Capture:
    """Read the topics with these `names` from a bag, or all topics. Images are kept only if there is a `store`.

    The guard's status and the topics that `import` wrote are always read.
    """
    bag = Bag(path)
    # None for a channel that is not wanted.
    tracks: dict[Channel, Track | None] = {}
    for channel, received, raw in bag.messages():
        try:
            track = tracks[channel]
        except KeyError:
            track = tracks[channel] = _new_track(channel, names, store)
        if track is not None:
            track.add(received, raw)
    channels = bag.contents.channels.values()
    for channel in channels:
        if channel not in tracks:
            tracks[channel] = _new_track(channel, names, store)
    by_name: dict[str, Track] = {}
    for track in filter(None, tracks.values()):
        track.flush()
        name = track.topic.name
        # A name may have been used with a second type.
        if name in by_name:
            name = f"{name} ({track.topic.kind})"
        by_name[name] = track
    labels = labels_from_custom_data(bag.custom_data, path)
    return Capture(path, labels, [channel.topic for channel in channels], by_name, bag.contents.damage)


def _new_track(channel: Channel, names: Collection[str] | None, store: ImageStore | None) -> Track | None:
    """Return the kind of track that suits a channel, or None if the channel is not wanted."""
    topic = channel.topic
    if topic.name == STATUS.name and topic.kind == STATUS.kind:
        return EventTrack(channel)
    if names is not None and topic.name not in names and not topic.name.startswith(TOPIC_PREFIX):
        return None
    if channel.encoding == CDR and topic.kind in images.KINDS:
        return ImageTrack(channel, store)
    if channel.encoding == CDR and topic.kind in tables.KINDS:
        return SampleTrack(channel)
    return Track(channel)
