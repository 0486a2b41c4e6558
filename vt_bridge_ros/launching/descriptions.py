"""The launch descriptions of the simulation and of a real robot.

This module runs in the system's Python, so it imports nothing that comes from pip.
"""

import json
import os
import subprocess
from collections.abc import Mapping
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnProcessIO
from launch_ros.actions import Node

from launch import LaunchDescription
from vt_bridge_ros.core.errors import EXIT_USER_ERROR, UserError
from vt_bridge_ros.launching.drivers import AFTER_GUARD, SIGTERM_TIMEOUT_S, Drivers, require_package
from vt_bridge_ros.system.isolation import ROBOT_READY_MESSAGE, Reservation, isolated, rehearsal_address
from vt_bridge_ros.system.resources import DEFAULT_PROFILE

_PROFILE_HELP = "A YAML file or a shipped name"
_BACKBONE_HELP = "A lerobot checkpoint, hf://OWNER/NAME, a server's address, a bag to replay, or `remote`"
_CORRECTOR_ARGUMENT = DeclareLaunchArgument(
    "corrector",
    default_value="",
    description="The output of `vt-bridge train`, or a Python file with your own corrector",
)
# Runs a module in the Python of the active environment, which the nodes will run in too.
_RUN_MODULE = ["python3", "-P", "-m"]
# SDL's other driver numbers the buttons and axes of some gamepads differently.
_LEADER_ENVIRONMENT = {"SDL_JOYSTICK_HIDAPI": "0"}
RESPAWN_DELAY_S = 1.0
# The nodes that get Ctrl-C only after the guard has taken the force off.
_OUTLIVE_GUARD = ("sim", "recorder")


def simulation() -> Any:
    """Return the description of sim.launch.py."""
    arguments = [
        DeclareLaunchArgument("profile", default_value=DEFAULT_PROFILE, description=_PROFILE_HELP),
        DeclareLaunchArgument("backbone", default_value="", description=_BACKBONE_HELP),
    ]
    return LaunchDescription([*arguments, _CORRECTOR_ARGUMENT, OpaqueFunction(function=_simulation_actions)])


def robot(*, policy: bool) -> Any:
    """Return the description of deploy.launch.py if `policy` is set, and that of record.launch.py otherwise."""
    arguments = [
        DeclareLaunchArgument("profile", description=_PROFILE_HELP),
        DeclareLaunchArgument("robot_ip", default_value="", description="The robot's address. A rehearsal takes none"),
    ]
    if policy:
        arguments += [DeclareLaunchArgument("backbone", description=_BACKBONE_HELP), _CORRECTOR_ARGUMENT]
    return LaunchDescription([*arguments, OpaqueFunction(function=_robot_actions, args=[policy])])


def _simulation_actions(context: Any) -> list[Any]:
    plan = _plan(_launch_arguments(context, "profile", "backbone", "corrector"))
    # Never closed: the domain stays reserved until the launch process ends.
    domain = Reservation().domain
    domain_note = LogInfo(msg=f"The simulation is on DDS domain {domain}, on this computer only.")
    return [domain_note, *_process_actions(plan, isolated(os.environ, domain)).values()]


def _robot_actions(context: Any, policy: bool) -> list[Any]:
    """Return the actions that start a real robot's drivers and our nodes, or a rehearsal if `robot_ip` is empty."""
    given = _launch_arguments(context, "profile", "robot_ip")
    if policy:
        given |= _launch_arguments(context, "backbone", "corrector")
    if not given["robot_ip"].strip():
        return _rehearsal_actions(context, given)
    plan = _plan(given)
    notes = [
        LogInfo(msg=f"cameras.{name} has no serial, so start that camera yourself.") for name in plan["manual_cameras"]
    ]
    drivers = Drivers(context, plan["hardware"], environment=None).actions()
    return [*notes, *drivers, *_process_actions(plan, environment=None).values()]


def _rehearsal_actions(context: Any, given: Mapping[str, str]) -> list[Any]:
    """Return the actions that run the real drivers against a simulated robot, on a DDS domain of their own.

    The drivers start only once the simulated robot has bound its ports, so they can reach nothing else.
    """
    domain = Reservation().domain
    plan = _plan({**given, "rehearsal_ip": rehearsal_address(domain)})
    environment = isolated(os.environ, domain)
    pending_drivers = Drivers(context, plan["hardware"], environment).actions()
    processes = _process_actions(plan, environment)

    def start_drivers(event: Any) -> list[Any] | None:
        if not pending_drivers or ROBOT_READY_MESSAGE.encode() not in event.text:
            return None
        # The list is emptied, so that the drivers start only once.
        actions = list(pending_drivers)
        pending_drivers.clear()
        return actions

    domain_note = LogInfo(msg=f"The rehearsal is on DDS domain {domain}, on this computer only.")
    start = RegisterEventHandler(OnProcessIO(target_action=processes["sim"], on_stdout=start_drivers))
    return [domain_note, start, *processes.values()]


def _launch_arguments(context: Any, *keys: str) -> dict[str, str]:
    return {key: context.launch_configurations[key] for key in keys}


def _plan(given: Mapping[str, str]) -> Any:
    """Run the `plan` module on the launch arguments, and return what it says to start."""
    command = [*_RUN_MODULE, f"{__package__}.plan", json.dumps(given)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        last_line = result.stderr.strip().rpartition("\n")[2]
        if result.returncode == EXIT_USER_ERROR:
            raise UserError(last_line)
        raise UserError(f"{last_line}; activate the environment that vt-bridge is installed in")
    return json.loads(result.stdout)


def _process_actions(plan: Mapping[str, Any], environment: Mapping[str, str] | None) -> dict[str, Any]:
    """Return, by name, the actions for the teleoperation leader's drivers, our nodes, and `await_start`."""
    common = {"env": environment, "output": "screen", "sigterm_timeout": SIGTERM_TIMEOUT_S}
    leaders = {
        executable: Node(
            package=require_package(package), executable=executable, additional_env=_LEADER_ENVIRONMENT, **common
        )
        for package, executable in plan["leaders"]
    }
    nodes = {
        name: Node(
            package="vt_bridge",
            executable="vt-bridge",
            arguments=arguments,
            exec_name=name,
            prefix=AFTER_GUARD if name in _OUTLIVE_GUARD else None,
            respawn=name in plan["restarted"],
            respawn_delay=RESPAWN_DELAY_S,
            on_exit=_shut_down_on_user_error if name in plan["restarted"] else Shutdown(),
            **common,
        )
        for name, arguments in plan["nodes"].items()
    }
    command = [*_RUN_MODULE, f"{__package__}.await_start", plan["profile"], *plan["nodes"]]
    await_start = ExecuteProcess(cmd=command, name="start", on_exit=_shut_down_on_user_error, **common)
    return leaders | nodes | {"start": await_start}


def _shut_down_on_user_error(event: Any, _: Any) -> Any:
    return Shutdown() if event.returncode == EXIT_USER_ERROR else None
