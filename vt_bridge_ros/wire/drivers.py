"""The edge: drivers' messages, turned into our one convention and back.

Readers take `received`, which stands in for the stamp of a publisher that leaves it at zero.
"""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from vt_bridge_ros.core import poses
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.gripper import ROBOTIQ_JOINT, robotiq_width
from vt_bridge_ros.core.profile import CARTESIAN, Profile
from vt_bridge_ros.core.units import Array, Pixels
from vt_bridge_ros.wire import cdr, samples
from vt_bridge_ros.wire.topics import BOOL, IMAGE, POSE, SIMULATED_SAFETY_MODE, WRENCH

type Sample = tuple[int, Array]

# A UR takes targets in modes 1 (normal) and 2 (reduced) only.
_UR_STOPS = {3: "a protective stop", 4: "recovery", 6: "an emergency stop", 7: "an emergency stop"}
_UR_STOPS |= dict.fromkeys((5, 12, 13), "a safeguard stop")
_PILLOW_MODES = {"rgb8": "RGB", "bgr8": "BGR", "rgba8": "RGBX", "bgra8": "BGRX"}
_NOTHING = np.empty(0)


def write_pose(stamp: int, frame: str, pose: Array) -> bytes:
    return samples.write_stamped(stamp, frame, pose)


def read_pose(raw: bytes, received: int, profile: Profile) -> Sample:
    """A measured pose, in the base frame."""
    if not (frame := profile.pose_frame):
        return _read_pose_in(profile.base_frame, "base_frame", raw, received)
    stamp, pose = _read_pose_in(frame.name, "pose_frame.name", raw, received)
    return stamp, poses.compose(frame.pose, pose)


def write_target(stamp: int, target: Array, profile: Profile) -> bytes:
    """CRISP takes joints by position and ignores their names."""
    if profile.action_space == CARTESIAN:
        return write_pose(stamp, profile.base_frame, target)
    return write_joints(stamp, profile.joint_names, target)


def read_target(raw: bytes, received: int, profile: Profile) -> Sample:
    if profile.action_space == CARTESIAN:
        return _read_pose_in(profile.base_frame, "base_frame", raw, received)
    message = samples.read_joints(raw)
    return message.stamp or received, by_name(message, "position", profile.joint_names)


def write_wrench(stamp: int, frame: str, wrench: Array) -> bytes:
    return samples.write_stamped(stamp, frame, wrench)


def read_wrench(raw: bytes, received: int, profile: Profile) -> Sample:
    """The force on the robot, about the tool. An external sensor's is turned into the tool's axes."""
    message = samples.read_stamped(WRENCH, raw)
    _check_frame("wrench", message.frame, profile.wrench.frame, "wrench.frame")
    wrench = _on_robot(message.values, profile)
    if mount := profile.wrench.mount:
        wrench = poses.move_wrench(mount.pose, wrench)
    return message.stamp or received, wrench


def write_joints(
    stamp: int, names: Sequence[str], position: Array = _NOTHING, velocity: Array = _NOTHING, effort: Array = _NOTHING
) -> bytes:
    return samples.write_joints(stamp, names, position, velocity, effort)


def read_joints(raw: bytes, received: int, profile: Profile) -> Sample | None:
    """Angles in the controller's order, whatever the message's. None if it is the gripper's own, on a shared topic."""
    message, names = samples.read_joints(raw), profile.joint_names
    if names and profile.topics.gripper == profile.topics.joints and set(names).isdisjoint(message.name):
        return None
    return message.stamp or received, by_name(message, "position", names)


def read_torques(raw: bytes, received: int, profile: Profile) -> Sample:
    """External torques on the robot."""
    message = samples.read_joints(raw)
    torques = by_name(message, "effort", profile.joint_names)
    return message.stamp or received, _on_robot(torques, profile)


def read_gripper(raw: bytes, received: int, profile: Profile) -> Sample | None:
    """The measured width. None if the message is the arm's own, on a shared topic."""
    message = samples.read_joints(raw)
    own = [name for name in message.name if name not in profile.joint_names]
    if message.name and not own:
        return None
    if profile.gripper.kind == "robotiq_2f85":
        width = robotiq_width(float(by_name(message, "position", [ROBOTIQ_JOINT])[0]))
    else:
        width = (by_name(message, "position", own) if own else message.position).sum()
    return message.stamp or received, np.array([width])


def read_safety_mode(raw: bytes) -> str:
    """Like the next, say why a UR takes no targets, if it takes none."""
    mode = cdr.decode(SIMULATED_SAFETY_MODE, raw).data
    stop = _UR_STOPS.get(mode, f"safety mode {mode}")
    return "" if mode in (1, 2) else f"the robot is in {stop}; clear the cause, then run `vt-bridge arm reset`"


def read_program_running(raw: bytes) -> str:
    return "" if cdr.decode(BOOL, raw).data else "the robot's program is not running; run `vt-bridge arm reset`"


def write_width(stamp: int, width: float) -> bytes:
    return write_joints(stamp, ["gripper"], np.array([width]))


def read_width(raw: bytes, received: int) -> Sample:
    """A commanded width."""
    message = samples.read_joints(raw)
    if not len(message.position):
        raise UserError("a gripper message has no position; check its publisher")
    return message.stamp or received, message.position.sum(keepdims=True)


def write_image(stamp: int, frame: str, pixels: Pixels) -> bytes:
    height, width, _ = pixels.shape
    return cdr.encode(IMAGE, cdr.make_header(stamp, frame), height, width, "rgb8", 0, 3 * width, pixels.ravel())


def read_image(raw: bytes, received: int) -> tuple[int, Image.Image]:
    message = cdr.decode(IMAGE, raw)
    mode = _PILLOW_MODES.get(message.encoding)
    if mode is None:
        raise UserError(f"images are {message.encoding!r}; use a colour topic in {', '.join(_PILLOW_MODES)}")
    if not 0 < message.width * len(mode) <= message.step or len(message.data) != message.step * message.height:
        raise UserError("an image's size does not fit its data; check the camera's driver")
    image = Image.frombytes("RGB", (message.width, message.height), message.data, "raw", mode, message.step)
    return cdr.read_time(message.header.stamp) or received, image


def _read_pose_in(frame: str, key: str, raw: bytes, received: int) -> Sample:
    message = samples.read_stamped(POSE, raw)
    # CRISP ignores a target's frame, so many publishers leave it out.
    _check_frame("pose", message.frame or frame, frame, key)
    return message.stamp or received, message.values


def _on_robot(load: Array, profile: Profile) -> Array:
    return -load if profile.wrench.sign == "by_robot" else load


def by_name(message: samples.Joints, field: str, names: Sequence[str]) -> Array:
    values = dict(zip(message.name, getattr(message, field).tolist(), strict=False))
    if missing := [name for name in names if name not in values]:
        raise UserError(
            f"a message has no {field} for {missing[0]}, only for {list(values)}; "
            "check the profile's kinematics and topics, and start the driver without a prefix"
        )
    return np.array([values[name] for name in names])


def _check_frame(what: str, found: str, expected: str, key: str) -> None:
    if found != expected:
        raise UserError(f"a {what} is in frame {found!r}, but the profile's {key} is {expected!r}; correct one of them")
