"""The simulated graph, as `vt-bridge up` starts it, on a DDS domain of its own."""

import os
from pathlib import Path

from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from launch import LaunchContext, LaunchDescription
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.nodes.graph import describe_graph
from vt_bridge_ros.system.isolation import Reservation, isolated
from vt_bridge_ros.system.profiles import DEFAULT_PROFILE


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "profile", default_value=DEFAULT_PROFILE, description="A YAML file or a shipped name"
            ),
            DeclareLaunchArgument("backbone", default_value="", description="A lerobot checkpoint"),
            DeclareLaunchArgument("corrector", default_value="", description="The output of `vt-bridge train`"),
            OpaqueFunction(function=_actions),
        ]
    )


def _actions(context: LaunchContext) -> list[LogInfo | Node]:
    given = context.launch_configurations
    backbone, corrector = (
        Path(given[name]).expanduser() if given[name] else None for name in ("backbone", "corrector")
    )
    graph = describe_graph(given["profile"], backbone, corrector)
    if not graph.profile.sim:
        raise UserError(f"{given['profile']} describes a real robot; give a profile with a `sim` section")
    # Never closed: the domain stays reserved until the launch process ends.
    domain = Reservation().domain
    environment = isolated(os.environ, domain)
    nodes = [
        Node(
            package="vt_bridge",
            executable="vt-bridge",
            arguments=arguments,
            exec_name=name,
            env=environment,
            output="screen",
            on_exit=Shutdown(),
        )
        for name, arguments in graph.nodes.items()
    ]
    return [LogInfo(msg=f"The simulation is on DDS domain {domain}, on this computer only."), *nodes]
