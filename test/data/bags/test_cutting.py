"""`episode cut` finds the episodes in a long bag, and copies exactly their messages."""

import numpy as np
import pytest
from support.commands import here
from support.foreign import fingerprint, messages_of, write_humble

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import TELEOP, FollowRequest
from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.data.bags.folders import find_bags
from vt_bridge_ros.data.quality.fitness import demonstrations as fit_bags
from vt_bridge_ros.data.quality.problems import Use
from vt_bridge_ros.sim.rig import Rig
from vt_bridge_ros.wire import messages
from vt_bridge_ros.wire.topics import STATUS, RobotTopics

UNKNOWN = ("/lab/notes", "lab_msgs/msg/Note", 101 * SECOND, b"\0\1\0\0note")


@pytest.fixture(scope="module")
def afternoon(profile):
    """Two presses, 3 s apart, as `ros2 bag record` has them beside our graph."""
    names = {topic.name for topic in RobotTopics(profile).recorded}
    found = []

    def record(topic, raw, received):
        if topic.name in names:
            found.append((topic.name, topic.kind, received, raw))

    with Rig(profile, 0, "task") as rig:
        rig.listeners.append(record)
        for number in range(2):
            rig.wait(1)
            rig.simulator.reset(0, "task")
            rig.begin(FollowRequest(f"press {number}", TELEOP, f"Press {number}"))
            while not rig.simulator.trial.operator_done:
                rig.tick(rig.operator)
            rig.guard.end_motion()
            rig.wait(2)
            found.append((STATUS.name, STATUS.kind, rig.now.ros, messages.write_status(rig.guard.status, rig.now.ros)))
    return sorted([*found, UNKNOWN], key=lambda message: message[2])


@pytest.mark.parametrize("guarded", [True, False])
def test_a_long_bag_is_cut_at_the_guards_episodes_or_at_pauses(afternoon, guarded, profile, tmp_path):
    folder = tmp_path / "day"
    folder.mkdir()
    write_humble(folder / "day_0.db3", [message for message in afternoon if guarded or message[0] != STATUS.name])
    before = fingerprint(folder)
    options = ("--out", tmp_path / "out", "--instruction", "Press", "--profile", "fr3_demo")
    assert ("holds 2 episodes" in here("inspect", folder)) == guarded
    assert "2 episodes are in" in here("episode", "cut", folder, *options)
    first, second = fit_bags(find_bags([tmp_path / "out"]), profile, "", Use.RESIDUALS)
    instructions = ["Press 0", "Press 1"] if guarded else ["Press", "Press"]
    assert [first.labels.instruction, second.labels.instruction] == instructions
    assert first.end < second.start
    assert min(first.peak_force, second.peak_force) > 30
    assert UNKNOWN in messages_of(first.path)

    written = fingerprint(tmp_path / "out")
    here("episode", "cut", folder, *options)
    with pytest.raises(UserError, match="never overwritten"):
        here("episode", "cut", folder, "--span", "0:3", *options)
    assert fingerprint(folder) == before
    assert fingerprint(tmp_path / "out") == written


def test_spans_hold_just_their_messages(afternoon, tmp_path):
    bag = write_humble(tmp_path / "day.db3", afternoon)
    here("episode", "cut", bag, "--span", ":1.5", "--span", "1:2", "--span", "14:", "--out", tmp_path / "out")
    arrivals = np.array([received for _, _, received, _ in afternoon])
    times_s = (arrivals - arrivals[0]) / SECOND
    for piece, (start, end) in zip(find_bags([tmp_path / "out"]), ((0, 1.5), (1, 2), (14, np.inf)), strict=True):
        inside = [message for message, time_s in zip(afternoon, times_s, strict=True) if start <= time_s <= end]
        assert messages_of(piece) == inside
    for span, message in (("3", "is no span"), ("5:2", "is no span"), ("nan:", "is no span"), ("99:", "after the end")):
        with pytest.raises(UserError, match=message):
            here("episode", "cut", bag, "--span", span, "--out", tmp_path / "none")
    assert not (tmp_path / "none").exists()
