"""The recorder with a real robot's profile, fed by a driver that counts what it publishes."""

import os
import time
from collections import Counter
from contextlib import contextmanager

import numpy as np
from support.commands import started

from vt_bridge_ros.core.messages import GuardStatus
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.system.isolation import new_simulation
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.wire import drivers, images, messages
from vt_bridge_ros.wire.topics import STATUS, RobotTopics

PROFILE = """
extends: fr3
topics: {joint_torques: null, gripper: null}
gripper: {kind: other}
cameras: {scene: {topic: /scene}, wrist: {topic: /wrist}}
home: {position: [0.5, 0, 0.3], orientation: [1, 0, 0, 0]}
limits: {workspace_min: [0, -1, 0], workspace_max: [1, 1, 1]}
"""


@contextmanager
def recorder(folder, size=(64, 48), shared_memory=False):
    """Shared memory is Fast DDS's default. Over it, a frozen subscriber can block the publisher."""
    (folder / "lab.yaml").write_text(PROFILE)
    with new_simulation():
        if shared_memory:
            del os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"]
        profile = load_profile(str(folder / "lab.yaml"))
        with started("node", "recorder", "--profile", folder / "lab.yaml") as node, Client(profile) as client:
            driver, deadline = Driver(client, size), time.monotonic() + 60
            while not client.node_is_running("recorder") or client.health["recorder"].problem:
                assert time.monotonic() < deadline, client.health
                driver.publish(0.1)
                client.spin()
            yield node, driver


class Driver:
    def __init__(self, client, size):
        self.client, self.topics, self.counts, self.began = client, RobotTopics(client.profile), Counter(), 0
        self._publishers = {topic: client.loop.publisher(topic) for topic in (*self.topics.measured, STATUS)}
        # A gradient with a camera's noise, which leaves compression little to gain.
        self._rng, (width, height) = np.random.default_rng(0), size
        shades = np.linspace(40, 200, width)[:, None]
        self._pictures = [(shades + self._rng.normal(0, 6, (height, width, 3))).astype(np.uint8) for _ in range(31)]

    def start(self, bag):
        self.client.call(services.START_RECORDING, path=str(bag), labels="")
        self.counts, self.began = Counter(), time.time_ns()

    def stop(self):
        return self.client.call(services.STOP_RECORDING, labels="")

    def publish(self, duration, pace=0.001):
        profile, topics, began = self.client.profile, self.topics, time.monotonic()
        for tick in range(round(1000 * duration)):
            time.sleep(max(began + pace * tick - time.monotonic(), 0))
            stamp, noise = time.time_ns(), self._rng.normal(0, 1e-4, 7)
            self._send(topics.pose, drivers.write_pose(stamp, "base", profile.home.pose + noise))
            self._send(topics.wrench, drivers.write_wrench(stamp, profile.wrench.frame, 1000 * noise[:6]))
            self._send(topics.joints, drivers.write_joints(stamp, profile.joint_names, noise, noise, noise))
            if tick % 40 == 0:
                self._send(STATUS, messages.write_status(GuardStatus(), stamp))
            for number, topic in enumerate(topics.cameras.values()):
                if (3 * tick + 50 * number) % 100 < 3:
                    picture = self._pictures[(self.counts[topic] + 15 * number) % 31]
                    self._send(topic, images.write_image(stamp, "", picture))

    def _send(self, topic, raw):
        self._publishers[topic].publish(raw)
        self.counts[topic] += 1
