"""Reading a whole bag: a folder or a bare file, split or not, compressed or not.

The storage files are what counts. metadata.yaml is not needed, and where it disagrees with them, that is reported.
"""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import zstandard

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.data.bags.contents import CDR, Contents, DamageError, Message
from vt_bridge_ros.data.bags.mcap_file import MAX_RECORD_BYTES, McapFile
from vt_bridge_ros.data.bags.metadata import METADATA, list_at, parse_metadata, read_metadata
from vt_bridge_ros.data.bags.sqlite_file import read_sqlite

# The name of a file that holds messages.
STORAGE_FILE = re.compile(
    r"(?P<stem>[^.].*?)(?P<format>\.mcap|\.db3)(?P<compression>\.zstd?)?", re.IGNORECASE | re.DOTALL
)


class Bag:
    """A bag that is opened for reading. Its `contents` are complete once `messages` has run to its end."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.contents = Contents()
        self.metadata = read_metadata(path)
        listed = {Path(str(name)).name for name in list_at(self.metadata, "relative_file_paths")}
        self._files = [path] if path.is_file() else storage_files(path, frozenset(listed))
        if not self._files or not STORAGE_FILE.fullmatch(self._files[0].name):
            raise UserError("it holds no .mcap or .db3 file; give a ROS 2 bag, or bring tables in with `import`")
        formats = {_serialisation_format(topic) for topic in list_at(self.metadata, "topics_with_message_count")}
        if formats and formats.isdisjoint((CDR, "")):
            raise UserError(f"its messages are serialised as {min(formats)!r}, not cdr; use `ros2 bag convert`")
        if path.is_dir() and not self.metadata:
            self.contents.damage.append(f"its {METADATA} is missing or unreadable, so its files were read without it")
        # Only the numbers are compared, since a bag that was renamed with its files lists none of their names.
        if len(self._files) < len(listed):
            missing = sorted(listed - {file.name for file in self._files})
            self.contents.damage.append(f"{', '.join(missing)}, which its {METADATA} lists, is missing; restore it")

    @property
    def custom_data(self) -> object:
        """The bag's labels as stored: in metadata.yaml or, without that, in the copy inside a storage file."""
        metadata = self.metadata or parse_metadata(self.contents.embedded_metadata)
        return metadata.get("custom_data")

    def messages(self) -> Iterator[Message]:
        """Yield all intact messages in the order of writing, and note any damage in `contents`."""
        count = 0
        damage = self.contents.damage
        for file in self._files:
            try:
                for message in self._read(file):
                    count += 1
                    # A message that is compressed by itself begins with zstd's magic, and CDR with a zero.
                    yield _decompressed(message) if message[2].startswith(zstandard.FRAME_HEADER) else message
            except DamageError as error:
                damage.append(f"{file.name} {error}")
            except zstandard.ZstdError:
                damage.append(f"{file.name} is damaged inside its compression")
        if damage and not self.contents.channels:
            raise UserError(f"it cannot be read ({damage[-1]}); restore it")
        stated_count = self.metadata.get("message_count", count)
        if not damage and stated_count != count:
            damage.append(f"its {METADATA} counts {stated_count} messages, and its files hold {count}")

    def _read(self, path: Path) -> Iterator[Message]:
        name = STORAGE_FILE.fullmatch(path.name)
        assert name
        with path.open("rb") as file:
            stream: BinaryIO = file
            if name["compression"]:
                decompressed: Any = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
                stream = io.BufferedReader(decompressed)
            if name["format"].lower() == ".mcap":
                yield from McapFile(stream, self.contents)
            else:
                yield from read_sqlite(path, stream, self.contents)


def storage_files(folder: Path, listed: frozenset[str] = frozenset()) -> list[Path]:
    """Return a folder's storage files in the order of their numbers, which rosbag2 does not pad.

    Playing a bag decompresses its files beside them, and a killed recorder leaves one half compressed. So of a file
    that is there in both forms, the compressed one is taken only if it is among those `listed` in the metadata.
    """
    chosen: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        name = STORAGE_FILE.fullmatch(path.name)
        if name and path.is_file():
            uncompressed_name = name["stem"] + name["format"]
            if path.name in listed or uncompressed_name not in chosen:
                chosen[uncompressed_name] = path
    return [chosen[key] for key in sorted(chosen, key=_natural_sort_key)]


def _natural_sort_key(name: str) -> list[int | str]:
    """Return a key by which run_2 comes before run_10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", name))]


def _serialisation_format(topic: Any) -> str:
    """Return the format that a topic's entry in the metadata names, or "" if it names none."""
    with suppress(KeyError, TypeError):
        return str(topic["topic_metadata"]["serialization_format"] or "")
    return ""


def _decompressed(message: Message) -> Message:
    """Decompress a single message. A damaged one stays as it is, and so shows as malformed later."""
    channel, received, raw = message
    with suppress(zstandard.ZstdError):
        if zstandard.frame_content_size(raw) <= MAX_RECORD_BYTES:
            return channel, received, zstandard.decompress(raw, MAX_RECORD_BYTES)
    return message
