"""The launch descriptions of the simulation and of a real robot. They import nothing that comes from pip."""

import json
import os
import shlex
import subprocess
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

from launch import LaunchDescription
from vt_bridge_ros.core.errors import EXIT_USER_ERROR, UserError
from vt_bridge_ros.system import guard_lock
from vt_bridge_ros.system.isolation import Reservation, isolated
from vt_bridge_ros.system.resources import DEFAULT_PROFILE

_PROFILE = "A YAML file or a shipped name"
_BACKBONE = "A lerobot checkpoint, hf://OWNER/NAME, a server's address, a bag to replay, or `remote`"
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
    plan = _plan(context, "profile", "backbone", "corrector")
    # Never closed: the domain stays reserved until the launch process ends.
    domain = Reservation().domain
    place = LogInfo(msg=f"The simulation is on DDS domain {domain}, on this computer only.")
    return [place, *_nodes(plan, isolated(os.environ, domain))]


def _real(context: Any, policy: bool) -> list[Any]:
    plan = _plan(context, "profile", "robot_ip", *(("backbone", "corrector") if policy else ()))
    includes = [_include(context, *each) for each in plan["includes"]]
    notes = [LogInfo(msg=f"cameras.{name} has no serial, so start that camera yourself.") for name in plan["unstarted"]]
    return [*notes, *includes, _spawner(context, plan["controller"], plan["parameters"]), *_nodes(plan, None)]


def _plan(context: Any, *keys: str) -> Any:
    """From the `python3` that the nodes will run on."""
    given = json.dumps({key: context.launch_configurations[key] for key in keys})
    answer = subprocess.run(["python3", "-P", "-m", f"{__package__}.plan", given], capture_output=True, text=True)
    if answer.returncode:
        remedy = (
            "" if answer.returncode == EXIT_USER_ERROR else "; activate the environment that vt-bridge is installed in"
        )
        raise UserError(answer.stderr.strip().rpartition("\n")[2] + remedy)
    return json.loads(answer.stdout)


def _nodes(plan: Mapping[str, Any], environment: Mapping[str, str] | None) -> list[Any]:
    common = {"env": environment, "output": "screen", "sigterm_timeout": _PATIENCE}
    ours = [
        Node(
            package="vt_bridge",
            executable="vt-bridge",
            arguments=arguments,
            exec_name=name,
            prefix=_AFTER_GUARD if name in ("sim", "recorder") else None,
            respawn=name in plan["restarted"],
            respawn_delay=1.0,
            on_exit=_end_if_refused if name in plan["restarted"] else Shutdown(),
            **common,
        )
        for name, arguments in plan["nodes"].items()
    ]
    return [*(Node(package=package, executable=executable, **common) for package, executable in plan["leaders"]), *ours]


def _end_if_refused(event: Any, _: Any) -> Any:
    return Shutdown() if event.returncode == EXIT_USER_ERROR else None


def _include(context: Any, package: str, file: str, arguments: Mapping[str, str]) -> Any:
    """Each in a scope of its own: the camera's launch file warns of every argument that it does not know."""
    path = Path(FindPackageShare(package).perform(context), "launch", file)
    source = IncludeLaunchDescription(str(path), launch_arguments=arguments.items())
    outlives = {"launch-prefix": _AFTER_GUARD} if "robot_ip" in arguments else {}
    return GroupAction([source], forwarding=False, launch_configurations=outlives)


def _spawner(context: Any, controller: str, parameters: Mapping[str, Any]) -> Any:
    # The controller manager reads the file itself, so it must last as long as the launch. JSON is YAML.
    file = tempfile.NamedTemporaryFile(prefix="vt-bridge-controller-", suffix=".yaml")  # noqa: SIM115
    context.extend_globals({"vt_bridge_controller_file": file})
    Path(file.name).write_text(json.dumps({controller: {"ros__parameters": parameters}}, indent=2))
    arguments = [controller, "--inactive", "--param-file", file.name, "--controller-manager-timeout", "60"]
    return Node(package="controller_manager", executable="spawner", arguments=arguments, output="screen")
