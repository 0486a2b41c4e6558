"""The `vt-bridge` command. Each command imports its work when it runs, so that `arm stop` never waits for torch."""

import signal
import sys

import typer

from vt_bridge_ros.cli import arm, benchmark, checks, demo, episode, graph, learning, recordings, trials
from vt_bridge_ros.core.errors import EXIT_USER_ERROR, UserError, explain
from vt_bridge_ros.system.processes import STOP_SIGNALS

_ROS_MODULES = ("rclpy", "rcl_interfaces", "std_srvs", "sensor_msgs", "geometry_msgs", "diagnostic_msgs", "vt_bridge")

app = typer.Typer(
    help="A sense of touch for unmodified vision-language-action policies. Start with `vt-bridge demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (demo, graph, checks, recordings, learning, trials, benchmark):
    app.add_typer(group.app)
app.add_typer(arm.app, name="arm")
app.add_typer(episode.app, name="episode")


def main() -> None:
    # A closed terminal or `kill` cleans up as Ctrl-C does.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    try:
        app(prog_name="vt-bridge")
    except (UserError, OSError) as error:
        _fail(explain(error))
    except ModuleNotFoundError as error:
        if error.name not in _ROS_MODULES:
            raise
        _fail(f"ROS 2's {error.name} is missing; source your ROS 2 Jazzy workspace, or install with the [ros] extra")


def _fail(message: str) -> None:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(EXIT_USER_ERROR)
