"""sim.launch.py on each mock. test/nodes/graph/test_up.py runs the same scenarios where launch is missing."""

import os

import pytest
from support import scenarios
from support.commands import eventually

from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.system.isolation import DOMAIN_VARIABLE
from vt_bridge_ros.system.profiles import load_profile

launch_pytest = pytest.importorskip("launch_pytest", reason="launch_pytest is not on PyPI; it comes with ROS 2")

from support.launching import Launched  # noqa: E402


@pytest.fixture
def launched():
    return Launched()


@pytest.fixture(params=["fr3_demo", "fr3_joint_demo", "ur5e_demo"])
def name(request):
    return request.param


@launch_pytest.fixture
def simulation(launched, name, tmp_path):
    return launched.description("sim.launch.py", profile=name, backbone=scenarios.pressing_bag(name, tmp_path))


@pytest.mark.launch(fixture=simulation)
def test_the_doctor_passes_a_killed_guard_is_replaced_and_ctrl_c_takes_the_force_off(launched, name, tmp_path):
    guard = eventually(lambda: launched.started.get("guard"))
    os.environ[DOMAIN_VARIABLE] = guard.env["ROS_DOMAIN_ID"]
    assert guard.env["ROS_DOMAIN_ID"] != os.environ["ROS_DOMAIN_ID"]
    with Client(load_profile(name)) as client:
        client.require(["sim", "guard", "recorder", "adapter", "backbone"])
        scenarios.pass_the_doctor(name)
        scenarios.survive_a_killed_guard(client, tmp_path)
        scenarios.end_unloaded(client, tmp_path, launched.press_ctrl_c)
    eventually(lambda: launched.statuses.keys() == launched.started.keys())
    assert set(launched.statuses.values()) == {0}
