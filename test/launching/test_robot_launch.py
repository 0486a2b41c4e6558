"""What record.launch.py hands to the drivers' launch files. Mock packages take their places.

They come first in the package index, so no real driver can start, and the address is one that leads nowhere.
test/drivers runs the real ones.
"""

import json
import os
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from support.commands import eventually
from support.profiles import lab_profile

from vt_bridge_ros.system.isolation import new_simulation
from vt_bridge_ros.system.profiles import load_profile

launch_pytest = pytest.importorskip("launch_pytest", reason="launch_pytest is not on PyPI; it comes with ROS 2")

from support.launching import Launched  # noqa: E402

ADDRESS = "robot.invalid"
LAUNCH_FILE = """
import json
from launch import LaunchDescription
from launch.actions import OpaqueFunction

def start(context):
    with open({log!r}, "a") as log:
        print(json.dumps([{package!r}, dict(context.launch_configurations)]), file=log)

def generate_launch_description():
    return LaunchDescription([OpaqueFunction(function=start)])
"""


def install(prefix, package, name, text):
    """Register a mock package in the ament index under `prefix`, with one executable file."""
    for path, content in ((f"share/ament_index/resource_index/packages/{package}", ""), (name, text)):
        (prefix / path).parent.mkdir(parents=True, exist_ok=True)
        (prefix / path).write_text(content)
        (prefix / path).chmod(0o755)


def logged(path):
    """Return the package and the launch arguments of each mock launch file that has run."""
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture(params=["fr3", "ur5e"])
def robot(request):
    package = {"fr3": "franka_msgs", "ur5e": "ur_dashboard_msgs"}[request.param]
    pytest.importorskip(package, reason=f"{package} comes with the robot's driver")
    return request.param


@pytest.fixture
def lab(robot, tmp_path):
    """The lab's profile, in an isolated DDS domain with the mock packages."""
    prefix = tmp_path / "prefix"
    for package, file in (
        ("franka_bringup", "franka.launch.py"),
        ("ur_robot_driver", "ur_control.launch.py"),
        ("realsense2_camera", "rs_launch.py"),
    ):
        text = LAUNCH_FILE.format(log=str(tmp_path / "includes"), package=package)
        install(prefix, package, f"share/{package}/launch/{file}", text)
    install(prefix, "controller_manager", "lib/controller_manager/spawner", "#!/bin/sh\n")
    install(prefix, "joy", "lib/joy/joy_node", "#!/bin/sh\n")
    os.environ["AMENT_PREFIX_PATH"] = f"{prefix}:{os.environ['AMENT_PREFIX_PATH']}"
    path = lab_profile(tmp_path, robot)
    with new_simulation():
        yield path


@pytest.fixture
def launched():
    return Launched()


@launch_pytest.fixture
def recording(launched, lab):
    return launched.description("record.launch.py", profile=lab, robot_ip=ADDRESS)


@pytest.mark.launch(fixture=recording)
def test_each_driver_gets_its_own_arguments_and_the_controller_is_left_inactive(launched, lab, tmp_path):
    eventually(lambda: {"spawner", "joy_node"} <= launched.started.keys())
    (_, driver), *cameras = logged(tmp_path / "includes")
    assert driver["robot_ip"] == ADDRESS
    assert [arguments["serial_no"] for _, arguments in cameras] == ["_012345678901", "_012345678902"]
    assert not any("robot_ip" in arguments or "profile" in arguments for _, arguments in cameras)
    command = launched.started["spawner"].cmd
    parameters = YAML().load(Path(command[command.index("--param-file") + 1]))
    assert "--inactive" in command
    assert parameters[command[1]]["ros__parameters"]["joints"] == [*load_profile(lab).joint_names]
