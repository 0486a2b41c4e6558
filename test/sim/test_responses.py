"""The mocks respond as the real controllers did when test/drivers/test_responses.py recorded them."""

import json

import numpy as np
import pytest
from support import responses
from support.rehearsing import plate

from vt_bridge_ros.sim.simulator import Simulator
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.wire import drivers
from vt_bridge_ros.wire.topics import RobotTopics


class MockController:
    """A mock with no guard, behind the interface that `responses.respond` drives."""

    def __init__(self, profile):
        self._profile = profile
        self._topics = RobotTopics(profile)
        self._simulator = Simulator(profile)
        self._callbacks = {topic.name: callback for topic, callback in self._simulator.robot.subscriptions.items()}
        self.stop = self._simulator.robot.stop
        self.restart = self._simulator.robot.recover
        self._bias = np.mean([self._advance() for _ in range(150)][50:], axis=0)

    def configuration(self):
        world = self._simulator.world
        return world.pose if self._profile.action_space == "cartesian" else world.angles.copy()

    def tick(self):
        wrench = self._advance()
        if self._topics.controller_wrench:
            self._callbacks[self._topics.controller_wrench.name](drivers.write_wrench(1, "tool0", wrench - self._bias))
        return self._simulator.truth(tripped=False)

    def send(self, target):
        self._callbacks[self._topics.target.name](drivers.write_target(1, target, self._profile))

    def _advance(self):
        """Run one period, and return the published wrench, if there is one."""
        raws = [raw for topic, raw in self._simulator.advance() if topic.name == self._topics.wrench.name]
        return drivers.read_wrench(raws[0], 0, self._profile)[1] if raws else None


@pytest.mark.parametrize("case", responses.CASES)
def test_the_mock_responds_as_the_real_controller_did_and_both_settle(case, tmp_path):
    robot, extends, delay = responses.CASES[case]
    settings = {"extends": [f"{robot}_sim", *extends], "state_rate": 500}
    (tmp_path / "mock.yaml").write_text(json.dumps(settings | {"sim": {"task": plate(), "image_rate": 0.001, **delay}}))
    profile = load_profile(str(tmp_path / "mock.yaml"))
    recorded = responses.read(case)
    rows = responses.respond(MockController(profile), profile)
    responses.assert_alike(rows, recorded)
    responses.assert_settled(recorded)
    responses.assert_settled(rows)
