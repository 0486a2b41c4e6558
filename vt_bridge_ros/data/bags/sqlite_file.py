"""A rosbag2 sqlite3 file. SQLite writes beside a file that it opens, unless told that it may not."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import zstandard

from vt_bridge_ros.data.bags.contents import Channel, Contents, DamageError, Message

# rosbag2 leaves the page size at SQLite's default.
PAGE = 4096
_JOURNALS = ("-wal", "-journal")
_CUT_SHORT = "is cut short or damaged, as by a power loss"


def read_sqlite(path: Path, stream: BinaryIO, contents: Contents) -> Iterator[Message]:
    """`stream` gives the file's content, unpacked."""
    journals = [end for end in _JOURNALS if (each := Path(f"{path}{end}")).is_file() and each.stat().st_size]
    if path.suffix == ".db3" and not journals and not path.stat().st_size % PAGE:
        yield from _messages(f"{path.absolute().as_uri()}?immutable=1", contents)
        return
    with TemporaryDirectory() as folder:
        copy = Path(folder) / "bag.db3"
        with copy.open("wb") as file, suppress(zstandard.ZstdError):
            shutil.copyfileobj(stream, file)
        # SQLite would fill the rest of a page with zeros, and an image with them.
        size = copy.stat().st_size
        os.truncate(copy, size - size % PAGE)
        for end in journals:
            shutil.copyfile(f"{path}{end}", f"{copy}{end}")
        yield from _messages(copy.as_uri(), contents)


def _messages(uri: str, contents: Contents) -> Iterator[Message]:
    with closing(sqlite3.connect(uri, uri=True)) as database:
        try:
            # This lets it open a file that is shorter than its header says.
            database.execute("PRAGMA writable_schema = ON")
            channels = _channels(database, contents)
        except (sqlite3.DatabaseError, KeyError, UnicodeError) as error:
            raise DamageError(f"is no sqlite3 bag, or has lost its list of topics ({error})") from None
        last, query = 0, "SELECT id, topic_id, timestamp, data FROM messages WHERE id > ? ORDER BY id"
        try:
            for last, topic, received, raw in database.execute(query, [-1]):  # noqa: B007
                if not (topic in channels and type(received) is int and type(raw) is bytes):
                    raise DamageError(_CUT_SHORT)
                yield channels[topic], received, raw
        except sqlite3.DatabaseError:
            # The cursor reads one row ahead, and so withholds the last whole one.
            with suppress(sqlite3.DatabaseError, KeyError):
                for _, topic, received, raw in database.execute(f"{query} LIMIT 1", [last]):
                    yield channels[topic], received, raw
            raise DamageError(_CUT_SHORT) from None


def _channels(database: sqlite3.Connection, contents: Contents) -> dict[int, Channel]:
    definitions = {}
    # Humble has neither table.
    with suppress(sqlite3.DatabaseError):
        rows = database.execute("SELECT topic_type, encoded_message_definition, encoding FROM message_definitions")
        definitions = {kind: (str(text).encode(), language) for kind, text, language in rows}
        for (contents.embedded,) in database.execute("SELECT metadata FROM metadata ORDER BY id"):
            pass
    topics, channels = database.execute("SELECT * FROM topics"), {}
    for values in topics:
        row = {column[0]: str(value) for column, value in zip(topics.description, values, strict=True)}
        facts = (row["name"], row["type"], row["serialization_format"], row.get("offered_qos_profiles", ""))
        channels[values[0]] = contents.channel(*facts, *definitions.get(row["type"], (b"", "ros2msg")))
    return channels
