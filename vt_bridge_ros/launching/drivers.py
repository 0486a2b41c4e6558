"""The launch actions that start the drivers of the robot, the gripper, the force sensor and the cameras.

This module runs in the system's Python, so it imports nothing that comes from pip.
"""

import json
import shlex
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xacro
from ament_index_python import PackageNotFoundError, get_package_prefix, get_package_share_path
from launch.actions import GroupAction, IncludeLaunchDescription, SetEnvironmentVariable, UnsetEnvironmentVariable
from launch_ros.actions import Node, SetParametersFromFile, SetRemap
from launch_ros.parameter_descriptions import ParameterFile, ParameterValue

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.launching import run_manager, simulated_hardware
from vt_bridge_ros.launching.parts import File, Hardware, Include, Manager, Spawn
from vt_bridge_ros.system import guard_lock

# Launch signals all its processes at once. A process with this prefix gets the signal only once the guard has taken
# the force off.
AFTER_GUARD = shlex.join([sys.executable, "-P", "-m", guard_lock.__name__])
# Launch must allow for that wait before it sends SIGTERM.
SIGTERM_TIMEOUT_S = str(guard_lock.GUARD_EXIT_TIMEOUT_S + 5)
# How long a controller's spawner waits for its controller manager.
SPAWNER_TIMEOUT_S = "60"


class Drivers:
    """Turns a `Hardware` into launch actions.

    If an `environment` is given, every process gets exactly that. It is set in each group, since a group may reset it.
    """

    def __init__(self, context: Any, hardware: Hardware, environment: Mapping[str, str] | None) -> None:
        self._hardware = hardware
        self._environment_actions = []
        if environment is not None:
            dropped = context.environment.keys() - environment.keys()
            self._environment_actions = [UnsetEnvironmentVariable(name) for name in dropped]
            self._environment_actions += [SetEnvironmentVariable(name, value) for name, value in environment.items()]
        # A controller manager reads the parameter files itself, so they must last as long as the launch.
        self._folder = tempfile.TemporaryDirectory(prefix="vt-bridge-launch-")
        context.extend_globals({"vt_bridge_folder": self._folder})

    def actions(self) -> list[Any]:
        """Return the actions. If a package is missing, raise a UserError, before anything has started."""
        hardware = self._hardware
        programs = [
            Node(
                package=require_package(program["package"]),
                executable=program["executable"],
                parameters=[program["parameters"]],
                output="screen",
            )
            for program in hardware["programs"]
        ]
        return [
            *map(self._include, hardware["includes"]),
            *map(self._manager, hardware["managers"]),
            self._group([*programs, self._spawner(hardware["controller"], "")]),
        ]

    def _group(self, actions: list[Any], **configurations: str) -> Any:
        """Put actions in a scope of their own, in which every controller manager runs under `run_manager`.

        The scope hides our launch arguments, since the camera's launch file warns of each one that it does not know.
        """
        # Launch logs a process under the name of its prefix's program, so this wrapper gives the log a clear name.
        wrapper = Path(get_package_prefix("vt_bridge"), "lib", "vt_bridge", "ros2_control_after_guard")
        highest_priority = self._hardware["highest_priority"]
        cores = json.dumps(self._hardware["cores"])
        prefix = [wrapper, sys.executable, "-P", "-m", run_manager.__name__, highest_priority, cores]
        configurations |= {
            "launch-prefix": shlex.join(map(str, prefix)),
            "launch-prefix-filter": "(ur_)?ros2_control_node",
            "sigterm_timeout": SIGTERM_TIMEOUT_S,
        }
        return GroupAction(
            [*self._environment_actions, *actions], forwarding=False, launch_configurations=configurations
        )

    def _include(self, include: Include) -> Any:
        """Return a group that includes a driver's own launch file."""
        files = {
            name: self._write_parameter_file(content) for name, content in include.get("parameter_files", {}).items()
        }
        arguments = include["arguments"] | files
        settings = [SetRemap(old, new) for old, new in include.get("remappings", {}).items()]
        if "parameters" in include:
            settings.append(SetParametersFromFile(self._write_parameter_file(include["parameters"])))
        launch_file = IncludeLaunchDescription(_share_path(include["file"]), launch_arguments=arguments.items())
        return self._group([*settings, launch_file])

    def _manager(self, manager: Manager) -> Any:
        """Return a group with a controller manager, the publisher of its URDF, and its controllers' spawners."""
        urdf = xacro.process_file(_share_path(manager["xacro"]), mappings=manager["mappings"]).toxml()
        if manager["simulated"]:
            urdf, packages = simulated_hardware.replace_hardware(urdf, manager["simulated"])
            for package in packages:
                require_package(package)
        common = {"namespace": manager["namespace"], "output": "screen"}
        # A gripper's or a sensor's URDF has a world frame of its own, which must stay out of the robot's transforms.
        tf_remappings = [("/tf", "tf"), ("/tf_static", "tf_static")]
        description = {"robot_description": ParameterValue(urdf, value_type=str)}
        parameters = [ParameterFile(_share_path(file), allow_substs=True) for file in manager["stock_parameters"]]
        if manager["parameters"]:
            parameters.append(self._write_parameter_file(manager["parameters"]))
        publisher = "robot_state_publisher"
        nodes = [
            Node(package=publisher, executable=publisher, parameters=[description], remappings=tf_remappings, **common),
            Node(package="controller_manager", executable="ros2_control_node", parameters=parameters, **common),
            *(self._spawner(spawn, manager["namespace"]) for spawn in manager["spawns"]),
        ]
        return self._group(nodes, tf_prefix="")

    def _spawner(self, spawn: Spawn, namespace: str) -> Any:
        """Return the process that loads controllers into the controller manager in `namespace`."""
        arguments = [*spawn["names"], "--controller-manager", f"{namespace}/controller_manager"]
        arguments += ["--controller-manager-timeout", SPAWNER_TIMEOUT_S]
        if not spawn["active"]:
            arguments.append("--inactive")
        if "parameters" in spawn:
            controller = spawn["names"][0]
            path = self._write_parameter_file({controller: {"ros__parameters": spawn["parameters"]}})
            arguments += ["--param-file", path]
        if "remappings" in spawn:
            rules = (f"--remap {old}:={new}" for old, new in spawn["remappings"].items())
            arguments += ["--controller-ros-args", " ".join(rules)]
        return Node(
            package=require_package("controller_manager"), executable="spawner", arguments=arguments, output="screen"
        )

    def _write_parameter_file(self, parameters: Mapping[str, Any]) -> str:
        """Write a parameter file that lasts as long as the launch, and return its path. JSON is valid YAML."""
        with tempfile.NamedTemporaryFile("w", suffix=".yaml", dir=self._folder.name, delete=False) as file:
            json.dump(parameters, file, indent=2)
        return file.name


def require_package(package: str) -> str:
    """Return the name of a ROS package, or raise a UserError if it is not installed."""
    try:
        get_package_prefix(package)
    except PackageNotFoundError:
        raise UserError(f"the ROS package {package} is missing; install it, and source its workspace") from None
    return package


def _share_path(file: File) -> str:
    # JSON has turned the named tuple into a list.
    package, path = file
    return str(get_package_share_path(require_package(package)) / path)
