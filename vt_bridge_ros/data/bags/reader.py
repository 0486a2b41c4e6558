"""A whole bag: a folder or a bare file, split or not, compressed or not. Its metadata only helps."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import zstandard

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.data.bags.contents import CDR, Contents, DamageError, Message
from vt_bridge_ros.data.bags.mcap_file import LARGEST_RECORD, McapFile
from vt_bridge_ros.data.bags.metadata import METADATA, entries, parse, read_metadata
from vt_bridge_ros.data.bags.sqlite_file import read_sqlite

STORAGE_FILE = re.compile(r"(?P<stem>[^.].*?)(?P<format>\.mcap|\.db3)(?P<packed>\.zstd?)?", re.IGNORECASE | re.DOTALL)


class Bag:
    """`contents` is complete once `messages` has ended."""

    def __init__(self, path: Path) -> None:
        self.path, self.contents = path, Contents()
        self.metadata = read_metadata(path)
        listed = {Path(str(name)).name for name in entries(self.metadata, "relative_file_paths")}
        self._parts = [path] if path.is_file() else storage_files(path, frozenset(listed))
        if not self._parts or not STORAGE_FILE.fullmatch(self._parts[0].name):
            raise UserError("it holds no .mcap or .db3 file; give a ROS 2 bag, or bring tables in with `import`")
        formats = {_serialisation(each) for each in entries(self.metadata, "topics_with_message_count")}
        if formats and formats.isdisjoint((CDR, "")):
            raise UserError(f"its messages are serialised as {min(formats)!r}, not cdr; use `ros2 bag convert`")
        if path.is_dir() and not self.metadata:
            self.contents.damage.append(f"its {METADATA} is missing or unreadable, so its files were read without it")
        # A bag that was renamed with its files lists none of them.
        if len(self._parts) < len(listed):
            gone = sorted(listed - {part.name for part in self._parts})
            self.contents.damage.append(f"{', '.join(gone)}, which its {METADATA} lists, is missing; restore it")

    @property
    def custom_data(self) -> object:
        return (self.metadata or parse(self.contents.embedded)).get("custom_data")

    def messages(self) -> Iterator[Message]:
        """All that are intact, in the order of writing."""
        count, damage = 0, self.contents.damage
        for part in self._parts:
            try:
                for message in self._read(part):
                    count += 1
                    # A message that is compressed by itself begins with zstd's magic, and CDR with a zero.
                    yield _unpacked(message) if message[2].startswith(zstandard.FRAME_HEADER) else message
            except DamageError as error:
                damage.append(f"{part.name} {error}")
            except zstandard.ZstdError:
                damage.append(f"{part.name} is damaged inside its compression")
        if damage and not self.contents.channels:
            raise UserError(f"it cannot be read ({damage[-1]}); restore it")
        if not damage and (stated := self.metadata.get("message_count", count)) != count:
            damage.append(f"its {METADATA} counts {stated} messages, and its files hold {count}")

    def _read(self, part: Path) -> Iterator[Message]:
        name = STORAGE_FILE.fullmatch(part.name)
        assert name
        with part.open("rb") as file:
            stream: BinaryIO = file
            if name["packed"]:
                unpacked: Any = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
                stream = io.BufferedReader(unpacked)
            mcap = name["format"].lower() == ".mcap"
            yield from McapFile(stream, self.contents) if mcap else read_sqlite(part, stream, self.contents)


def storage_files(folder: Path, listed: frozenset[str] = frozenset()) -> list[Path]:
    """In the order of their numbers, which rosbag2 does not pad.

    Playing a bag unpacks its files beside them, and a killed recorder leaves one half packed. So of a file that is
    there in both forms, the packed one counts only if the metadata lists it.
    """
    chosen: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if (name := STORAGE_FILE.fullmatch(path.name)) and path.is_file():
            key = name["stem"] + name["format"]
            chosen[key] = path if path.name in listed else chosen.get(key, path)
    return [chosen[key] for key in sorted(chosen, key=natural)]


def natural(name: str) -> list[int | str]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", name))]


def _serialisation(topic: Any) -> str:
    with suppress(KeyError, TypeError):
        return str(topic["topic_metadata"]["serialization_format"] or "")
    return ""


def _unpacked(message: Message) -> Message:
    """A damaged one stays as it is, and so shows as malformed."""
    channel, received, raw = message
    with suppress(zstandard.ZstdError):
        if zstandard.frame_content_size(raw) <= LARGEST_RECORD:
            return channel, received, zstandard.decompress(raw, LARGEST_RECORD)
    return message
