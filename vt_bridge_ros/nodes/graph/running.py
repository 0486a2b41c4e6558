"""Running a graph without `ros2 launch`: one process for each node, stopped in a safe order."""

import subprocess
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager

from vt_bridge_ros.core.errors import EXIT_USER_ERROR, UserError
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.nodes.graph.description import RESTARTED, Graph
from vt_bridge_ros.system import guard_lock, processes
from vt_bridge_ros.system.isolation import new_simulation
from vt_bridge_ros.system.progress import print_line

# Each node's process, by the node's name.
type Children = dict[str, subprocess.Popen[str]]

# How often the user is told which nodes are still loading.
REMINDER_INTERVAL_S = 20.0
# The backbone has no such timeout, since fetching and loading a large one takes many minutes.
START_TIMEOUT_S = 120.0
POLL_INTERVAL_S = 0.1


@contextmanager
def running_graph(graph: Graph) -> Iterator[Children]:
    """Start the nodes, yield their processes once all have reported, and stop them in reverse order. Nothing moves."""
    if graph.profile.rehearsed:
        raise UserError("a rehearsal runs the real drivers; start it with record.launch.py or deploy.launch.py")
    children: Children = {}
    with ExitStack() as stack:
        if graph.profile.sim:
            stack.enter_context(new_simulation())
        for name in graph.nodes:
            children[name] = _start(graph, name)
            stack.callback(_stop, children, name)
        with Client(graph.profile) as client:
            await_reports(client, children, lambda name: _raise_if_ended(name, children[name]))
            # Only a simulation must be healthy by now. A real robot may need a recovery, for which the graph must run.
            if graph.profile.sim:
                # A teleoperation leader may be plugged in later.
                client.require(name for name in children if name != "teleop")
        yield children


def watch(graph: Graph, children: Children) -> None:
    """Watch the processes for ever, and restart those in `RESTARTED`. Raise if another ends, or on a user's error."""
    while True:
        for name, child in children.items():
            if child.poll() is None:
                continue
            if name not in RESTARTED or child.returncode == EXIT_USER_ERROR:
                _raise_if_ended(name, child)
            print_line(f"The {name} node ended with status {child.returncode}, and is started again.")
            processes.stop(child)
            children[name] = _start(graph, name)
        time.sleep(POLL_INTERVAL_S)


def await_reports(client: Client, nodes: Collection[str], check: Callable[[str], None] = lambda name: None) -> None:
    """Wait until each node has sent a heartbeat. `check` gets each node's name, and should raise if it has ended."""

    def silent_nodes() -> list[str]:
        for name in nodes:
            check(name)
        return [name for name in nodes if not client.node_is_running(name)]

    deadline = time.monotonic() + START_TIMEOUT_S
    while not client.wait_until(REMINDER_INTERVAL_S, lambda: not silent_nodes()):
        for name in silent_nodes():
            if name != "backbone" and time.monotonic() > deadline:
                raise UserError(
                    f"the {name} node has not reported in {START_TIMEOUT_S:g} s; "
                    "check this computer's load, then start the graph again"
                )
            print_line(f"Waiting for the {name} to load.")


def _start(graph: Graph, name: str) -> subprocess.Popen[str]:
    return processes.start(processes.vt_bridge_command(*graph.nodes[name]))


def _stop(children: Children, name: str) -> None:
    # A guard gets the time to take the force off. One that refused to start is not waited for, since it ran
    # nothing and the guard's lock may be another graph's.
    if name == "guard" and children[name].poll() != EXIT_USER_ERROR:
        processes.stop(children[name], before_kill=guard_lock.await_guard)
    else:
        processes.stop(children[name])


def _raise_if_ended(name: str, child: subprocess.Popen[str]) -> None:
    if child.poll() == EXIT_USER_ERROR:
        # The node has printed the reason itself.
        raise SystemExit(EXIT_USER_ERROR)
    if child.returncode is not None:
        raise UserError(f"the {name} node ended with status {child.returncode}; start the graph again")
