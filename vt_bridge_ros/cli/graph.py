"""Starting the graph, or one node of it."""

import signal
from contextlib import suppress
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from vt_bridge_ros.cli.options import BACKBONES, CORRECTORS, ProfileName
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.system.processes import STOP_SIGNALS
from vt_bridge_ros.system.profiles import find_profile, load_profile
from vt_bridge_ros.system.resources import DEFAULT_PROFILE

app = typer.Typer()


class NodeName(StrEnum):
    SIM = "sim"
    BACKBONE = "backbone"
    ADAPTER = "adapter"
    GUARD = "guard"
    RECORDER = "recorder"
    TELEOP = "teleop"
    DRIVER = "driver"


@app.command()
def up(
    profile: ProfileName = DEFAULT_PROFILE,
    backbone: Annotated[
        str | None, typer.Option(help=f"{BACKBONES}, a bag to replay, or `remote`. Default: teleoperation.")
    ] = None,
    corrector: Annotated[
        list[Path] | None,
        typer.Option(help=f"{CORRECTORS}. Repeat it to compare several."),
    ] = None,
) -> None:
    """Start the graph, until Ctrl-C. Nothing moves."""
    from vt_bridge_ros.nodes.graph.description import describe_graph
    from vt_bridge_ros.nodes.graph.running import running_graph, watch
    from vt_bridge_ros.system.isolation import simulation_domain

    graph = describe_graph(profile, backbone, corrector or [])
    with suppress(KeyboardInterrupt), running_graph(graph) as children:
        if graph.profile.sim:
            advice = f"The simulation is on DDS domain {simulation_domain()}, on this computer only."
        else:
            advice = "Run `vt-bridge doctor` before the arm moves."
        print(f"Ready: {', '.join(children)}. {advice}", flush=True)
        watch(graph, children)


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def node(
    context: typer.Context,
    name: NodeName,
    profile: ProfileName = DEFAULT_PROFILE,
    checkpoint: Annotated[list[str] | None, typer.Option(help="The backbone's, or the adapter's correctors.")] = None,
) -> None:
    """Run one node, as `up` and the launch file do. Anything after --ros-args goes to ROS."""
    from vt_bridge_ros.system.isolation import join_simulation

    if context.args and context.args[0] != "--ros-args":
        raise UserError(f"no option {context.args[0]}; see `vt-bridge node --help`")
    if name == NodeName.BACKBONE and len(checkpoint or []) != 1:
        raise UserError("the backbone needs a --checkpoint; give one")
    if checkpoint and name not in (NodeName.BACKBONE, NodeName.ADAPTER):
        raise UserError(f"the {name} takes no checkpoint; leave out --checkpoint")
    settings = load_profile(profile)
    if settings.sim:
        join_simulation()
    # Only now: importing rclpy binds the middleware that the environment names.
    from vt_bridge_ros.nodes.runtime.parameters import declare

    def run(role: str, *extra: object) -> None:
        """Run the node of this role, whose class is named after it."""
        if role == NodeName.SIM and settings.rehearsed:
            role = "rehearsal"
        module = import_module(f"vt_bridge_ros.nodes.{'guard' if role == 'standby' else role}")
        kind = getattr(module, f"{role.capitalize()}Node")
        instance = kind(settings, context.args, *extra)
        declare(instance.loop.node, "profile", str(find_profile(profile)), "The profile's file, from --profile")
        if checkpoint:
            declare(
                instance.loop.node, "checkpoint", ", ".join(checkpoint), "The checkpoint or server, from --checkpoint"
            )
        instance.run()

    if name == NodeName.GUARD:
        from vt_bridge_ros.nodes.guard.supervisor import Supervisor

        Supervisor(settings, run).run()
    elif checkpoint:
        run(name, *(checkpoint if name == NodeName.BACKBONE else map(Path, checkpoint)))
    else:
        run(name)
    # A second Ctrl-C, as launch sends one, would kill Python while it ends, and show as a crash.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
