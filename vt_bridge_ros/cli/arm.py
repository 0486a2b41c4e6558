"""Moving and stopping the arm, all through the guard."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from vt_bridge_ros.cli.options import ProfileName
from vt_bridge_ros.system.profiles import DEFAULT_PROFILE, load_profile

if TYPE_CHECKING:
    from vt_bridge_ros.nodes.client import Client

app = typer.Typer(help="Stop the arm, reset it after a trip, or send it home.", no_args_is_help=True)


@app.command()
def status(profile: ProfileName = DEFAULT_PROFILE) -> None:
    """Say what the guard is doing, and why it stopped."""
    with _guard(profile) as client:
        client.require(["guard"], healthy=False)
        client.wait(lambda: client.now)


@app.command()
def stop(profile: ProfileName = DEFAULT_PROFILE) -> None:
    """Take the force off, and stay stopped until a reset. This is no emergency stop."""
    from vt_bridge_ros.nodes import services

    with _guard(profile) as client:
        client.command(services.STOP)
        client.wait(lambda: client.status.at_rest)


@app.command()
def reset(profile: ProfileName = DEFAULT_PROFILE) -> None:
    """Allow motion again after a trip or a stop. Nothing moves."""
    from vt_bridge_ros.nodes import services

    with _guard(profile) as client:
        client.command(services.RESET)


@app.command()
def home(profile: ProfileName = DEFAULT_PROFILE) -> None:
    """Rise to the height of home, then move there."""
    from vt_bridge_ros.evaluation.live import go_home

    with _guard(profile) as client:
        go_home(client)


@contextmanager
def _guard(profile: str) -> Iterator["Client"]:
    from vt_bridge_ros.nodes.client import Client

    with Client(load_profile(profile)) as client:
        yield client
        reason = f": {client.status.reason}" if client.status.reason else ""
        print(f"The arm is {client.status.state}{reason}.")
