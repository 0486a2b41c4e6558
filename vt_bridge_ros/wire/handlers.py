"""What to do with each of the robot's messages, whether it comes from DDS or from a bag."""

from collections.abc import Callable, Collection
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from vt_bridge_ros.core.arrays import Pixels
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.guard import Guard
from vt_bridge_ros.core.guard.inputs import Inputs
from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.core.robot.streams import Stream
from vt_bridge_ros.core.units import Now
from vt_bridge_ros.wire import drivers, images
from vt_bridge_ros.wire.topics import RobotTopics, Topic

type Handler = Callable[[bytes, int], object]
type Reader = Callable[[bytes, int, Profile], drivers.Sample | None]


def state_handlers(sensors: Sensors, profile: Profile, streams: Collection[Stream]) -> dict[Topic, Handler]:
    """Handlers that fill these of the sensors' streams, and the gripper's."""
    topics = RobotTopics(profile)
    feeds: dict[Topic, list[tuple[Stream, Reader]]] = {}
    for topic, stream, reader in (
        (topics.pose, sensors.pose, drivers.read_pose),
        (topics.wrench, sensors.wrench, drivers.read_wrench),
        (topics.joints, sensors.joints, drivers.read_joints),
        (topics.joint_torques, sensors.torques, drivers.read_torques),
        (topics.gripper, sensors.gripper, drivers.read_gripper),
    ):
        if topic and (stream in streams or stream is sensors.gripper):
            feeds.setdefault(topic, []).append((stream, reader))

    def fill(fed: list[tuple[Stream, Reader]], raw: bytes, received: int) -> None:
        for stream, reader in fed:
            if sample := reader(raw, received, profile):
                stream.append(*sample)

    return {topic: partial(fill, fed) for topic, fed in feeds.items()}


def image_handlers(
    sensors: Sensors, profile: Profile, store: Callable[[Pixels], ArrayLike] = np.asarray
) -> dict[Topic, Handler]:
    def add(camera: str, raw: bytes, received: int) -> None:
        stamp, image = images.read_image(raw, received)
        sensors.add_image(camera, stamp, store(resized(image, profile)))

    return {topic: partial(add, camera) for camera, topic in RobotTopics(profile).cameras.items()}


def resized(image: Image.Image, profile: Profile) -> Pixels:
    return np.array(image.resize(profile.policy.image_size, Image.Resampling.BOX))


def guard_handlers(guard: Guard | Inputs, profile: Profile, clock: Callable[[], Now]) -> dict[Topic, Handler]:
    """Handlers that give each sample of pose, joints and wrench to a guard, or to a standby's inputs."""
    topics = RobotTopics(profile)

    def take(reader: Reader, accept: Callable[..., object], raw: bytes, received: int) -> None:
        if sample := reader(raw, received, profile):
            accept(*sample, clock())

    return {
        topics.pose: partial(take, drivers.read_pose, guard.on_pose),
        topics.joints: partial(take, drivers.read_joints, guard.on_joints),
        topics.wrench: partial(take, drivers.read_wrench, guard.on_wrench),
    }


def stop_handlers(profile: Profile, report: Callable[[str, str], object]) -> dict[Topic, Callable[[bytes], object]]:
    """For a robot that announces its stops: `report` gets the topic's name, and the reason or nothing."""
    topics = RobotTopics(profile)

    def take(topic: Topic, reader: Callable[[bytes], str], raw: bytes) -> None:
        report(topic.name, reader(raw))

    readers = ((topics.safety_mode, drivers.read_safety_mode), (topics.program_running, drivers.read_program_running))
    return {topic: partial(take, topic, reader) for topic, reader in readers if topic}
