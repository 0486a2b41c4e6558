"""The launch descriptions of the simulation and of a real robot."""

import os
import shlex
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    LogInfo,
    OpaqueFunction,
    Shutdown,
)
from launch_ros.actions import Node
from launch_ros.substitutions import FindPackageShare
from ruamel.yaml import YAML

from launch import LaunchDescription
from vt_bridge_ros.core.errors import EXIT_USER_ERROR, UserError
from vt_bridge_ros.launching.hardware import Hardware, Include, describe_hardware
from vt_bridge_ros.nodes.graph import RESTARTED, Graph, describe_graph
from vt_bridge_ros.system import guard_lock
from vt_bridge_ros.system.isolation import Reservation, isolated
from vt_bridge_ros.system.profiles import DEFAULT_PROFILE

_PROFILE = "A YAML file or a shipped name"
_BACKBONE = "A lerobot checkpoint, a bag to replay, or `remote`"
_CORRECTOR = DeclareLaunchArgument("corrector", default_value="", description="The output of `vt-bridge train`")
# Launch signals all its processes at once. These settings make one wait until the guard has taken the force off.
_AFTER_GUARD = shlex.join([sys.executable, "-P", "-m", guard_lock.__name__])
_PATIENCE = str(guard_lock.LONGEST_WAIT_S + 5)


def simulation() -> Any:
    arguments = [
        DeclareLaunchArgument("profile", default_value=DEFAULT_PROFILE, description=_PROFILE),
        DeclareLaunchArgument("backbone", default_value="", description=_BACKBONE),
    ]
    return LaunchDescription([*arguments, _CORRECTOR, OpaqueFunction(function=_simulated)])


def robot(*, policy: bool) -> Any:
    arguments = [
        DeclareLaunchArgument("profile", description=_PROFILE),
        DeclareLaunchArgument("robot_ip", description="The robot's address"),
        *([DeclareLaunchArgument("backbone", description=_BACKBONE), _CORRECTOR] if policy else []),
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_real, args=[policy])])


def _simulated(context: Any) -> list[Any]:
    graph = _graph(context.launch_configurations, policy=True)
    if not graph.profile.sim:
        raise UserError("this profile describes a real robot; give one with a `sim` section, or use deploy.launch.py")
    # Never closed: the domain stays reserved until the launch process ends.
    domain = Reservation().domain
    place = LogInfo(msg=f"The simulation is on DDS domain {domain}, on this computer only.")
    return [place, *_nodes(graph, isolated(os.environ, domain))]


def _real(context: Any, policy: bool) -> list[Any]:
    graph = _graph(context.launch_configurations, policy=policy)
    hardware = describe_hardware(graph.profile, context.launch_configurations["robot_ip"])
    includes = [_include(each, context) for each in hardware.includes]
    return [*includes, _spawner(hardware, context), *_nodes(graph, None)]


def _graph(given: Mapping[str, str], *, policy: bool) -> Graph:
    backbone, corrector = (
        Path(given[name]).expanduser() if policy and given[name] else None for name in ("backbone", "corrector")
    )
    return describe_graph(given["profile"], backbone, corrector)


def _nodes(graph: Graph, environment: Mapping[str, str] | None) -> list[Any]:
    common = {"env": environment, "output": "screen", "sigterm_timeout": _PATIENCE}
    ours = [
        Node(
            package="vt_bridge",
            executable="vt-bridge",
            arguments=arguments,
            exec_name=name,
            prefix=_AFTER_GUARD if name in ("sim", "recorder") else None,
            respawn=name in RESTARTED,
            respawn_delay=1.0,
            on_exit=_end_if_refused if name in RESTARTED else Shutdown(),
            **common,
        )
        for name, arguments in graph.nodes.items()
    ]
    leaders = (each.split("/") for each in (graph.profile.teleop.nodes if graph.profile.teleop else ()))
    return [*(Node(package=package, executable=executable, **common) for package, executable in leaders), *ours]


def _end_if_refused(event: Any, _: Any) -> Any:
    return Shutdown() if event.returncode == EXIT_USER_ERROR else None


def _include(include: Include, context: Any) -> Any:
    """Each in a scope of its own: the camera's launch file warns of every argument that it does not know."""
    path = Path(FindPackageShare(include.package).perform(context), "launch", include.file)
    outlives = {"launch-prefix": _AFTER_GUARD, "sigterm_timeout": _PATIENCE} if "robot_ip" in include.arguments else {}
    source = IncludeLaunchDescription(str(path), launch_arguments=include.arguments.items())
    return GroupAction([source], forwarding=False, launch_configurations=outlives)


def _spawner(hardware: Hardware, context: Any) -> Any:
    # The controller manager reads the file itself, so it must last as long as the launch.
    file = tempfile.NamedTemporaryFile(prefix="vt-bridge-controller-", suffix=".yaml")  # noqa: SIM115
    context.extend_globals({"vt_bridge_controller_file": file})
    yaml = YAML(typ="safe")
    yaml.default_flow_style = False
    yaml.dump({hardware.controller: {"ros__parameters": hardware.parameters}}, Path(file.name))
    arguments = [hardware.controller, "--inactive", "--param-file", file.name, "--controller-manager-timeout", "60"]
    return Node(package="controller_manager", executable="spawner", arguments=arguments, output="screen")
