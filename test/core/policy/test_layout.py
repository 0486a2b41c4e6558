"""Conversion to and from a backbone's state and action vectors, and the checks of its declaration."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from support.profiles import changed

from vt_bridge_ros.core.config.declaration import Declaration
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.geometry.rotation_forms import FORMS
from vt_bridge_ros.core.policy.layout import Layout
from vt_bridge_ros.core.robot.sensors import Observation
from vt_bridge_ros.core.robot.spaces import kinematics_of
from vt_bridge_ros.data.episodes import read_episode
from vt_bridge_ros.system.profiles import load_profile

# How scipy writes each form of a rotation.
SCIPY = {
    "quaternion": Rotation.as_quat,
    "quaternion_wxyz": lambda rotation: rotation.as_quat(scalar_first=True),
    "rotation_vector": Rotation.as_rotvec,
    "euler": lambda rotation: rotation.as_euler("xyz"),
    "rotation_6d": lambda rotation: rotation.as_matrix().T[:2].ravel(),
    "rotation_6d_rows": lambda rotation: rotation.as_matrix()[:2].ravel(),
}
seeds = st.integers(0, 10**6)


def observation_at(pose, gripper=0.02):
    return Observation(pose, pose, np.arange(7.0), np.zeros(6), gripper, {}, "")


def layout(profile, kind="absolute", **settings):
    return Layout(profile, Declaration(kind=kind, **settings))


@given(seeds)
def test_each_form_of_a_rotation_is_scipys(seed):
    rotation = Rotation.from_quat(Rotation.random(rng=seed).as_quat(canonical=True))
    assert SCIPY.keys() == FORMS.keys()
    for name, form in FORMS.items():
        assert_allclose(form.write(rotation.as_quat()), SCIPY[name](rotation), atol=1e-9)
        assert Rotation.from_quat(form.read(SCIPY[name](rotation)[None])[0]).approx_equal(rotation)


@given(seeds, st.sampled_from(list(FORMS)))
def test_a_state_read_as_an_action_is_the_same_pose_and_width(profile, seed, form):
    parts = ("gripper", "unused", form, "position", "padding")
    pose = np.array([0.4, 0.1, 0.3, *Rotation.random(rng=seed).as_quat()])
    mapping = layout(profile, action=parts, gripper=(1, -1))
    vector = mapping.vector(parts, observation_at(pose))
    assert vector[:2].tolist() == [0.5, 0]
    (row,) = mapping.rows(np.pad(vector, (0, 9), constant_values=7)[None], observation_at(profile.home.pose, 0))
    assert_allclose([*poses.difference(row[:7], pose), row[7]], [0] * 6 + [0.02], atol=1e-5)


@pytest.mark.parametrize("form", ["quaternion", "rotation_vector", "rotation_6d"])
def test_a_state_does_not_flip_while_the_tool_points_down(profile, form):
    orientations = [sign * Rotation.from_rotvec([angle, 0, 0]).as_quat() for angle in (3.13, -3.13) for sign in (1, -1)]
    vectors = [
        layout(profile).vector((form,), observation_at(np.array([0, 0, 0, *rotation]))) for rotation in orientations
    ]
    assert np.ptp(vectors, axis=0).max() < 0.025


@pytest.mark.parametrize(
    ("kind", "scale", "moved"),
    [("relative", 1, [1, 1, 1]), ("delta", 1, [1, 2, 3]), ("delta", 0.5, [0.5, 1, 1.5]), ("velocity", 30, [1, 2, 3])],
)
def test_offsets_start_from_the_observation_and_rotations_compose(profile, joint_profile, kind, scale, moved):
    offset = np.array([0.01, 0, 0.02, 0, 0, 0.1])
    start = poses.displace(profile.home.pose, np.full(6, 0.05))
    mapping = layout(profile, kind, action=("position", "rotation_vector"), scale=scale)
    rows = mapping.rows(np.tile(offset, (3, 1)), observation_at(start))
    assert_allclose(poses.difference(rows[:, :7], start), np.outer(moved, offset), atol=1e-9)
    assert rows[:, 7].tolist() == [0.02] * 3
    joints = layout(joint_profile, kind, action=("joints",), scale=scale).rows(np.ones((3, 7)), observation_at(start))
    assert_allclose(joints[:, :7] - start, np.outer(moved, np.ones(7)))


def test_an_offset_in_the_tools_axes_goes_where_the_tool_points(profile):
    mapping = layout(profile, "relative", action=("position", "euler"), axes="tool")
    (row,) = mapping.rows(np.array([[0, 0, 0.01, 0, 0, 0.1]]), observation_at(profile.home.pose))
    assert_allclose(poses.difference(row[:7], profile.home.pose), [0, 0, -0.01, 0, 0, -0.1], atol=1e-9)


def test_a_state_may_hold_the_other_action_spaces_numbers(demonstrations, profile):
    declared = changed(profile, backbone={"kind": "absolute", "state": ["joints", "position"]})
    episode = read_episode(demonstrations[0].path, declared)
    observation = episode.sensors.observe(episode.end, "")
    vector = Layout(declared, declared.backbone).vector(("joints", "position"), observation)
    assert_allclose(kinematics_of(profile).pose(vector[:7].astype(float))[:3], vector[7:], atol=0.001)


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("{action: [position, euler]}", "backbone.kind is missing"),
        ("{kind: torque}", "'absolute', 'relative', 'delta' or 'velocity'"),
        ("{kind: absolute, action: [position, rotvec]}", "rotation_vector"),
        ("{kind: absolute, action: [position, gripper]}", "`position` and one rotation"),
        ("{kind: absolute, action: [padding, joints]}", "`padding` fills the end"),
        ("{kind: absolute, action: [joints]}", "not in action_space cartesian"),
        ("{kind: absolute, state: [gripper]}", "what its gripper's numbers mean"),
        ("{kind: absolute, scale: 2}", "for offsets and speeds"),
        ("{kind: velocity, action: [position, quaternion]}", "speeds and scaled offsets need"),
        ("{kind: absolute, cameras: {top: overhead}}", r"\['overhead'\].*\['scene', 'wrist'\]"),
        ("{kind: absolute}\npolicy: {rate: 15}", "set policy.rate and policy.horizon"),
    ],
)
def test_an_inconsistent_declaration_is_refused(tmp_path, section, message):
    timing = "" if "policy" in section else "policy: {rate: 15, horizon: 16}"
    (tmp_path / "lab.yaml").write_text(f"extends: fr3_demo\nbackbone: {section}\n{timing}\n")
    with pytest.raises(UserError, match=message):
        load_profile(str(tmp_path / "lab.yaml"))


def test_letter_case_and_missing_brackets_change_nothing():
    typed = Declaration(kind="Delta", axes="TOOL", action="Position, euler", state="joints")
    assert typed == Declaration(kind="delta", axes="tool", action=["position", "euler"], state=["joints"])
