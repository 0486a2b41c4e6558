"""A lab's day on the real drivers, and what goes wrong in it."""

import os
import signal
from pathlib import Path

import numpy as np
import psutil
import pytest
from support.commands import refusal, run, succeed
from support.profiles import lab_profile
from support.rehearsing import get_ready, launched, plate, rehearsal_profile, rehearsing, require, watch_truth

from vt_bridge_ros.core.guard import GUARD_LOST
from vt_bridge_ros.core.guard.inputs import LINK_LOST, NO_ROBOT
from vt_bridge_ros.core.messages import TELEOP, FollowRequest, State
from vt_bridge_ros.evaluation.trials import live
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.system.isolation import new_simulation

pytestmark = pytest.mark.drivers

ON_PLATE = f"sim: {{task: {plate()}}}\n"


def press(client, truths):
    client.call(services.RESET_SCENE, seed=0, script="press")
    client.wait_until(0.5, lambda: False)
    client.command(services.TARE, free=True)
    client.command(services.FOLLOW, **FollowRequest(f"press {client.now}", TELEOP)._asdict())
    assert client.wait_until(20, lambda: truths[-1].force > 38), (truths[-1], client.status.reason)


def stop_robot(client):
    client.call(services.INJECT_FAULT, name="robot_stop")
    assert client.wait_until(10, lambda: client.status.state == State.STOPPED and client.status.halted)


def assert_released(truths):
    forces, speed = [each.force for each in truths], max(each.speed for each in truths)
    print(f"From {forces[0]:.0f} N by way of {max(forces):.0f} N to {forces[-1]:.1f} N, at {speed:.2f} m/s.")
    assert (max(forces) < forces[0] + 10, forces[-1] < 5, speed < 0.25) == (True, True, True)


def assert_stays_on_this_computer(launch):
    for process in psutil.Process(launch.process.pid).children(recursive=True):
        environment = process.environ()
        assert environment["ROS_DOMAIN_ID"] == os.environ["VT_BRIDGE_SIM_DOMAIN"]
        assert (environment["ROS_AUTOMATIC_DISCOVERY_RANGE"], environment.get("ROS_STATIC_PEERS")) == (
            "LOCALHOST",
            None,
        )
        for connection in process.net_connections("tcp"):
            assert all(address.ip.startswith("127.") for address in (connection.laddr, connection.raddr) if address)


