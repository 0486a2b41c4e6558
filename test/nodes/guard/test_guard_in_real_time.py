"""The order of the guard's checks and its targets, on a real robot's clock."""

import time

import numpy as np
import pytest
from support.commands import started

from vt_bridge_ros.core.messages import BACKBONE, Command
from vt_bridge_ros.core.robot.spaces import kinematics_of
from vt_bridge_ros.latency.bench import detach
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.nodes.runtime.loop import Loop
from vt_bridge_ros.system.isolation import new_simulation
from vt_bridge_ros.wire import drivers, messages
from vt_bridge_ros.wire.topics import COMMAND, RobotTopics

DOWN = -np.eye(7)[2]
STEP_M = 1e-5


class Robot:
    """Stands in for a driver, an adapter and a controller.

    It publishes `force` in N, and a pose and a command that are `measured_depth` and `commanded_depth` below home.
    `depths` holds how far below home each of the guard's targets was, in m.
    """

    def __init__(self, client):
        self._profile = client.profile
        self._home = client.profile.home.pose
        topics = RobotTopics(client.profile)
        self._publishers = [
            client.loop.publisher(topic) for topic in (topics.joints, topics.pose, topics.wrench, COMMAND)
        ]
        kinematics = kinematics_of(client.profile)
        self._angles = kinematics.inverse_kinematics(self._home, np.array(kinematics.arm.ready))
        self.depths = []
        self.commanded_depth = 0.0
        self.measured_depth = 0.0
        self.force = 0.01
        self.controller = Loop("controller")
        self.controller.subscribe(topics.target, self._on_target)

    def tick(self):
        stamp = time.time_ns()
        profile = self._profile
        # The guard takes a wrench with no noise at all for a dead sensor.
        noise = 1e-9 * (stamp % 1_000_003)
        command = Command(stamp, "test", self._home + self.commanded_depth * DOWN, 0.0)
        serialised = (
            drivers.write_joints(stamp, profile.joint_names, self._angles),
            drivers.write_pose(stamp, profile.base_frame, self._home + self.measured_depth * DOWN),
            drivers.write_wrench(stamp, profile.wrench.frame, (self.force + noise) * np.eye(6)[2]),
            messages.write_command(command, profile.base_frame),
        )
        for publisher, raw in zip(self._publishers, serialised, strict=True):
            publisher.publish(raw)
            time.sleep(0.001)
        self.controller.spin_once(0)

    def _on_target(self, raw):
        _, target = drivers.read_target(raw, 0, self._profile)
        self.depths.append((target - self._home) @ DOWN)


@pytest.mark.parametrize(
    ("fault", "value", "reason"),
    [
        ("force", 70.0, "limits.force"),
        ("force", np.nan, "NaN"),
        ("measured_depth", -0.05, "limits.trip_speed"),
    ],
)
def test_no_command_gets_past_a_bad_sample(request, tmp_path, profile, fault, value, reason):
    path = tmp_path / "profile.yaml"
    with new_simulation(), Client(detach(profile, 50, path)) as client, started("node", "guard", "--profile", path):
        robot = Robot(client)
        request.addfinalizer(robot.controller.close)
        client.on_spin = robot.tick
        client.require(["guard"])
        # For the tare, and for the guard to find the controller.
        end = time.monotonic() + 1
        client.wait(
            lambda: time.monotonic() > end and robot.controller.endpoints(client.profile.topics.target, publishers=True)
        )
        client.command(services.FOLLOW, episode="test", method=BACKBONE)
        robot.commanded_depth = STEP_M
        client.wait(lambda: robot.depths and robot.depths[-1] == pytest.approx(STEP_M))
        setattr(robot, fault, value)
        while not client.status.reason:
            robot.commanded_depth += STEP_M
            client.spin()
        assert reason in client.status.reason
        assert max(robot.depths) <= 1.001 * STEP_M
