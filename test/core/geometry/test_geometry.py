"""Properties of the hand-written rotations and poses, with scipy as the reference."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from vt_bridge_ros.core.geometry import poses, rotations

vectors = st.tuples(*[st.floats(-1.8, 1.8)] * 3).map(np.array)
quaternions = st.builds(lambda v, sign: sign * Rotation.from_rotvec(v).as_quat(), vectors, st.sampled_from([1, -1]))
any_pose = st.builds(np.append, vectors, quaternions)


def matrix(q):
    return Rotation.from_quat(q).as_matrix()


@given(quaternions, quaternions, vectors)
def test_rotations_agree_with_scipy(a, b, vector):
    assert_allclose(matrix(rotations.multiply(a, b)), matrix(a) @ matrix(b), atol=1e-9)
    assert_allclose(rotations.rotate(a, vector), matrix(a) @ vector, atol=1e-9)
    assert_allclose(rotations.to_matrix(a), matrix(a), atol=1e-9)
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


@given(quaternions, quaternions, st.floats(0, 7))
def test_a_bounded_turn_goes_the_short_way_as_far_as_it_may(start, end, max_angle):
    def angle(a, b):
        return (Rotation.from_quat(a) * Rotation.from_quat(b).inv()).magnitude()

    reached = rotations.toward(start.tolist(), end.tolist(), max_angle)
    full_angle = angle(start, end)
    assert_allclose(angle(start, reached), min(full_angle, max_angle), atol=1e-7)
    assert_allclose(angle(reached, end), max(full_angle - max_angle, 0), atol=1e-7)
