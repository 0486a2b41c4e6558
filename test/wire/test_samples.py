"""The hand-written serialisation of the control tick's messages, compared with rosbags' and rosidl's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_equal
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.wire import cdr, samples
from vt_bridge_ros.wire.topics import COMMAND, JOINTS, POSE, WRENCH

STAMPS = st.integers(0, 2**31 * 10**9 - 1)
TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12)
ARRAYS = st.lists(st.floats(), max_size=3).map(lambda values: np.array(values, float))


def both_orders(kind, *fields):
    """Return the little-endian and the big-endian bytes that rosbags gives a message."""
    message = cdr.make(kind, *fields)
    return [bytes(cdr.typestore().serialize_cdr(message, kind, little_endian=little)) for little in (True, False)]


@given(STAMPS, TEXTS, st.lists(st.floats(), min_size=7, max_size=7))
def test_poses_and_wrenches(stamp, frame, values):
    def part(name, *fields):
        return cdr.make(f"geometry_msgs/msg/{name}", *fields)

    pose = part("Pose", part("Point", *values[:3]), part("Quaternion", *values[3:]))
    wrench = part("Wrench", part("Vector3", *values[:3]), part("Vector3", *values[3:6]))
    for kind, body, numbers in ((POSE, pose, values), (WRENCH, wrench, values[:6])):
        expected = both_orders(kind, cdr.make_header(stamp, frame), body)
        assert samples.write_stamped(stamp, frame, np.array(numbers)) == expected[0]
        for raw in expected:
            assert_equal(tuple(samples.read_stamped(kind, raw)), (stamp, frame, np.array(numbers)))


@given(STAMPS, TEXTS, st.lists(TEXTS, max_size=3), st.tuples(ARRAYS, ARRAYS, ARRAYS))
def test_joints(stamp, frame, names, arrays):
    ours = samples.write_joints(stamp, names, *arrays)
    assert ours == both_orders(JOINTS, cdr.make_header(stamp), names, *arrays)[0]
    through_rosidl = serialize_message(deserialize_message(ours, JointState))
    for raw in (*both_orders(JOINTS, cdr.make_header(stamp, frame), names, *arrays), through_rosidl):
        assert_equal(tuple(samples.read_joints(raw)), (stamp, names, *arrays))


@given(STAMPS, TEXTS, TEXTS, ARRAYS, st.floats(), TEXTS)
def test_commands(stamp, frame, episode, target, gripper, fault):
    expected = both_orders(COMMAND.kind, cdr.make_header(stamp, frame), episode, target, gripper, fault)
    assert samples.write_command(stamp, frame, episode, target, gripper, fault) == expected[0]
    for raw in expected:
        assert_equal(samples.read_command(raw), (stamp, episode, target, gripper, fault))


def test_a_message_that_is_cut_short_is_refused():
    pose = samples.write_stamped(1, "base", np.ones(7))
    joints = samples.write_joints(1, ["a"], *np.ones((3, 1)))
    for raw, read in ((pose, lambda raw: samples.read_stamped(POSE, raw)), (joints, samples.read_joints)):
        for length in range(len(raw)):
            with pytest.raises(UserError, match="not a valid"):
                read(raw[:length])
