"""A day at the mock UR5e, in one graph: doctor, tare, guiding, teleoperation, replay, trials and a protective stop."""

import os
import re

import numpy as np
import pytest
from rcl_interfaces.srv import DescribeParameters
from support import scenarios
from support.commands import refusal, run, succeed
from support.terminal import terminal

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import State
from vt_bridge_ros.data.bags.folders import find_bags
from vt_bridge_ros.data.episodes import read_episode
from vt_bridge_ros.data.labels import read_labels
from vt_bridge_ros.evaluation.trials import live
from vt_bridge_ros.evaluation.trials.console import Gauge
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.system.isolation import DOMAIN_VARIABLE
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.wire import cdr
from vt_bridge_ros.wire.topics import JOY, Delivery, RobotTopics, Topic

# The simulator does not wait for the test's joystick, so that may be slow.
SETTINGS = "extends: [ur5e_demo, gamepad]\ntime_limit: 600\nteleop: {timeout: 1}\nsim: {image_rate: 5}\n"


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    folder, before = tmp_path_factory.mktemp("day"), dict(os.environ)
    (path := folder / "lab.yaml").write_text(SETTINGS)
    with scenarios.up("--profile", path, "--backbone", scenarios.pressing_bag(str(path), folder)) as (child, _):
        domain = os.environ[DOMAIN_VARIABLE]
        os.environ.clear()
        os.environ.update(before)
        yield child, path, domain


@pytest.fixture
def client(graph):
    os.environ.update({DOMAIN_VARIABLE: graph[2], "VT_BRIDGE_PROFILE": str(graph[1])})
    with Client(load_profile(str(graph[1]))) as client:
        client.require(["guard"])
        client.command(services.TARE, free=True)
        yield client


def failures(output):
    return [line for line in output.splitlines() if line.startswith("FAIL")]


def test_the_doctor_names_each_mistake_with_its_remedy_and_moves_nothing(client, graph, tmp_path):
    targets, topics = [], RobotTopics(client.profile)
    client.loop.subscribe(topics.target, targets.append)
    client.loop.publisher(topics.target)
    client.loop.publisher(Topic("/top/image", topics.cameras["wrist"].kind, Delivery.BEST_EFFORT))
    (tmp_path / "wrong.yaml").write_text(
        f"extends: {graph[1]}\nstate_rate: 1000\n"
        f"wrench: {{sign: by_robot, contact_force: 0.3, precision: null}}\n"
        "cameras: {top: {topic: /top/image}, side: {topic: /side/image}}\nlimits: {force: 35, lead_force: 38}\n"
        "tool: {position: [0, 0, 0.15]}\n"
    )
    result = run(
        "doctor", "--profile", tmp_path / "wrong.yaml", "--bags", graph[1].parent / "press", "--corrector", "."
    )
    found = "\n".join(failures(result.stdout))
    assert result.returncode == 1
    for expected in (
        r"corrector.json not found",
        r"500 Hz.*set state_rate",
        r"/top/image: it is best effort.*`reliable` to false",
        r"/side/image: nothing publishes it.*/camera/scene/color/image_raw",
        r"client_\d+ also publishes on /cartesian_compliance_controller/target_frame",
        r"guard +it runs with other settings",
        r"0.150 m .* TCP setting",
        r"raise wrench.contact_force",
        r"set wrench.sign to on_robot",
    ):
        assert re.search(expected, found), result.stdout
    client.spin()
    assert not targets


def test_a_changed_zero_refuses_motion_until_the_user_vouches_for_it(client):
    client.call(services.ZERO_UR_SENSOR)
    begun = client.now
    client.wait(lambda: client.now > begun + 0.4e9)
    assert "N at rest" in refusal("arm", "tare")
    with pytest.raises(UserError, match="arm tare --free"):
        live.go_home(client)
    # What is left is the sensor's own wander.
    assert float(re.search(r"Tared, with an offset of ([\d.]+)", succeed("arm", "tare", "--free"))[1]) < 4


