"""Loading profiles: `extends`, file encodings, and the messages for mistakes."""

import pytest
from support.profiles import example, lab_profile

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.system.profiles import load_profile


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "lab.yaml").write_bytes(text.encode(encoding))
    return load_profile(str(tmp_path / "lab.yaml"))


def test_extends_changes_only_the_keys_given(tmp_path):
    profile = load(tmp_path, "extends: fr3_demo\nlimits:\n  force: 40\nsim:\n  # speed: 2\n")
    assert (profile.limits.force, profile.limits.robot_stop_force, profile.state_rate) == (40, 80, 250)
    assert profile.sim == load_profile("fr3_demo").sim


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_the_same(tmp_path, encoding):
    text = "# Labor München\r\n\r\nextends: fr3_sim\r\nlimits:\r\n  speed: 5e-2   \r\n"
    assert load(tmp_path, text, encoding).limits.speed == 0.05


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("limits: {forse: 40}", "unknown key limits.forse; did you mean force?"),
        ("Limits: {force: 40}", "unknown key Limits; did you mean limits?"),
        ("cameras: {wrist: {topik: /a}}", "unknown key cameras.wrist.topik; did you mean topic?"),
        ("cameras: {top: {}}", "cameras.top.topic is missing"),
        ("limits: {force: 40 N}", "limits.force: Input should be a valid number"),
        ("limits:\n  speed: 0,05", "not '0,05'"),
        ("limits: {force: .nan}", "limits.force"),
        ("limits: {force: true}", "limits.force"),
        ("limits: {force: -1}", "greater than 0"),
        ("limits: {force: 90}", "below limits.robot_stop_force"),
        ("home: {position: [0, 0, 0]}", "home.position must lie between"),
        ("home: {orientation: [0, 0, 0, 0]}", "unit quaternion"),
        ("topics: {pose: current pose}", "topics.pose"),
        ("cameras: {wrist: {serial: 012345}}", "put it in quotes"),
        ("wrench: {axes: sensor}", "needs its `mount` and `payload`"),
        ("action_space: joint", "joint_stiffness needs 7 numbers"),
        ("teleop: {leader: pose, run_button: 0}", "needs its `topic`"),
        ("limits:\n\tforce: 40", "line 3"),
        ("time_limit: 1\ntime_limit: 2", "duplicate key"),
        ("robot: !!python/object/apply:os.getcwd []", "line 2"),
    ],
)
def test_a_mistake_is_one_line_that_names_it(tmp_path, text, message):
    with pytest.raises(UserError) as caught:
        load(tmp_path, f"extends: fr3_sim\n{text}\n")
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no `key: value`"),
        ("extends: lab.yaml", "extends itself"),
        ("extends: fr4", "one of: .*fr3_demo"),
        ("#" * 200_000, "larger than"),
        ("- " * 5000, "nested too deeply"),
    ],
    ids=["empty", "circular", "unknown", "huge", "deep"],
)
def test_a_file_that_is_not_a_profile_is_refused(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, text)


@pytest.mark.parametrize("robot", ["fr3", "ur5e"])
def test_a_real_robot_has_no_workspace_until_the_lab_gives_one(tmp_path, robot):
    with pytest.raises(UserError, match="is missing"):
        load_profile(robot)
    with pytest.raises(UserError, match=r"home|workspace"):
        load(tmp_path, example(robot))
    profile = load_profile(lab_profile(tmp_path, robot))
    assert (profile.sim, profile.time_limit, profile.policy.latency, profile.limits.guard_silence) == (None, 90, 0, 0.5)


def test_a_ur_has_no_joint_space(tmp_path):
    with pytest.raises(UserError, match="a UR has neither"):
        load(tmp_path, "extends: [ur5e_sim, joint_space]")
