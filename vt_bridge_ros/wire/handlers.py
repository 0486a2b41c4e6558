"""Callbacks that pass the robot's serialised messages to `Sensors` or to the guard, from DDS and from bags alike."""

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

# Takes a serialised message and its time of arrival in nanoseconds.
type Handler = Callable[[bytes, int], object]
# One of the `read_*` functions of `drivers`.
type Reader = Callable[[bytes, int, Profile], drivers.Sample | None]


def state_handlers(sensors: Sensors, profile: Profile, streams: Collection[Stream]) -> dict[Topic, Handler]:
    """Return the callback for each topic that fills one of `streams`, or the gripper's stream, of the sensors."""
    topics = RobotTopics(profile)
    # One topic may feed two streams, as when the arm and the gripper share /joint_states.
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

    def fill(topic_feeds: list[tuple[Stream, Reader]], raw: bytes, received: int) -> None:
        for stream, reader in topic_feeds:
            if sample := reader(raw, received, profile):
                stream.append(*sample)

    return {topic: partial(fill, topic_feeds) for topic, topic_feeds in feeds.items()}


def image_handlers(
    sensors: Sensors, profile: Profile, store: Callable[[Pixels], ArrayLike] = np.asarray
) -> dict[Topic, Handler]:
    """Return the callback for each camera's topic. It resizes an image, and gives `store`'s result to the sensors."""

    def add(camera: str, raw: bytes, received: int) -> None:
        stamp, image = images.read_image(raw, received)
        sensors.add_image(camera, stamp, store(resized(image, profile)))

    return {topic: partial(add, camera) for camera, topic in RobotTopics(profile).cameras.items()}


def resized(image: Image.Image, profile: Profile) -> Pixels:
    """Return the image's pixels at policy.image_size."""
    return np.array(image.resize(profile.policy.image_size, Image.Resampling.BOX))


def guard_handlers(guard: Guard | Inputs, profile: Profile, clock: Callable[[], Now]) -> dict[Topic, Handler]:
    """Return the callbacks that give each pose, joint state and wrench to a guard, or to a standby guard's inputs."""
    topics = RobotTopics(profile)

    def forward(reader: Reader, callback: Callable[..., object], raw: bytes, received: int) -> None:
        if sample := reader(raw, received, profile):
            callback(*sample, clock())

    return {
        topics.pose: partial(forward, drivers.read_pose, guard.on_pose),
        topics.joints: partial(forward, drivers.read_joints, guard.on_joints),
        topics.wrench: partial(forward, drivers.read_wrench, guard.on_wrench),
    }


def stop_handlers(profile: Profile, report: Callable[[str, str], object]) -> dict[Topic, Callable[[bytes], object]]:
    """Return the callbacks for the topics on which a robot announces that it has stopped, as a UR does.

    Each calls `report` with the topic's name and the reason for the stop, which is empty while the robot runs.
    """
    topics = RobotTopics(profile)

    def forward(topic: Topic, reader: Callable[[bytes], str], raw: bytes) -> None:
        report(topic.name, reader(raw))

    readers = ((topics.safety_mode, drivers.read_safety_mode), (topics.program_running, drivers.read_program_running))
    return {topic: partial(forward, topic, reader) for topic, reader in readers if topic}
