"""Faults in real processes over real DDS, most of them with the pump under load."""

from contextlib import ExitStack

import numpy as np
import pytest
from support.bench import PROFILE, Bench
from support.commands import refusal, succeed

from vt_bridge_ros.core.commands import State
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.nodes import services
from vt_bridge_ros.nodes.client import Client
from vt_bridge_ros.system import processes
from vt_bridge_ros.system.isolation import new_simulation
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.wire.topics import RobotTopics


class Nodes(dict):
    def __init__(self, stack, client, path):
        self.stack, self.client, self.path = stack, client, path

    def start(self, *names):
        for name in names:
            self.client.health.pop(name, None)
            self[name] = self.stack.enter_context(
                processes.running(processes.own_command("node", name, "--profile", self.path))
            )
        self.client.require(names)


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    path = tmp_path_factory.mktemp("faults") / "profile.yaml"
    path.write_text(PROFILE)
    with new_simulation(), Client(load_profile(str(path))) as client, ExitStack() as stack:
        nodes = Nodes(stack, client, path)
        nodes.start("sim", "guard", "adapter")
        yield nodes, Bench(client)


@pytest.fixture
def nodes(graph):
    return graph[0]


@pytest.fixture
def bench(graph):
    graph[1].prepare()
    return graph[1]


@pytest.mark.parametrize(
    ("values", "message"), [(np.full(400, np.nan), "malformed chunk: it holds NaN"), (np.ones(13), "its length is 13")]
)
def test_a_bad_chunk(bench, values, message):
    bench.press()
    bench.plan(0.035, values=values)
    assert message in bench.ends_safely()
    assert np.isfinite(bench.targets).all()


def test_a_silent_wrench(bench):
    bench.press()
    bench.client.call(services.INJECT_FAULT, name="wrench_silent")
    assert f"wrench on {bench.profile.topics.wrench} has been silent" in bench.ends_safely()


def test_an_over_force_stays_stopped_until_arm_reset(bench, nodes):
    bench.press()
    bench.wrenches.clear()
    bench.plan(0.11)
    assert "above limits.force (60 N)" in bench.ends_safely()
    assert 60 < bench.forces().max() < 68
    assert "run `vt-bridge arm reset`" in refusal("arm", "home", "--profile", nodes.path)
    assert "stopped: force of" in succeed("arm", "status", "--profile", nodes.path)
    bench.targets.clear()
    assert succeed("arm", "reset", "--profile", nodes.path) == "The arm is idle.\n"
    bench.client.wait(lambda: bench.client.status.state == State.IDLE)
    assert not bench.targets


def test_arm_stop(bench, nodes):
    bench.press()
    succeed("arm", "stop", "--profile", nodes.path)
    assert bench.ends_safely() == "stopped by the user"


def test_a_killed_adapter_and_a_restarted_one_that_finds_the_latched_chunk(bench, nodes):
    bench.press()
    nodes["adapter"].kill()
    assert "adapter's command has been silent" in bench.ends_safely()

    bench.commands.clear()
    nodes.start("adapter")
    bench.client.wait(lambda: bench.chunks.get_subscription_count() == 1)
    bench.client.command(services.RESET)
    bench.pause(500_000_000)
    assert not bench.commands
    resting = bench.poses[-1]
    bench.begin()
    bench.pause(2_000_000_000)
    assert len(bench.commands) > 100
    assert np.abs([command.target - resting for command in bench.commands]).max() < 0.001


def test_an_adapter_restarted_in_mid_episode_does_not_join_it(bench, nodes):
    bench.press()
    # A second adapter is what a restart quicker than the guard's watchdog would look like.
    with processes.running(processes.own_command("node", "adapter", "--profile", nodes.path)):
        assert "adapter restarted in mid-episode" in bench.ends_safely()


def test_a_guard_that_is_told_to_end_takes_the_force_off_first(bench, nodes):
    bench.press()
    processes.stop(nodes["guard"])
    assert nodes["guard"].returncode == 0
    while bench.client.runs("guard"):
        bench.client.spin()
    assert bench.forces(10).max() < 1.5
    bench.targets.clear()
    nodes.start("guard")
    assert not bench.targets


def test_no_motion_starts_beside_a_second_publisher(bench):
    client = bench.client
    rival = client.loop.publisher(RobotTopics(bench.profile).target)
    try:
        client.wait(lambda: client.health["guard"].problem)
        with pytest.raises(UserError, match="another node publishes on /target_pose"):
            bench.begin()
    finally:
        client.loop.node.destroy_publisher(rival)
        client.wait(lambda: not client.health["guard"].problem)
