"""The edge: drivers' messages, turned into our one convention and back.

Readers take `received`, which stands in for the stamp of a publisher that leaves it at zero.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from PIL import Image

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.core.sensors import Sensors
from vt_bridge_ros.core.units import Array, Pixels
from vt_bridge_ros.wire import cdr
from vt_bridge_ros.wire.topics import IMAGE, JOINTS, POSE, WRENCH, RobotTopics, Topic

type Handler = Callable[[bytes, int], object]

_PILLOW_MODES = {"rgb8": "RGB", "bgr8": "BGR", "rgba8": "RGBX", "bgra8": "BGRX"}
_NOTHING = np.empty(0)


def write_pose(stamp: int, frame: str, pose: Array) -> bytes:
    return cdr.encode(POSE, cdr.make_header(stamp, frame), cdr.make_pose(pose))


def read_pose(raw: bytes, received: int, profile: Profile) -> tuple[int, Array]:
    message = cdr.decode(POSE, raw)
    # CRISP ignores a target's frame, so many publishers leave it out.
    _check_frame("pose", message.header.frame_id or profile.base_frame, profile.base_frame, "base_frame")
    return cdr.read_time(message.header.stamp) or received, cdr.read_pose(message.pose)


def write_wrench(stamp: int, frame: str, wrench: Array) -> bytes:
    force, torque = (cdr.make("geometry_msgs/msg/Vector3", *part) for part in wrench.reshape(2, 3).tolist())
    return cdr.encode(WRENCH, cdr.make_header(stamp, frame), cdr.make("geometry_msgs/msg/Wrench", force, torque))


def read_wrench(raw: bytes, received: int, profile: Profile) -> tuple[int, Array]:
    """The force on the robot, in the sensor's axes."""
    message = cdr.decode(WRENCH, raw)
    _check_frame("wrench", message.header.frame_id, profile.wrench.frame, "wrench.frame")
    force, torque = message.wrench.force, message.wrench.torque
    wrench = np.array([force.x, force.y, force.z, torque.x, torque.y, torque.z])
    return cdr.read_time(message.header.stamp) or received, -wrench if profile.wrench.sign == "by_robot" else wrench


def write_joints(
    stamp: int, names: Sequence[str], position: Array, velocity: Array = _NOTHING, effort: Array = _NOTHING
) -> bytes:
    return cdr.encode(JOINTS, cdr.make_header(stamp), list(names), position, velocity, effort)


def write_width(stamp: int, width: float) -> bytes:
    return write_joints(stamp, ["gripper"], np.array([width]))


def read_width(raw: bytes, received: int) -> tuple[int, Array]:
    message = cdr.decode(JOINTS, raw)
    if not len(message.position):
        raise UserError("a gripper message has no position; check its publisher")
    return cdr.read_time(message.header.stamp) or received, message.position.sum(keepdims=True)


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


def state_handlers(sensors: Sensors, profile: Profile) -> dict[Topic, Handler]:
    """What to do with each of the robot's messages, whether it comes from DDS or from a bag."""
    topics = RobotTopics(profile)
    handlers: dict[Topic, Handler] = {
        topics.pose: lambda raw, received: sensors.pose.append(*read_pose(raw, received, profile)),
        topics.wrench: lambda raw, received: sensors.wrench.append(*read_wrench(raw, received, profile)),
    }
    if topics.gripper:
        handlers[topics.gripper] = lambda raw, received: sensors.gripper.append(*read_width(raw, received))
    return handlers


def image_handlers(sensors: Sensors, profile: Profile) -> dict[Topic, Handler]:
    def add(camera: str, raw: bytes, received: int) -> None:
        stamp, image = read_image(raw, received)
        sensors.add_image(camera, stamp, np.array(image.resize(profile.policy.image_size, Image.Resampling.BOX)))

    return {topic: partial(add, camera) for camera, topic in RobotTopics(profile).cameras.items()}


def _check_frame(what: str, found: str, expected: str, key: str) -> None:
    if found != expected:
        raise UserError(f"a {what} is in frame {found!r}, but the profile's {key} is {expected!r}; correct one of them")
