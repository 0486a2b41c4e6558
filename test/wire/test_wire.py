"""Our own messages through rosidl and back, and the conversion of the drivers' messages to our conventions."""

from dataclasses import asdict

import numpy as np
import pytest
from numpy.testing import assert_equal
from rclpy.serialization import deserialize_message, serialize_message
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Image
from support.profiles import changed
from vt_bridge import msg

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import Command, GuardStatus, State, TrialState
from vt_bridge_ros.core.policy.adapter import Correction
from vt_bridge_ros.core.policy.chunk import Chunk, ChunkRequest, Progress
from vt_bridge_ros.wire import drivers, images, messages

STAMP = 1_798_000_000_123_456_789
POSE = np.array([1, 2, 3, 0.5, -0.5, 0.5, 0.5])
SIX = np.arange(6.0)


@pytest.mark.parametrize(
    ("kind", "name", "value", "extra"),
    [
        (msg.ChunkRequest, "request", ChunkRequest(STAMP, "e", "Drücke", False, Progress(40, 10, 5)), ()),
        (msg.ActionChunk, "chunk", Chunk(STAMP, "e", "base", 0.1, np.arange(16.0), "joint", ("a", "b")), ()),
        (msg.ActionChunk, "chunk", Chunk(STAMP, "e", "base", 0.1, np.empty(0), "joint", (), "no image"), ()),
        (msg.Command, "command", Command(STAMP, "e", POSE, 0.04, "why"), ("base",)),
        (
            msg.Correction,
            "correction",
            Correction(STAMP, "e", STAMP - 1, 7, POSE, SIX, -SIX, np.ones((2, 6))),
            ("base",),
        ),
        (
            msg.GuardStatus,
            "status",
            GuardStatus(State.STOPPED, "why", "e", "m", "i", STAMP, SIX, True, False, True),
            (STAMP,),
        ),
        (msg.TrialState, "trial", TrialState(STAMP, "pump", "i", 2**40, 1, 2, 3, 0.001, True), ()),
    ],
)
def test_our_bytes_survive_a_trip_through_rosidl(kind, name, value, extra):
    message = deserialize_message(getattr(messages, f"write_{name}")(value, *extra), kind)
    assert (message.header.stamp.sec, message.header.stamp.nanosec) == (1_798_000_000, 123_456_789)
    fields = tuple if isinstance(value, tuple) else asdict
    assert_equal(fields(getattr(messages, f"read_{name}")(serialize_message(message))), fields(value))


@pytest.mark.parametrize(("sign", "factor"), [("by_robot", -1), ("on_robot", 1)])
def test_wrenches_become_force_on_the_robot(profile, sign, factor):
    raw = drivers.write_wrench(0, "fr3_hand_tcp", SIX)
    assert_equal(drivers.read_wrench(raw, 5, changed(profile, wrench={"sign": sign})), (5, factor * SIX))


def test_a_wrong_frame_is_refused(profile):
    with pytest.raises(UserError, match=r"'tool0'.*wrench\.frame"):
        drivers.read_wrench(drivers.write_wrench(1, "tool0", SIX), 1, profile)
    with pytest.raises(UserError, match=r"'world'.*base_frame"):
        drivers.read_pose(drivers.write_pose(1, "world", POSE), 1, profile)


@pytest.mark.parametrize(
    ("encoding", "row"),
    [("rgb8", [1, 2, 3]), ("bgr8", [3, 2, 1, 0, 0]), ("rgba8", [1, 2, 3, 9]), ("bgra8", [3, 2, 1, 9])],
)
def test_images_become_rgb(encoding, row):
    raw = serialize_message(Image(height=2, width=1, encoding=encoding, step=len(row), data=row * 2))
    assert np.array(images.read_image(raw, 1)[1]).tolist() == [[[1, 2, 3]]] * 2


@pytest.mark.parametrize(("encoding", "size", "message"), [("16UC1", 3, "colour topic"), ("rgb8", 2, "size")])
def test_other_images_are_refused(encoding, size, message):
    with pytest.raises(UserError, match=message):
        images.read_image(serialize_message(Image(height=1, width=1, encoding=encoding, step=3, data=[0] * size)), 1)


def test_a_cut_message_is_refused(profile):
    raw = drivers.write_pose(1, "base", POSE)
    for length in range(len(raw)):
        with pytest.raises(UserError, match="not a valid"):
            drivers.read_pose(raw[:length], 1, profile)


def test_joints_are_taken_by_name_and_a_missing_one_is_an_error(ur_profile):
    names = [*ur_profile.joint_names, "robotiq_85_left_knuckle_joint"]
    angles = np.append(SIX, 0.7929)
    order = np.random.default_rng(0).permutation(7)
    raw = drivers.write_joints(1, [names[index] for index in order], angles[order])
    assert_equal(drivers.read_joints(raw, 0, ur_profile), (1, SIX))
    assert_equal(drivers.read_gripper(raw, 0, ur_profile), (1, [0.0]))
    with pytest.raises(UserError, match="no position for shoulder_pan_joint"):
        drivers.read_joints(drivers.write_joints(1, names[1:], angles[1:]), 0, ur_profile)


def test_an_external_sensors_wrench_is_moved_to_the_tool(profile):
    rotation = Rotation.from_rotvec([0.3, -1, 2])
    position = np.array([0.01, 0, -0.12])
    push = np.array([5.0, -3, 20])
    mount = {"position": position, "orientation": rotation.as_quat()}
    payload = {"mass": 1, "centre": [0, 0, 0]}
    axia = changed(profile, wrench={"axes": "sensor", "sign": "on_robot", "mount": mount, "payload": payload})
    sensed = rotation.inv().apply([push, np.cross(-position, push)]).ravel()
    wrench = drivers.read_wrench(drivers.write_wrench(1, profile.wrench.frame, sensed), 0, axia)[1]
    assert wrench == pytest.approx([*push, 0, 0, 0], abs=1e-9)


def test_the_real_safety_mode_has_the_bytes_of_the_simulated_one():
    ur = pytest.importorskip("ur_dashboard_msgs.msg", reason="ur_dashboard_msgs comes with the UR driver")
    stops = [drivers.read_safety_mode(serialize_message(ur.SafetyMode(mode=mode))) for mode in (1, 2, 3)]
    assert stops[:2] == ["", ""]
    assert "protective stop" in stops[2]
