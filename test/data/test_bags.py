import shutil
from collections import Counter

import pytest
from mcap.reader import make_reader
from support.bags import rewrite
from support.commands import refusal, succeed
from support.profiles import changed

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.data import episodes
from vt_bridge_ros.data.bag_writer import BagWriter
from vt_bridge_ros.data.bags import find_bags, next_bag
from vt_bridge_ros.data.labels import Labels, Outcome, read_labels, read_metadata
from vt_bridge_ros.wire import drivers
from vt_bridge_ros.wire.topics import STATUS, RobotTopics


@pytest.fixture
def bag(demonstrations, tmp_path):
    return shutil.copytree(demonstrations[0].path, tmp_path / "episode_0007")


def test_an_independent_reader_finds_every_stream_at_its_own_rate(bag, profile):
    with next(bag.glob("*.mcap")).open("rb") as file:
        records = list(make_reader(file, validate_crcs=True).iter_messages())
    assert {(schema.encoding, channel.message_encoding) for schema, channel, _ in records} == {("ros2msg", "cdr")}
    counts, metadata = Counter(channel.topic for _, channel, _ in records), read_metadata(bag)
    assert (metadata["version"], metadata["storage_identifier"], metadata["message_count"]) == (9, "mcap", len(records))
    rates = {topic: count / (metadata["duration"]["nanoseconds"] / 1e9) for topic, count in counts.items()}
    names = profile.topics
    expected = dict.fromkeys([names.pose, names.wrench, names.joints, names.joint_torques, names.target], 250)
    expected |= {names.gripper: 15, **{camera.topic: 10 for camera in profile.cameras.values()}}
    assert {topic: rates[topic] for topic in expected} == pytest.approx(expected, rel=0.08)
    assert (read_labels(bag).instruction, read_labels(bag).outcome) == ("Press the pump", Outcome.STRICT)


def test_desired_minus_executed_is_force_over_stiffness(bag, profile):
    episode = episodes.read_episode(bag, profile)
    times = episode.frame_times(profile)
    force = episode.wrenches(times, profile.policy.step)[:, 2]
    lead = (episode.sensors.pose.at(times) - episode.desired.at(times))[:, 2]
    assert 900 * lead[force.argmax()] == pytest.approx(force.max(), abs=2.5)


def test_mark_discard_and_keep_lose_nothing(bag, tmp_path):
    content, labels = next(bag.glob("*.mcap")).read_bytes(), read_labels(bag)
    succeed("episode", "mark", bag, "Failed")
    succeed("episode", "discard", bag)
    assert "holds no bags" in refusal("dataset", tmp_path, "--out", tmp_path / "dataset")
    assert next_bag(tmp_path).name == "episode_0008"
    succeed("episode", "keep", tmp_path / "discarded" / bag.name)
    assert next(bag.glob("*.mcap")).read_bytes() == content
    assert read_labels(bag) == labels.model_copy(update={"outcome": Outcome.FAILED})


def test_a_bag_named_twice_counts_once(bag, tmp_path):
    assert find_bags([tmp_path, bag]) == [bag]


def test_a_bag_is_never_overwritten_nor_visible_before_it_is_whole(bag, tmp_path):
    with pytest.raises(UserError, match="never overwritten"):
        BagWriter(bag, [], Labels())
    writer = BagWriter(tmp_path / "next", [STATUS], Labels(instruction="yes: 'no' #1\n- ü"))
    assert find_bags([tmp_path]) == [bag]
    writer.close({})
    assert read_labels(tmp_path / "next").instruction == "yes: 'no' #1\n- ü"


def test_a_bare_file_from_another_recorder_is_tared_from_its_start(bag, profile, tmp_path):
    copy = rewrite(bag, tmp_path / "plain", profile, lambda topic, raw, _: None if topic == STATUS else raw)
    (plain,) = episodes.demonstrations([next(copy.glob("*.mcap"))], profile, "")
    assert plain.bias == pytest.approx(episodes.read_episode(bag, profile).bias, abs=0.3)
    with pytest.raises(UserError, match="--instruction"):
        plain.instruction("")


def test_each_unfit_bag_is_left_out_with_its_reason(bag, profile, tmp_path, capsys):
    topics, middle = RobotTopics(profile), 103e9

    def spoil(spoilt, span):
        return lambda topic, raw, at: None if topic == spoilt and abs(at - middle) < span else raw

    def negate(topic, raw, at):
        flipped = topic == topics.wrench and drivers.read_wrench(raw, at, profile)
        return drivers.write_wrench(at, profile.wrench.frame, flipped[1]) if flipped else raw

    unfit = {
        "has a gap": rewrite(bag, tmp_path / "gap", profile, spoil(topics.wrench, 0.2e9)),
        "check wrench.sign": rewrite(bag, tmp_path / "negated", profile, negate),
        "no messages on /target_pose": rewrite(bag, tmp_path / "guided", profile, spoil(topics.target, 1e12)),
        "no image on": rewrite(bag, tmp_path / "frozen", profile, spoil(topics.cameras["wrist"], 0.5e9)),
        "outcome is failed": rewrite(bag, tmp_path / "failed", profile, outcome="failed"),
        "tripped": rewrite(bag, tmp_path / "tripped", profile, trip="force"),
        "a rollout": rewrite(bag, tmp_path / "rollout", profile, method="backbone"),
        "upgrade vt-bridge": rewrite(bag, tmp_path / "future", profile, vt_bridge_format="2"),
        "cannot be read": shutil.copytree(bag, tmp_path / "cut"),
    }
    cut = next(unfit["cannot be read"].glob("*.mcap"))
    cut.write_bytes(cut.read_bytes()[:100_000])
    assert [each.path for each in episodes.demonstrations([*unfit.values(), bag], profile, "")] == [bag]
    for line, (reason, path) in zip(capsys.readouterr().out.splitlines(), unfit.items(), strict=True):
        assert str(path) in line
        assert reason in line


def test_another_robots_bag_is_refused(bag, profile):
    with pytest.raises(UserError, match="recorded on 'fr3', not 'ur5e'"):
        episodes.read_episode(bag, changed(profile, robot="ur5e"))
