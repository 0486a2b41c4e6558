"""deploy.launch.py with a lab's profile, on the wall clock. Mock packages take the drivers' places.

They come first in the package index, so no real driver can start, and the address is one that leads nowhere.
"""

import json
import os
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from support import scenarios
from support.commands import eventually, succeed
from support.profiles import lab_profile

from vt_bridge_ros.core.commands import State
from vt_bridge_ros.evaluation import live
from vt_bridge_ros.nodes import services
from vt_bridge_ros.nodes.client import Client
from vt_bridge_ros.system.isolation import new_simulation
from vt_bridge_ros.system.profiles import load_profile

launch_pytest = pytest.importorskip("launch_pytest", reason="launch_pytest is not on PyPI; it comes with ROS 2")
pytest.importorskip("controller_manager_msgs", reason="controller_manager_msgs comes with ros2_control")
pytest.importorskip("message_filters", reason="message_filters comes with ROS 2")

from support.launching import Launched  # noqa: E402

ADDRESS = "robot.invalid"
# The mock's physics shares this computer, so its streams are slow and may stall.
SETTINGS = """
state_rate: 250
home: {{position: [0.5, 0.0, {height}]}}
limits: {{workspace_min: [0.3, -0.25, 0.03], input_age: 1.0, guard_silence: 5}}
policy: {{image_age: 2.0, timeout: 10}}
"""
LAUNCH_FILE = """
import json
from launch import LaunchDescription
from launch.actions import ExecuteProcess, OpaqueFunction

def start(context):
    with open({log!r}, "a") as log:
        print(json.dumps([{package!r}, dict(context.launch_configurations)]), file=log)
    return [ExecuteProcess(cmd=command, name="hardware", output="screen") for command in {commands!r}]

def generate_launch_description():
    return LaunchDescription([OpaqueFunction(function=start)])
"""
RECOVERY = {
    "fr3": [
        "error_recovery",
        "set_hardware_component_state",
        "switch_controller",
        "set_full_collision_behavior",
        "configure_controller",
        "switch_controller",
    ],
    "ur5e": ["unlock_protective_stop", "stop", "resend_robot_program"],
}


def install(prefix, package, name, text):
    for path, content in ((f"share/ament_index/resource_index/packages/{package}", ""), (name, text)):
        (prefix / path).parent.mkdir(parents=True, exist_ok=True)
        (prefix / path).write_text(content)
        (prefix / path).chmod(0o755)


def logged(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture(params=["fr3", "ur5e"])
def robot(request):
    for package in {"fr3": ["franka_msgs"], "ur5e": ["ur_dashboard_msgs", "control_msgs"]}[request.param]:
        pytest.importorskip(package, reason=f"{package} comes with the robot's driver")
    return request.param


@pytest.fixture
def lab(robot, tmp_path):
    """The lab's profile, in an isolated DDS domain with the mock packages."""
    prefix, mock = tmp_path / "prefix", Path(scenarios.__file__).with_name("vendor_robot.py")
    (tmp_path / "mock.yaml").write_text(f"extends: {robot}_demo\nstate_rate: 250\nsim: {{image_rate: 6}}\n")
    hardware = [[sys.executable, "-P", str(mock), str(tmp_path / "mock.yaml"), str(tmp_path / "calls")]]
    for package, file, commands in (
        ("franka_bringup", "franka.launch.py", hardware),
        ("ur_robot_driver", "ur_control.launch.py", hardware),
        ("realsense2_camera", "rs_launch.py", []),
    ):
        text = LAUNCH_FILE.format(log=str(tmp_path / "includes"), package=package, commands=commands)
        install(prefix, package, f"share/{package}/launch/{file}", text)
    install(prefix, "controller_manager", "lib/controller_manager/spawner", "#!/bin/sh\n")
    install(prefix, "joy", "lib/joy/game_controller_node", "#!/bin/sh\n")
    os.environ["AMENT_PREFIX_PATH"] = f"{prefix}:{os.environ['AMENT_PREFIX_PATH']}"
    path = lab_profile(tmp_path, robot, SETTINGS.format(height={"fr3": 0.27, "ur5e": 0.42}[robot]))
    if robot == "ur5e":
        Path(path).write_text(Path(path).read_text().replace("example.yaml", "[example.yaml, robotiq_2f85]"))
    with new_simulation():
        yield path


@pytest.fixture
def launched():
    return Launched()


@launch_pytest.fixture
def deployment(launched, robot, lab, tmp_path):
    bag = scenarios.pressing_bag(f"{robot}_demo", tmp_path)
    return launched.description("deploy.launch.py", profile=lab, robot_ip=ADDRESS, backbone=bag)


@pytest.mark.launch(fixture=deployment)
def test_a_lab_starts_grips_presses_recovers_and_ends_unloaded(launched, robot, lab, tmp_path):
    with Client(load_profile(lab)) as client:
        assert client.within(90, lambda: client.runs("driver") and not client.health["driver"].problem), client.health
        (_, driver), *cameras = logged(tmp_path / "includes")
        assert driver["robot_ip"] == ADDRESS
        assert [each["serial_no"] for _, each in cameras] == ["_012345678901", "_012345678902"]
        assert not any("robot_ip" in each or "profile" in each for _, each in cameras)
        _, name, inactive, _, file, *_ = launched.started["spawner"].cmd
        assert (inactive, YAML().load(Path(file))[name]["ros__parameters"]["joints"]) == (
            "--inactive",
            [*client.profile.joint_names],
        )

        client.require(["guard"])
        succeed("arm", "grip", 0.05, "--profile", lab)
        eventually(lambda: logged(tmp_path / "calls")[-1][0] in ("move", "gripper_cmd"))

        truths = scenarios.replay_until_pressed(client, tmp_path / "stopped")
        client.call(services.INJECT_FAULT)
        client.wait(lambda: client.status.state == State.STOPPED and client.status.halted)
        assert truths[-1].force > 30
        before = len(logged(tmp_path / "calls"))
        live.reset(client)
        assert [name for name, _ in logged(tmp_path / "calls")[before:]] == RECOVERY[robot]
        assert truths[-1].force < 3
        live.close_bag(client, {})
        live.go_home(client)

        truths = scenarios.replay_until_pressed(client, tmp_path / "interrupted")
        launched.press_ctrl_c()
        assert client.within(60, lambda: "hardware" in launched.statuses)
        assert truths[-1].force < 3
