"""The real controllers respond as the files in test/sim/responses say. Each test leaves a fresh one in its folder."""

import json
from collections import deque
from pathlib import Path

import pytest
from support import responses
from support.rehearsing import plate, rehearsal_profile, rehearsing

from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.wire import drivers, handlers, messages
from vt_bridge_ros.wire.topics import TRUTH, RobotTopics

pytestmark = pytest.mark.drivers

LAUNCH_FILE = Path(responses.__file__).with_name("controller_alone.launch.py")


class RealController:
    def __init__(self, client):
        self._client, self._profile, loop = client, client.profile, client.loop
        topics, self._truths = RobotTopics(self._profile), deque()
        self._sensors, self._bias = Sensors(self._profile, live=True), None
        self._targets = loop.publisher(topics.target)
        self._wrenches = topics.controller_wrench and loop.publisher(topics.controller_wrench)
        streams = [self._sensors.configuration, self._sensors.pose, self._sensors.wrench]
        for topic, take in handlers.state_handlers(self._sensors, self._profile, streams).items():
            loop.subscribe(topic, lambda raw, take=take: take(raw, 0))
        loop.subscribe(TRUTH, lambda raw: self._truths.append(messages.read_truth(raw)))
        self._recovery = loop.node.create_client(services.RECOVER.kind, services.RECOVER.name)
        self._faults = loop.node.create_client(services.INJECT_FAULT.kind, services.INJECT_FAULT.name)
        client.wait_until(3, lambda: False)
        client.call(services.RESET_SCENE, seed=0, script="")
        client.wait_until(0.3, lambda: False)
        self._bias, self._fed = self._sensors.tare(self._sensors.wrench.newest_stamp), 0
        self._truths.clear()

    def configuration(self):
        return self._sensors.configuration.last

    def tick(self):
        while not self._truths:
            self._client.loop.spin_once(0.1)
            if self._wrenches and self._fed != (newest := self._sensors.wrench.newest_stamp):
                self._fed = newest
                self._wrenches.publish(drivers.write_wrench(newest, "tool0", self._sensors.wrench.last - self._bias))
        return self._truths.popleft()

    def send(self, target):
        if not self._truths:
            self._targets.publish(drivers.write_target(0, target, self._profile))

    def stop(self):
        self._client.loop.send(self._faults, services.INJECT_FAULT.kind.Request(name="robot_stop"))

    def restart(self):
        self._client.loop.send(self._recovery, services.RECOVER.kind.Request())


@pytest.mark.parametrize("case", responses.CASES)
def test_the_real_controller_settles_and_responds_as_recorded(case, tmp_path):
    robot, extends, delay = responses.CASES[case]
    changes = f"state_rate: 500\nsim: {json.dumps({'task': plate(), 'image_rate': 0.1, **delay})}"
    with rehearsing(rehearsal_profile(tmp_path, robot, changes, extends), LAUNCH_FILE) as (_, client):
        client.require(["driver"])
        rows = responses.respond(RealController(client), client.profile)
    responses.write(rows, tmp_path / f"{case}.csv")
    responses.assert_settled(rows)
    responses.assert_alike(rows, responses.read(case))
