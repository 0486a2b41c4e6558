import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from vt_bridge_ros.core import features, poses, rotations
from vt_bridge_ros.core.spaces import space_of

vectors = st.tuples(*[st.floats(-1.8, 1.8)] * 3).map(np.array)
quaternions = st.builds(lambda v, sign: sign * Rotation.from_rotvec(v).as_quat(), vectors, st.sampled_from([1, -1]))
any_pose = st.builds(np.append, vectors, quaternions)


def matrix(q):
    return Rotation.from_quat(q).as_matrix()


@given(quaternions, quaternions, vectors)
def test_rotations_agree_with_scipy(a, b, vector):
    assert_allclose(matrix(rotations.multiply(a, b)), matrix(a) @ matrix(b), atol=1e-9)
    assert_allclose(rotations.rotate(a, vector), matrix(a) @ vector, atol=1e-9)
    assert_allclose(rotations.to_vector(a), Rotation.from_quat(a).as_rotvec(), atol=1e-9)
    assert_allclose(matrix(rotations.from_vector(vector)), Rotation.from_rotvec(vector).as_matrix(), atol=1e-9)


@given(any_pose, any_pose)
def test_displace_undoes_difference(pose, origin):
    again = poses.displace(origin, poses.difference(pose, origin))
    assert_allclose(again[:3], pose[:3], atol=1e-9)
    assert_allclose(matrix(again[3:]), matrix(pose[3:]), atol=1e-9)


@given(any_pose)
def test_a_quaternion_and_its_negative_are_no_distance_apart(pose):
    assert_allclose(poses.difference(pose * [1, 1, 1, -1, -1, -1, -1], pose), 0, atol=1e-9)


@given(st.lists(any_pose, min_size=1, max_size=8).map(np.array), any_pose)
def test_tables_give_what_single_poses_give(table, origin):
    assert_allclose(poses.difference(table, origin), [poses.difference(row, origin) for row in table], atol=1e-12)


@given(st.lists(any_pose, min_size=1, max_size=5))
def test_action_vectors_come_back_as_the_same_poses(profile, table):
    space = space_of(profile)
    rows = features.chunk_rows(space, np.array([features.action_vector(space, pose, 0.04) for pose in table]))
    assert_allclose(poses.difference(rows[:, :7], np.array(table)), 0, atol=1e-5)
    assert rows[:, 7] == pytest.approx(0.04)


def test_action_vectors_are_continuous_where_the_tool_points_down(profile):
    down = np.array([0.5, 0, 0.2, 1, 0, 0, 0])
    one, other = (
        features.action_vector(space_of(profile), poses.displace(down, np.array([0, 0, 0, a, 0, 0])), 0)
        for a in (0.01, -0.01)
    )
    assert abs(one - other).max() < 0.021


def test_an_all_zero_action_is_no_pose(profile):
    assert not poses.are_valid(features.chunk_rows(space_of(profile), np.zeros((2, 10), np.float32))[:, :7])
