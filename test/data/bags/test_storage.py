"""Whatever ROS writes is read whole, and whatever is left of it after damage."""

import json
import shutil

import numpy as np
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from support.commands import here
from support.foreign import (
    PUBLIC,
    fingerprint,
    messages_of,
    needs_public_data,
    write_humble,
    write_mcap,
    write_rosbag2,
)

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.data.bags.folders import find_bags
from vt_bridge_ros.data.bags.reader import Bag

_rng = np.random.default_rng(0)
# Each is a topic, a type, a time of arrival and the bytes. Some are larger than a page of SQLite.
MESSAGES = [
    (
        f"/topic{n % 3}",
        "std_msgs/msg/String",
        10**18 + n * 10**7,
        b"\0\1\0\0" + _rng.bytes(9000 if n % 50 == 7 else 200),
    )
    for n in range(1200)
]
FILES = {
    "plain.mcap": lambda path: write_mcap(path, MESSAGES, chunk_size=100_000),
    "one_chunk.mcap": lambda path: write_mcap(path, MESSAGES),
    "unchunked.mcap": lambda path: write_mcap(path, MESSAGES, use_chunking=False),
    "zstd.mcap": lambda path: write_mcap(path, MESSAGES, "ZSTD"),
    "lz4.mcap": lambda path: write_mcap(path, MESSAGES, "LZ4"),
    "humble #1?.db3": lambda path: write_humble(path, MESSAGES),
}


@pytest.fixture(scope="module")
def contents(tmp_path_factory):
    """The bytes of each kind of storage file, by its name."""
    folder = tmp_path_factory.mktemp("files")
    found = {name: write(folder / name).read_bytes() for name, write in FILES.items()}
    return found | {f"{name}.zstd": zstandard.compress(found[name]) for name in ("plain.mcap", "humble #1?.db3")}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A folder for Hypothesis's tests, which cannot use one that is made for each test."""
    return tmp_path_factory.mktemp("damaged")


@needs_public_data
@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("mcap/talker", 20),
        ("mcap/cdr_test", 7),
        ("mcap/bag_with_topics_and_service_events", 10),
        ("sqlite3/wbag", 6074),
        ("sqlite3/multiple_files", 3177),
        ("sqlite3/empty_bag", 0),
        ("zstd/file_compression", 775),
    ],
)
def test_each_of_rosbag2s_own_bags_gives_its_count_and_stays_as_it_was(name, count, tmp_path):
    bag = shutil.copytree(PUBLIC / "rosbag2" / name, tmp_path / name)
    before = fingerprint(bag)
    found = json.loads(here("inspect", bag, "--json"))
    assert found["messages"] == sum(each["count"] for each in found["topics"].values()) == count
    assert 0 <= found["duration_s"] < 200
    assert fingerprint(bag) == before


@needs_public_data
def test_another_serialisation_is_refused():
    with pytest.raises(UserError, match="'wrong_format', not cdr"):
        Bag(PUBLIC / "rosbag2/sqlite3/wrong_rmw_test")


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])
@pytest.mark.parametrize("compression", ["NONE", "FILE", "MESSAGE"])
def test_a_folder_is_read_whole_whatever_its_metadata_says(storage, compression, tmp_path):
    bag = write_rosbag2(tmp_path / "bag", MESSAGES, storage, compression)
    metadata = bag / "metadata.yaml"
    text = metadata.read_text()
    for change, damage in (
        (text, ""),
        (text.replace("message_count: 1200", "message_count: 7"), "counts 7 messages"),
        (text.replace("bag.", "renamed."), ""),
        (text[:40] + "[", "unreadable"),
        ("", "unreadable"),
    ):
        metadata.write_text(change)
        opened = Bag(bag)
        assert [message[1:] for message in opened.messages()] == [message[2:] for message in MESSAGES]
        assert len(opened.contents.damage) == (1 if damage else 0)
        assert damage in "".join(opened.contents.damage)


def test_each_kind_of_file_is_read_whole_and_most_of_it_when_a_tenth_is_cut_off(contents, tmp_path):
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
        assert messages_of(tmp_path / name) == MESSAGES, name
        tails = [b""]
        if name in ("plain.mcap", "unchunked.mcap"):
            # A power loss may leave zeros in place of the end.
            tails.append(bytes(len(content) // 10))
        for tail in tails:
            (tmp_path / name).write_bytes(content[: 9 * len(content) // 10] + tail)
            found = messages_of(tmp_path / name)
            assert len(found) > 600, name
            assert found == MESSAGES[: len(found)], name
            assert "cut short" in json.loads(here("inspect", tmp_path / name, "--json"))["problems"][0]


@given(st.data())
def test_a_file_that_ends_anywhere_gives_only_true_messages_and_says_so(contents, folder, data):
    name = data.draw(st.sampled_from(sorted(contents)))
    size = data.draw(st.integers(0, len(contents[name]) - 40))
    path = folder / f"cut {name}"
    path.write_bytes(contents[name][:size])
    try:
        bag = Bag(path)
        found = [message[1:] for message in bag.messages()]
    except UserError as error:
        assert "cannot be read" in str(error)  # noqa: PT017
    else:
        assert found == [message[2:] for message in MESSAGES[: len(found)]]
        assert bag.contents.damage or len(found) == len(MESSAGES)


@given(st.data())
def test_any_corrupt_bytes_give_messages_or_a_refusal(contents, folder, data):
    name = data.draw(st.sampled_from(sorted(contents)))
    content = bytearray(contents[name])
    at = data.draw(st.integers(0, 300) | st.integers(0, len(content) - 8))
    content[at : at + 8] = data.draw(st.binary(min_size=8, max_size=8))
    path = folder / f"corrupt {name}"
    path.write_bytes(content)
    try:
        found = messages_of(path)
    except UserError as error:
        assert "cannot be read" in str(error)  # noqa: PT017
    else:
        assert all(isinstance(raw, bytes) for *_, raw in found)
        if name == "plain.mcap":
            assert {*found} <= {*MESSAGES}


def test_a_damaged_chunk_costs_only_its_own_messages(contents, tmp_path):
    content = bytearray(contents["plain.mcap"])
    content[150_000] ^= 1
    (tmp_path / "bag.mcap").write_bytes(content)
    bag = Bag(tmp_path / "bag.mcap")
    found = [raw for _, _, raw in bag.messages()]
    assert 900 < len(found) < 1200
    assert found[-1] == MESSAGES[-1][3]
    assert bag.contents.damage == ["bag.mcap is damaged in 1 places, whose messages are lost"]


def test_messages_that_are_only_in_the_write_ahead_log_are_read_and_left_there(tmp_path):
    with write_humble(tmp_path / "bag.db3", MESSAGES, "WAL"):
        before = fingerprint(tmp_path)
        assert messages_of(tmp_path / "bag.db3") == MESSAGES
        assert fingerprint(tmp_path) == before


def test_split_files_are_one_bag_in_the_order_of_their_numbers_and_other_files_are_bags_of_their_own(tmp_path):
    split = tmp_path / "renamed"
    split.mkdir()
    apart = tmp_path / "apart"
    apart.mkdir()
    for number in range(12):
        write_mcap(split / f"run_{number}.mcap", MESSAGES[100 * number :][:100])
        write_mcap(apart / f"run_{number}.mcap", MESSAGES[:200])
    (split / "run_11.mcap.zstd").write_bytes(b"half packed")
    assert find_bags([split]) == [split]
    assert messages_of(split) == MESSAGES
    assert len(find_bags([apart])) == 12
    assert len(find_bags([tmp_path])) == 13