def test_guiding_by_hand_and_going_home(client):
    gauge = Gauge(client)
    with terminal("arm", "guide") as person:
        person.expect("Guide the arm")
        client.call(services.PUSH, force=[0.0, 15.0, 0.0])
        client.wait(lambda: len(gauge.sensors.pose) and gauge.sensors.pose.values[-1][1] > 0.03)
        client.call(services.PUSH, force=[0.0] * 3)
        person.answer("guiding", "x")
        person.expect("The arm is idle")
    assert float(re.search(r"position: \[\S+ (\S+),", succeed("arm", "status"))[1]) > 0.025
    succeed("arm", "grip", 0.02)
    live.go_home(client)
    assert gauge.sensors.gripper_width(client.now) == pytest.approx(0.02)
    assert gauge.sensors.pose.values[-1][:3] == pytest.approx(client.profile.home.position, abs=0.004)


def test_an_operator_records_marks_discards_and_keeps_with_single_keys(client, tmp_path):
    gauge, joy = Gauge(client), client.loop.publisher(Topic("/joy", JOY, Delivery.RELIABLE))
    axes, buttons = np.array([0, 0, 0, 0, 1], np.float32), np.eye(10, dtype=np.int32)[4]
    client.on_spin = lambda: joy.publish(cdr.encode(JOY, cdr.make_header(0), axes, buttons))
    with terminal("episode", "record", "--instruction", "Lift", "--out", tmp_path) as person:
        person.idle = client.spin
        person.answer("Space: record", " ")
        person.expect("Recording")
        client.wait(lambda: gauge.sensors.pose.values[-1][2] > 0.44 or client.status.reason)
        person.answer("N [", "x")
        for key in "Sdk":
            person.answer("keep after all", key)
        person.answer("Kept as", "")
        person.answer("keep after all", "h")
        person.answer("keep after all", "q")
        assert person.child.wait(30) == 0
    (bag,) = find_bags([tmp_path])
    episode = read_episode(bag, client.profile)
    assert (episode.labels.outcome, episode.labels.trip) == ("strict", "")
    assert episode.desired.values[:, 2].max() > 0.44


def test_a_voided_trial_is_kept_and_run_again_and_a_trip_is_a_failure(client, tmp_path):
    with terminal("evaluate", "--by-hand", "--instruction", "Press", "--trials", 1, "--out", tmp_path) as person:
        for prompt, key in (
            ("home", " "),
            ("Place", " "),
            ("ends", "x"),
            ("Outcome", "v"),
            ("home", " "),
            ("Place", " "),
        ):
            person.answer(prompt, key)
        person.expect("ends")
        client.call(services.STOP)
        person.answer("Outcome? f failed, v void", "f")
        person.expect("1 trials are in")
        assert "replay" not in person.screen
    assert [(bag.name, read_labels(bag).outcome) for bag in find_bags([tmp_path])] == [
        ("replay_0000", "failed"),
        ("replay_0000-void", "void"),
    ]
    live.reset(client)
    live.go_home(client)


def test_reset_recovers_from_a_protective_stop_and_takes_the_force_off(client, tmp_path):
    truths = scenarios.replay_until_pressed(client, tmp_path / "stopped")
    client.call(services.INJECT_FAULT, name="robot_stop")
    client.wait(lambda: client.status.state == State.STOPPED)
    assert "protective stop" in refusal("arm", "home")
    assert succeed("arm", "reset") == "The arm is idle.\n"
    client.wait(lambda: client.status.state == State.IDLE)
    assert truths[-1].force < 1
    live.close_bag(client, {})


def test_parameters_are_described_and_cannot_contradict_the_profile(client):
    describe = client.loop.node.create_client(DescribeParameters, "/vt_bridge/guard/describe_parameters")
    assert client.wait_until(30, describe.service_is_ready)
    poll, replies = client.loop.send(describe, DescribeParameters.Request(names=["limits.force"])), []
    assert client.wait_until(30, lambda: replies.append(poll()) or replies[-1])
    assert [(each.description, each.read_only) for each in replies[-1].descriptors] == [
        ("The guard trips above this contact force, in N", True)
    ]
    assert "set it in the profile" in refusal("node", "adapter", "--ros-args", "-p", "policy.timeout:=9.0")
    assert "a guard already runs" in refusal("node", "guard")
