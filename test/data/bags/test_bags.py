"""The bags that we write: other readers agree with ours, and labels and moves lose nothing."""

import shutil
from collections import Counter
from types import SimpleNamespace

import pytest
from mcap.reader import make_reader
from rosbags.rosbag2 import Reader
from support.bags import rewrite
from support.commands import eventually, refusal, succeed
from support.foreign import messages_of, write_rosbag2
from support.profiles import changed

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.data import episodes
from vt_bridge_ros.data.bags.buffered_writer import BufferedBag
from vt_bridge_ros.data.bags.folders import find_bags, next_bag
from vt_bridge_ros.data.bags.metadata import read_metadata
from vt_bridge_ros.data.bags.writer import BagWriter
from vt_bridge_ros.data.labels import Labels, Outcome, read_labels
from vt_bridge_ros.data.loading.capture import read_capture
from vt_bridge_ros.data.quality.fitness import demonstrations as fit_bags
from vt_bridge_ros.data.quality.problems import Use
from vt_bridge_ros.wire.topics import GRIPPER_TARGET, STATUS


@pytest.fixture
def bag(demonstrations, tmp_path):
    return shutil.copytree(demonstrations[0].path, tmp_path / "episode_0007")


def test_an_independent_reader_finds_every_stream_at_its_own_rate(bag, profile):
    with next(bag.glob("*.mcap")).open("rb") as file:
        records = list(make_reader(file, validate_crcs=True).iter_messages())
    assert {(schema.encoding, channel.message_encoding) for schema, channel, _ in records} == {("ros2msg", "cdr")}
    counts = Counter(channel.topic for _, channel, _ in records)
    metadata = read_metadata(bag)
    assert (metadata["version"], metadata["storage_identifier"], metadata["message_count"]) == (9, "mcap", len(records))
    rates = {topic: count / (metadata["duration"]["nanoseconds"] / 1e9) for topic, count in counts.items()}
    names = profile.topics
    expected = dict.fromkeys(
        [names.pose, names.wrench, names.joints, names.joint_torques, "/recorded" + names.target], 250
    )
    expected |= {names.gripper: 15, **{camera.topic: 10 for camera in profile.cameras.values()}}
    assert {topic: rates[topic] for topic in expected} == pytest.approx(expected, rel=0.08)
    assert (read_labels(bag).instruction, read_labels(bag).outcome) == ("Press the pump", Outcome.STRICT)


def test_playing_a_bag_commands_no_controller_and_no_gripper(bag, profile):
    with Reader(bag) as reader:
        assert not {profile.topics.target, GRIPPER_TARGET.name} & reader.topics.keys()


def test_desired_minus_executed_is_force_over_stiffness(bag, profile):
    episode = episodes.read_episode(bag, profile)
    times = episode.frame_times(profile)
    force = episode.wrenches(times, profile.policy.step)[:, 2]
    error = (episode.sensors.pose.at(times) - episode.desired.at(times))[:, 2]
    assert 900 * error[force.argmax()] == pytest.approx(force.max(), abs=2.5)


def test_mark_discard_and_keep_lose_nothing(bag, tmp_path):
    content = next(bag.glob("*.mcap")).read_bytes()
    labels = read_labels(bag)
    succeed("episode", "mark", bag, "Failed")
    succeed("episode", "discard", bag)
    assert "holds no bags" in refusal("dataset", tmp_path, "--out", tmp_path / "dataset")
    assert next_bag(tmp_path).name == "episode_0008"
    succeed("episode", "keep", tmp_path / "discarded" / bag.name)
    assert next(bag.glob("*.mcap")).read_bytes() == content
    assert read_labels(bag) == labels.model_copy(update={"outcome": Outcome.FAILED})


def test_a_bag_named_twice_counts_once(bag, tmp_path):
    assert find_bags([tmp_path, bag]) == [bag]


