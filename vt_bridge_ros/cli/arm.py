"""Moving and stopping the arm, all through the guard."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from vt_bridge_ros.cli.options import ProfileName
from vt_bridge_ros.core.messages import State
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.system.resources import DEFAULT_PROFILE

if TYPE_CHECKING:
    from vt_bridge_ros.nodes.graph.client import Client

app = typer.Typer(help="Stop, reset, tare or hand-guide the arm, or send it home.", no_args_is_help=True)

# How long `status` waits for a pose and a wrench.
SENSOR_TIMEOUT_S = 3.0


@app.command()
def status(profile: ProfileName = DEFAULT_PROFILE) -> None:
    """Say what the guard is doing, why it stopped, and where the tool is."""
    from vt_bridge_ros.evaluation.trials.console import Gauge

    with _connect(profile) as client:
        gauge = Gauge(client)
        client.require(["guard"], healthy=False)
        client.wait(lambda: client.now)
        if client.wait_until(SENSOR_TIMEOUT_S, lambda: gauge.force is not None):
            # Adding zero turns -0.0 into 0.0.
            pose = (gauge.sensors.pose.values[-1].round(4) + 0.0).tolist()
            print(f"position: {pose[:3]}\norientation: {pose[3:]}\nforce: {gauge.force:.1f} N")
        # The driver node comes first, since it knows the cause where the guard sees only the effect.
        for node in ("driver", "guard"):
            if client.node_is_running(node) and client.health[node].problem:
                print(f"It cannot move: {client.health[node].problem}.")
                break


@app.command()
def stop(
    profile: Annotated[
        str | None, typer.Option(help="Not needed. With a simulated profile, only simulations are stopped.")
    ] = None,
) -> None:
    """Take the force off whatever arm runs, and stay stopped until a reset. This is no emergency stop."""
    from vt_bridge_ros.nodes.graph.stop_arms import stop_arms

    stop_arms(simulated_only=bool(profile and load_profile(profile).sim))


@app.command()
def reset(profile: ProfileName = DEFAULT_PROFILE) -> None:
    """Allow motion again after a stop. A robot that stopped itself is recovered, and its force taken off."""
    from vt_bridge_ros.evaluation.trials import live

    with _connect(profile) as client:
        live.reset(client)


@app.command()
def tare(
    free: Annotated[bool, typer.Option("--free", help="You have seen that the tool touches nothing.")] = False,
    profile: ProfileName = DEFAULT_PROFILE,
) -> None:
    """Take the present wrench as zero. Refused in contact, and without --free if it might be."""
    from vt_bridge_ros.nodes.runtime import services

    with _connect(profile) as client:
        client.command(services.TARE, free=free)
        print(f"Tared, with an offset of {math.hypot(*client.status.bias[:3]):.1f} N.")


@app.command()
def grip(
    width: Annotated[float, typer.Argument(help="In metres. 0 closes the fingers on whatever is between them.")],
    profile: ProfileName = DEFAULT_PROFILE,
) -> None:
    """Open or close the gripper between episodes."""
    from vt_bridge_ros.evaluation.trials import live

    with _connect(profile) as client:
        live.grip(client, width)


@app.command()
def guide(profile: ProfileName = DEFAULT_PROFILE) -> None:
    """Move the arm by hand, until a key is pressed. It stays where you leave it."""
    from vt_bridge_ros.evaluation.trials import live
    from vt_bridge_ros.evaluation.trials.console import Console
    from vt_bridge_ros.nodes.runtime import services

    with _connect(profile) as client, Console(client) as console:
        try:
            live.start_motion(client, services.GUIDE)
            console.say("Guide the arm by its tool. Any key ends it.")
            client.wait(lambda: client.status.state != State.GUIDING or console.key())
        finally:
            if client.status.state == State.GUIDING:
                live.come_to_rest(client)


@app.command()
def home(profile: ProfileName = DEFAULT_PROFILE) -> None:
    """Back out along the tool axis, rise to the height of home, then move there."""
    from vt_bridge_ros.evaluation.trials.live import go_home

    with _connect(profile) as client:
        go_home(client)


@contextmanager
def _connect(profile: str) -> Iterator["Client"]:
    """Yield a client of the running graph, and print the arm's state after the command has succeeded."""
    from vt_bridge_ros.nodes.graph.client import Client

    with Client(load_profile(profile)) as client:
        yield client
        print(f"The arm is {client.describe_arm()}")