def test_an_fr3_grips_recovers_without_a_bounce_and_ends_unloaded(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_STATIC_PEERS", "127.0.0.2")
    with rehearsing(rehearsal_profile(tmp_path, "fr3", ON_PLATE, leader=False)) as (launch, client):
        assert_stays_on_this_computer(launch)
        get_ready(client)
        report = run("doctor").stdout
        assert "0 failed" in report, report
        assert "franka_hardware 3." in report
        succeed("arm", "grip", 0.05)
        succeed("arm", "grip", 0)

        truths = watch_truth(client)
        press(client, truths)
        stop_robot(client)
        assert "stopped with a reflex" in succeed("arm", "status")
        client.spin()
        truths.clear()
        live.reset(client)
        forces = np.array([each.force for each in truths])
        print(f"The force of {forces[0]:.0f} N rose again by {(forces - np.minimum.accumulate(forces)).max():.1f} N.")
        assert (forces[0] > 30, forces[-1] < 2) == (True, True)
        assert (forces - np.minimum.accumulate(forces)).max() < 6
        live.go_home(client)

        press(client, truths)
        os.killpg(launch.process.pid, signal.SIGINT)
        assert client.wait_until(40, lambda: launch.process.poll() is not None)
        assert truths[-1].force < 2
        # Upstream's two state publishers may end with an error at Ctrl-C.
        assert [line for line in launch.lines if "has died" in line and "_state_publisher-" not in line] == []


@pytest.mark.parametrize("part", ["no_hand", "robotiq_2f85"])
def test_an_fr3_without_its_hand_starts_and_moves(part, tmp_path):
    if part != "no_hand":
        require("robotiq")
    with rehearsing(rehearsal_profile(tmp_path, "fr3", ON_PLATE, [part], flange=True, leader=False)) as (_, client):
        if part != "no_hand":
            assert "the Robotiq is not active yet" in refusal("arm", "grip", 0.05)
            get_ready(client)
            succeed("arm", "grip", 0.05)
        get_ready(client)
        press(client, truths := watch_truth(client))
        live.come_to_rest(client)
        live.go_home(client)
        assert truths[-1].position == pytest.approx(truths[0].position, abs=0.004)


@pytest.mark.parametrize(
    ("robot", "mistake", "sentence"),
    [
        ("fr3", "tool: {link: fr3_tcp}", "tool.link is 'fr3_tcp', which the robot's description lacks; choose from"),
        ("ur5e", "pose_frame: {position: [0.003, 0, 0]}", "give this robot's own calibration"),
    ],
)
def test_a_wrong_tool_is_named_and_the_controller_never_starts(robot, mistake, sentence, tmp_path):
    with rehearsing(rehearsal_profile(tmp_path, robot, ON_PLATE + mistake, leader=False)) as (launch, _):
        assert sentence in refusal("arm", "home")
        assert not any("Controller activated" in line or "has died" in line for line in launch.lines)


def test_a_missing_robot_is_not_taken_for_a_reflex(tmp_path, monkeypatch):
    require("fr3")
    profile = lab_profile(
        tmp_path, "fr3", "teleop: {nodes: []}\ncameras: {scene: {serial: null}, wrist: {serial: null}}"
    )
    monkeypatch.setenv("VT_BRIDGE_PROFILE", profile)
    # Nothing listens on this loopback address.
    with new_simulation(), launched("record.launch.py", profile=profile, robot_ip="127.0.0.99") as launch:
        launch.wait_for("Ready:")
        assert f"It cannot move: {NO_ROBOT}." in succeed("arm", "status")
        assert refusal("arm", "reset") == f"error: {NO_ROBOT}"


@pytest.mark.parametrize("robot", ["fr3", "ur5e"])
def test_a_lost_link_is_named(robot, tmp_path):
    with rehearsing(rehearsal_profile(tmp_path, robot, ON_PLATE, leader=False)) as (_, client):
        get_ready(client)
        press(client, watch_truth(client))
        client.call(services.INJECT_FAULT, name="link_lost")
        assert client.wait_until(20, lambda: any(each.problem == LINK_LOST for each in client.health.values()))
        client.wait(lambda: client.status.state == State.STOPPED)
        assert f"It cannot move: {LINK_LOST}." in succeed("arm", "status")
        assert LINK_LOST in refusal("arm", "reset")


def test_a_ur_does_not_move_by_itself_after_a_stop_even_with_a_slow_stopper(tmp_path):
    with rehearsing(rehearsal_profile(tmp_path, "ur5e", ON_PLATE, leader=False)) as (launch, client):
        assert_stays_on_this_computer(launch)
        get_ready(client)
        report = run("doctor").stdout
        assert "0 failed" in report, report
        family = psutil.Process(launch.process.pid).children()
        (stopper,) = (each for each in family if Path(each.cmdline()[0]).name == "controller_stopper_node")
        press(client, truths := watch_truth(client))
        stop_robot(client)
        client.wait_until(1, lambda: False)
        stopper.suspend()
        try:
            live.reset(client)
            assert truths[-1].force < 3
            client.wait_until(1, lambda: False)
        finally:
            stopper.resume()
        resting = truths[-1].position
        client.wait_until(3, lambda: False)
        assert client.status.state == State.IDLE
        assert truths[-1].position == pytest.approx(resting, abs=0.002)
        assert resting[2] < 0.25
        live.go_home(client)


@pytest.mark.parametrize("robot", ["fr3", "ur5e"])
def test_the_force_comes_off_after_the_death_of_the_guard_and_of_its_parent(robot, tmp_path):
    with rehearsing(rehearsal_profile(tmp_path, robot, ON_PLATE, leader=False)) as (launch, client):
        get_ready(client)
        press(client, truths := watch_truth(client))
        truths.clear()
        psutil.Process(int(client.health["guard"].facts["pid"])).kill()
        assert client.wait_until(
            30, lambda: client.status.reason == GUARD_LOST and client.status.state == State.STOPPED
        )
        assert_released(truths)
        live.reset(client)
        live.go_home(client)

        press(client, truths)
        truths.clear()
        psutil.Process(int(client.health["guard"].facts["pid"])).parent().kill()
        assert client.wait_until(40, lambda: launch.process.poll() is not None)
        assert_released(truths)


def test_a_rehearsal_takes_no_address(tmp_path):
    with launched("record.launch.py", profile=rehearsal_profile(tmp_path, "fr3"), robot_ip="127.0.0.99") as launch:
        launch.wait_for("this profile is a rehearsal, which reaches no robot")
    assert not any("process started" in line for line in launch.lines)