def test_a_bag_is_never_overwritten_and_counts_as_interrupted_until_it_is_closed(bag, tmp_path):
    with pytest.raises(UserError, match="never overwritten"):
        BagWriter(bag, [], Labels())
    writer = BagWriter(tmp_path / "next", [STATUS], Labels(instruction="yes: 'no' #1\n- ü"))
    assert read_labels(tmp_path / "next").outcome == Outcome.INTERRUPTED
    writer.close({})
    assert read_labels(tmp_path / "next") == Labels(instruction="yes: 'no' #1\n- ü")


def test_rosbags_reads_the_same_messages(bag):
    with Reader(bag) as reader:
        found = [
            (each.topic.removeprefix("/recorded"), each.msgtype, at, bytes(raw)) for each, at, raw in reader.messages()
        ]
    assert sorted(found) == sorted(messages_of(bag))


def test_a_bag_of_the_first_release_opens_whole_with_its_labels(bag, profile, tmp_path):
    labels = read_labels(bag)
    strings = labels.as_strings() | {"vt_bridge_format": "1"}
    old = write_rosbag2(tmp_path / "old", messages_of(bag), "MCAP", "STORAGE", strings)
    with Reader(old) as reader:
        assert profile.topics.target in reader.topics
    (episode,) = fit_bags([old], profile, "", Use.RESIDUALS)
    assert episode.labels.as_strings() == strings
    assert messages_of(old) == messages_of(bag)
    assert (episode.desired.values == episodes.read_episode(bag, profile).desired.values).all()


def test_a_full_disk_ends_the_recording_with_a_whole_bag(tmp_path, monkeypatch):
    bag = BufferedBag(BagWriter(tmp_path / "bag", [STATUS], Labels()))
    bag.write(STATUS, b"\0\1first", 1)
    eventually(lambda: (tmp_path / "bag" / "bag_0.mcap").stat().st_size > 1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=10**12, free=2 * 10**8))
    bag.write(STATUS, b"\0\1second", 2)
    bag.close({"outcome": "strict"})
    capture = read_capture(tmp_path / "bag")
    assert "the disk is full, with 200 MB left" in bag.failure
    assert capture.damage == []
    assert capture.labels.outcome == Outcome.INTERRUPTED
    assert capture.tracks[STATUS.name].count == 1


def test_each_bag_that_is_no_demonstration_is_left_out_with_its_reason(bag, profile, tmp_path, capsys):
    unfit = {
        "outcome is failed": next(rewrite(bag, tmp_path / "failed", profile, outcome="failed").glob("*.mcap")),
        "tripped": rewrite(bag, tmp_path / "tripped", profile, trip="force"),
        "a rollout": rewrite(bag, tmp_path / "rollout", profile, method="backbone"),
        "upgrade vt-bridge": rewrite(bag, tmp_path / "future", profile, vt_bridge_format="3"),
        "--instruction": rewrite(bag, tmp_path / "silent", profile, instruction=""),
        "cannot be read": shutil.copytree(bag, tmp_path / "cut"),
    }
    next(unfit["cannot be read"].glob("*.mcap")).write_bytes(b"")
    assert [each.path for each in fit_bags([*unfit.values(), bag], profile, "", Use.DATASET)] == [bag]
    for line, (reason, path) in zip(capsys.readouterr().out.splitlines(), unfit.items(), strict=True):
        assert str(path) in line
        assert reason in line


def test_read_episode_takes_a_path_as_text_and_names_one_that_is_missing(bag, profile):
    assert episodes.read_episode(str(bag), profile, images=False).path == bag
    with pytest.raises(UserError, match="nowhere does not exist"):
        episodes.read_episode(f"{bag}/nowhere", profile)


def test_another_robots_bag_is_refused(bag, profile):
    with pytest.raises(UserError, match="recorded on 'fr3', not 'ur5e'"):
        episodes.read_episode(bag, changed(profile, robot="ur5e"))
