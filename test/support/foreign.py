"""Bags as other recorders write them, by other libraries than ours."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from mcap.writer import CompressionType, Writer
from rosbags import rosbag2

from vt_bridge_ros.data.bags.reader import Bag
from vt_bridge_ros.wire.cdr import typestore

PUBLIC = Path(__file__).parents[3] / "shared" / "data"
needs_public_data = pytest.mark.skipif(not PUBLIC.is_dir(), reason="the public recordings are not in ../shared/data")


def messages_of(bag):
    """As name, type, time and bytes."""
    return [(each.topic.name, each.topic.kind, at, raw) for each, at, raw in Bag(bag).messages()]


def write_rosbag2(path, messages, storage="SQLITE3", compression="NONE", labels=()):
    writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
    writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    for key in labels:
        writer.set_custom_data(key, labels[key])
    with writer:
        topics = dict.fromkeys((name, kind) for name, kind, *_ in messages)
        connections = {name: writer.add_connection(name, kind, typestore=typestore()) for name, kind in topics}
        for name, _, at, raw in messages:
            writer.write(connections[name], at, raw)
    return path


def write_mcap(path, messages, compression="NONE", **options):
    with path.open("wb") as file:
        writer, channels = Writer(file, compression=CompressionType[compression], **options), {}
        writer.start("ros2")
        for name, kind, at, raw in messages:
            if name not in channels:
                channels[name] = writer.register_channel(name, "cdr", writer.register_schema(kind, "ros2idl", b"?"))
            writer.add_message(channels[name], at, raw, at)
        writer.finish()
    return path


def write_humble(path, messages, journal="MEMORY"):
    """Humble's tables. With a journal of WAL, return the connection too, whose closing would merge that."""
    database = sqlite3.connect(path)
    database.executescript(
        f"PRAGMA journal_mode = {journal}; PRAGMA wal_autocheckpoint = 0;"
        "CREATE TABLE topics(id INTEGER PRIMARY KEY, name, type, serialization_format, offered_qos_profiles);"
        "CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER, timestamp INTEGER, data BLOB);"
        "CREATE INDEX timestamp_idx ON messages (timestamp ASC);"
    )
    topics = {each: number for number, each in enumerate(dict.fromkeys(each[:2] for each in messages), 1)}
    with database:
        database.executemany(
            "INSERT INTO topics VALUES (?, ?, ?, 'cdr', '')", [(n, *each) for each, n in topics.items()]
        )
        database.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?)", [(topics[m[:2]], *m[2:]) for m in messages])
    if journal == "WAL":
        return closing(database)
    database.close()
    return path


def fingerprint(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}
