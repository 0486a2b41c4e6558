"""`vt-bridge up` and the commands that talk to it."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
from support import scenarios
from support.commands import alive, eventually, refusal, succeed
from support.scenarios import up

from vt_bridge_ros.checks.drill.stage import start_harness
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import REPLAY, TELEOP, USER_STOP
from vt_bridge_ros.data.bags.folders import dispatch_messages
from vt_bridge_ros.data.episodes import read_episode
from vt_bridge_ros.data.labels import Outcome
from vt_bridge_ros.evaluation.trials import live
from vt_bridge_ros.nodes.graph import running
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.nodes.graph.description import Graph
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.nodes.runtime.loop import Loop
from vt_bridge_ros.sim import franka
from vt_bridge_ros.system import processes
from vt_bridge_ros.system.isolation import DOMAIN_VARIABLE, isolated, new_simulation
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.wire import cdr, drivers, messages
from vt_bridge_ros.wire.topics import CORRECTION, STOP, TELEOP_GRIPPER, TELEOP_TARGET, Delivery

PROFILE = ("--profile", "fr3_demo")


def test_a_labs_own_teleoperation_is_recorded(profile, tmp_path):
    with up(*PROFILE), Client(profile) as client:
        targets = client.loop.publisher(TELEOP_TARGET)
        widths = client.loop.publisher(TELEOP_GRIPPER)
        assert "nothing is being recorded" in refusal("episode", "stop", *PROFILE)
        succeed("episode", "start", *PROFILE, "--out", tmp_path, "--instruction", "Lift: 2 cm", "--task", "lift")
        assert "episode stop" in refusal("episode", "start", *PROFILE, "--out", tmp_path, "--instruction", "again")

        # One target, with no stamp and no frame, and then silence.
        wanted = profile.home.pose + np.array([0, 0, 0.02, 0, 0, 0, 0])
        widths.publish(drivers.write_width(0, 0.05))
        targets.publish(drivers.write_pose(0, "", wanted))
        client.wait(lambda: client.status.reason)
        assert "teleoperation input has been silent" in client.status.reason
        assert "The guard tripped" in succeed("episode", "stop", *PROFILE, "--outcome", "failed")
    episode = read_episode(tmp_path / "episode_0001", profile)
    assert episode.labels.instruction == "Lift: 2 cm"
    assert episode.labels.task == "lift"
    assert episode.labels.outcome == "failed"
    assert "silent" in episode.labels.trip
    assert episode.desired.values[:, 2].max() > 0.275
    assert episode.desired_gripper.values.tolist() == [[0.05]]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_end_of_up_leaves_no_process_and_a_whole_bag(profile, tmp_path, ending):
    with up(*PROFILE) as (child, nodes):
        assert sorted(nodes) == ["guard", "recorder", "sim"]
        succeed("episode", "start", *PROFILE, "--out", tmp_path, "--instruction", "wait")
        os.killpg(child.pid, ending)
        assert "Traceback" not in child.stdout.read()
        assert child.wait(30) == (0 if ending == signal.SIGINT else -signal.SIGKILL)
        eventually(lambda: not alive(nodes.values()))
    assert read_episode(tmp_path / "episode_0001", profile).labels.outcome == Outcome.INTERRUPTED


def test_a_users_corrector_file_runs_a_trial_on_the_live_graph(tmp_path):
    root, short = Path(__file__).parents[3], tmp_path / "short.yaml"
    short.write_text("extends: fr3_demo\ntime_limit: 1\n")
    example = (root / "examples" / "admittance_corrector.py").read_text()
    (mine := tmp_path / "my law.py").write_text(example.replace("duration, 0.0)", "duration, 0.004)"))
    fixed_target = root / "test/released/files/correctors/corrector-only"
    with up("--profile", short, "--backbone", fixed_target, "--corrector", mine):
        succeed("evaluate", "--profile", short, "--method", "admittance", "--trials", 1, "--out", tmp_path / "out")
    corrections, bag = [], tmp_path / "out" / "admittance_0000"
    dispatch_messages(bag, {CORRECTION: lambda raw, _: corrections.append(messages.read_correction(raw))})
    assert corrections[-1].predicted.tolist() == [0, 0, -0.004, 0, 0, 0]


def test_a_node_that_hangs_at_its_start_is_named(monkeypatch, capsys):
    monkeypatch.setattr(running, "REMINDER_INTERVAL_S", 0.1)
    monkeypatch.setattr(running, "START_TIMEOUT_S", 0.5)
    sleepers = []

    def start_sleeper(*_):
        sleepers.append(processes.start(["sleep", "60"]))
        return sleepers[-1]

    monkeypatch.setattr(running, "_start", start_sleeper)
    graph = Graph(load_profile("fr3_demo"), {"backbone": [], "sim": []})
    with pytest.raises(UserError, match=r"the sim node has not reported in 0\.5 s"), running.running_graph(graph):
        pass
    assert "Waiting for the backbone to load." in capsys.readouterr().out
    assert [sleeper.poll() is not None for sleeper in sleepers] == [True, True]


def test_a_guard_that_waits_for_the_next_sample_is_not_taken_for_stalled():
    with start_harness("fr3_demo", "pump", 0) as stage:
        stage.press("pump", REPLAY)
        guard_pid = stage.client.health["guard"].facts["pid"]
        with stage.frozen():
            stage.client.wait_until(3 * stage.profile.limits.guard_silence, lambda: False)
        stage.pause(0.1)
        assert stage.client.health["guard"].facts["pid"] == guard_pid
        assert stage.client.status.reason == ""


def test_the_stop_command_needs_no_profile_and_a_button_stops_too(profile):
    with up(*PROFILE), Client(profile) as client:
        # This shell still names the simulation in the environment, as the tests run beside each other.
        shell = os.environ | {"ROS_DOMAIN_ID": "214", "VT_BRIDGE_PROFILE": "missing.yaml"}
        assert succeed("arm", "stop", env=shell).splitlines() == [
            "The simulated arm is stopped: stopped by the user.",
            "No real arm was stopped: no guard answers on ROS domain 214.",
        ]
        live.reset(client)
        button = client.loop.publisher(STOP)

        def press_and_get_reason():
            button.publish(cdr.encode(STOP.kind, True))
            return client.status.reason

        assert client.wait_until(30, press_and_get_reason)
        assert client.status.reason == USER_STOP


def test_a_second_publisher_of_targets_trips_the_guard(profile):
    with up(*PROFILE), Client(profile) as client:
        client.require(["guard"])
        client.command(services.FOLLOW, episode="rival", method=TELEOP)
        client.loop.publisher(franka.TARGET_TOPIC)
        assert client.wait_until(30, lambda: client.status.reason)
        assert "another node publishes on /target_pose" in client.status.reason


def test_a_node_that_dies_ends_the_graph():
    with up(*PROFILE) as (child, nodes):
        nodes["recorder"].kill()
        assert child.stdout.read() == "error: the recorder node ended with status -9; start the graph again\n"
        assert child.wait(30) == 2
        assert alive(nodes.values()) == []


def test_a_simulation_never_reaches_the_robot_of_the_users_environment(tmp_path):
    with new_simulation():
        robot = Loop("robot")
        received = []
        robot.subscribe(franka.TARGET_TOPIC.using(Delivery.BEST_EFFORT), received.append)
        lab = {name: value for name, value in os.environ.items() if name != DOMAIN_VARIABLE}
        lab |= {"ROS_STATIC_PEERS": "127.0.0.1", "RMW_IMPLEMENTATION": "rmw_of_the_lab"}
        with up(*PROFILE, environment=lab) as (_, nodes):
            domain = int(os.environ[DOMAIN_VARIABLE])
            assert domain != int(lab["ROS_DOMAIN_ID"])
            for node in nodes.values():
                assert node.environ().items() >= isolated({}, domain).items()
                assert "ROS_STATIC_PEERS" not in node.environ()
            lab[DOMAIN_VARIABLE] = str(domain)
            assert "1 strict" in succeed("episode", "scripted", *PROFILE, "--count", 1, "--out", tmp_path, env=lab)
            robot.spin_once(0.1)
            assert received == []
            assert robot.node.get_node_names() == ["robot"]
        robot.close()


def test_a_simulation_ends_if_a_driver_joins_its_domain(profile):
    with up(*PROFILE) as (child, nodes), Client(profile) as client:
        client.loop.publisher(franka.POSE_TOPIC)
        assert "another driver publishes" in child.stdout.read()
        assert child.wait(30) == 2
        assert alive(nodes.values()) == []


def test_the_scenarios_of_the_launch_tests(tmp_path):
    name = "fr3_joint_demo"
    with up("--profile", name, "--backbone", scenarios.pressing_bag(name, tmp_path)) as (child, nodes):
        scenarios.pass_the_doctor(name)
        with Client(load_profile(name)) as client:
            scenarios.survive_a_killed_guard(client, tmp_path)
            scenarios.end_unloaded(client, tmp_path, lambda: os.killpg(child.pid, signal.SIGINT))
        assert child.wait(60) == 0
        assert alive(nodes.values()) == []
