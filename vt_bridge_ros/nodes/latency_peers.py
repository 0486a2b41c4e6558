"""The other processes of `vt-bridge latency`: `python -m vt_bridge_ros.nodes.latency_peers ROLE PROFILE`."""

import signal
import sys
import threading
import time
from contextlib import suppress
from itertools import count
from typing import Any

import numpy as np
import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.qos import qos_profile_sensor_data

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.nodes.runtime.loop import Loop, interface
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.system.realtime import set_realtime_priority
from vt_bridge_ros.wire import images
from vt_bridge_ros.wire.topics import POSE, Delivery, RobotTopics, Topic

ECHO = Topic("/latency/echo", POSE, Delivery.RELIABLE)
CAMERA_HZ, PICTURE = 30, (480, 640, 3)


def echo(profile: Profile) -> None:
    """A node as the tutorials write it, which answers each wrench with an empty pose.

    It has the guard's priority and core.
    """
    set_realtime_priority(profile.realtime, "guard")
    rclpy.init()
    node = rclpy.create_node("echo")
    pose, wrench = (interface("geometry_msgs", "msg", name) for name in ("PoseStamped", "WrenchStamped"))
    publisher = node.create_publisher(pose, ECHO.name, 10)

    def answer(message: Any) -> None:
        publisher.publish(pose(header=message.header))

    node.create_subscription(wrench, profile.topics.wrench, answer, qos_profile_sensor_data)
    rclpy.spin(node)


def cameras(profile: Profile) -> None:
    """Each repeats one picture of noise, so that the bag stays small."""
    loop, rng = Loop("cameras"), np.random.default_rng(0)
    publishers = [loop.publisher(topic) for topic in RobotTopics(profile).cameras.values()]
    picture, began = rng.integers(0, 256, PICTURE, np.uint8), time.monotonic()
    for frame in count():
        time.sleep(max(began + frame / CAMERA_HZ / len(publishers) - time.monotonic(), 0))
        publishers[frame % len(publishers)].publish(images.write_image(time.time_ns(), "", picture))


def empty(profile: Profile) -> None:
    """Only sleep from tick to tick, from SIGUSR1 on. At the end, print the share within two periods."""
    begin = threading.Event()
    signal.signal(signal.SIGUSR1, lambda *_: begin.set())
    set_realtime_priority(profile.realtime)
    print("ready", flush=True)
    while not begin.is_set():
        time.sleep(0.001)
    period, began, ticks, late = SECOND // profile.state_rate, time.monotonic_ns(), 0, 0
    try:
        for ticks in count(1):
            time.sleep(max(began + ticks * period - time.monotonic_ns(), 0) / SECOND)
            late += time.monotonic_ns() > began + (ticks + 2) * period
    finally:
        print(1 - late / max(ticks, 1))


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        {"echo": echo, "cameras": cameras, "empty": empty}[sys.argv[1]](load_profile(sys.argv[2]))
