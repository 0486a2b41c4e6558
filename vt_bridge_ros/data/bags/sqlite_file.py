"""Reading a rosbag2 sqlite3 file without changing it.

SQLite writes beside a file that it opens. So a file is opened as immutable or, where SQLite has to recover it, copied.
"""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import zstandard

from vt_bridge_ros.data.bags.contents import ROS2MSG, Channel, Contents, DamageError, Message

# rosbag2 leaves the page size at SQLite's default.
PAGE_BYTES = 4096
_JOURNAL_SUFFIXES = ("-wal", "-journal")
_MESSAGES_AFTER_ID = "SELECT id, topic_id, timestamp, data FROM messages WHERE id > ? ORDER BY id"
_CUT_SHORT = "is cut short or damaged, as by a power loss"


def read_sqlite(path: Path, stream: BinaryIO, contents: Contents) -> Iterator[Message]:
    """Yield a file's intact messages, and then raise `DamageError` if there were more.

    `stream` gives the file's bytes, decompressed. The channels and embedded metadata are added to `contents`.
    """
    journal_suffixes = [suffix for suffix in _JOURNAL_SUFFIXES if _has_content(Path(f"{path}{suffix}"))]
    if path.suffix == ".db3" and not journal_suffixes and path.stat().st_size % PAGE_BYTES == 0:
        yield from _messages(f"{path.absolute().as_uri()}?immutable=1", contents)
        return
    with TemporaryDirectory() as folder:
        copy = Path(folder) / "bag.db3"
        with copy.open("wb") as file, suppress(zstandard.ZstdError):
            shutil.copyfileobj(stream, file)
        # Drop a partial page. SQLite would fill its rest with zeros, which would end up in an image.
        size = copy.stat().st_size
        os.truncate(copy, size - size % PAGE_BYTES)
        for suffix in journal_suffixes:
            shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
        yield from _messages(copy.as_uri(), contents)


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _messages(uri: str, contents: Contents) -> Iterator[Message]:
    with closing(sqlite3.connect(uri, uri=True)) as database:
        try:
            # This lets it open a file that is shorter than its header says.
            database.execute("PRAGMA writable_schema = ON")
            channels = _read_channels(database, contents)
        except (sqlite3.DatabaseError, KeyError, UnicodeError) as error:
            raise DamageError(f"is no sqlite3 bag, or has lost its list of topics ({error})") from None
        last_id = 0
        try:
            for message_id, topic_id, received, raw in database.execute(_MESSAGES_AFTER_ID, [-1]):
                last_id = message_id
                if not (topic_id in channels and type(received) is int and type(raw) is bytes):
                    raise DamageError(_CUT_SHORT)
                yield channels[topic_id], received, raw
        except sqlite3.DatabaseError:
            # The cursor reads one row ahead, and so withholds the last whole one.
            with suppress(sqlite3.DatabaseError, KeyError):
                for _, topic_id, received, raw in database.execute(f"{_MESSAGES_AFTER_ID} LIMIT 1", [last_id]):
                    yield channels[topic_id], received, raw
            raise DamageError(_CUT_SHORT) from None


def _read_channels(database: sqlite3.Connection, contents: Contents) -> dict[int, Channel]:
    """Add the file's channels and embedded metadata to `contents`, and return the channels by topic id."""
    definitions = {}
    # Humble has neither table.
    with suppress(sqlite3.DatabaseError):
        rows = database.execute("SELECT topic_type, encoded_message_definition, encoding FROM message_definitions")
        definitions = {kind: (str(text).encode(), encoding) for kind, text, encoding in rows}
        # The last copy is the newest.
        for (text,) in database.execute("SELECT metadata FROM metadata ORDER BY id"):
            contents.embedded_metadata = text
    topics = database.execute("SELECT * FROM topics")
    column_names = [column[0] for column in topics.description]
    channels = {}
    for values in topics:
        row = dict(zip(column_names, map(str, values), strict=True))
        qos = row.get("offered_qos_profiles", "")
        definition, definition_encoding = definitions.get(row["type"], (b"", ROS2MSG))
        channels[values[0]] = contents.channel(
            row["name"], row["type"], row["serialization_format"], qos, definition, definition_encoding
        )
    return channels
