"""The processes that `vt-bridge latency` runs beside the graph: two baselines, and cameras that add load.

Run one as `python -m vt_bridge_ros.nodes.latency_peers ROLE PROFILE`, where ROLE is `echo`, `cameras` or `empty`.
"""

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
CAMERA_RATE_HZ = 30
IMAGE_SHAPE = (480, 640, 3)
# A tick of the empty loop is late if it wakes more than this many periods after its time.
LATE_PERIODS = 2


def echo(profile: Profile) -> None:
    """Run a plain rclpy node, as the ROS 2 tutorials write it, which answers each wrench with an empty pose.

    It has the guard's priority and core, and so shows the latency of ROS 2 alone.
    """
    set_realtime_priority(profile.realtime, "guard")
    rclpy.init()
    node = rclpy.create_node("echo")
    pose_class = interface("geometry_msgs", "msg", "PoseStamped")
    wrench_class = interface("geometry_msgs", "msg", "WrenchStamped")
    publisher = node.create_publisher(pose_class, ECHO.name, 10)

    def answer(message: Any) -> None:
        publisher.publish(pose_class(header=message.header))

    node.create_subscription(wrench_class, profile.topics.wrench, answer, qos_profile_sensor_data)
    rclpy.spin(node)


def cameras(profile: Profile) -> None:
    """Publish on the profile's cameras in turn. They repeat one image of noise, so that the bag stays small."""
    loop = Loop("cameras")
    publishers = [loop.publisher(topic) for topic in RobotTopics(profile).cameras.values()]
    image = np.random.default_rng(0).integers(0, 256, IMAGE_SHAPE, np.uint8)
    start_s = time.monotonic()
    for frame in count():
        due_s = start_s + frame / CAMERA_RATE_HZ / len(publishers)
        time.sleep(max(due_s - time.monotonic(), 0))
        publishers[frame % len(publishers)].publish(images.write_image(time.time_ns(), "", image))


def empty(profile: Profile) -> None:
    """Run a loop that only sleeps from tick to tick, which shows the latency of the scheduler alone.

    It starts on SIGUSR1. When it is interrupted, it prints the fraction of the ticks that were not late.
    """
    begin = threading.Event()
    signal.signal(signal.SIGUSR1, lambda *_: begin.set())
    set_realtime_priority(profile.realtime)
    print("ready", flush=True)
    while not begin.is_set():
        time.sleep(0.001)
    period_ns = SECOND // profile.state_rate
    start_ns = time.monotonic_ns()
    ticks = 0
    late_ticks = 0
    try:
        for ticks in count(1):
            due_ns = start_ns + ticks * period_ns
            time.sleep(max(due_ns - time.monotonic_ns(), 0) / SECOND)
            if time.monotonic_ns() > due_ns + LATE_PERIODS * period_ns:
                late_ticks += 1
    finally:
        print(1 - late_ticks / max(ticks, 1))


ROLES = {"echo": echo, "cameras": cameras, "empty": empty}

if __name__ == "__main__":
    run_role = ROLES[sys.argv[1]]
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        run_role(load_profile(sys.argv[2]))
