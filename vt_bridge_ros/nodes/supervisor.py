"""Running a graph without `ros2 launch`: one process for each node, stopped in a safe order."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from vt_bridge_ros.core.errors import EXIT_USER_ERROR, UserError
from vt_bridge_ros.nodes.client import Client
from vt_bridge_ros.nodes.graph import Graph
from vt_bridge_ros.system import processes
from vt_bridge_ros.system.isolation import new_simulation

type Children = dict[str, subprocess.Popen[str]]


@contextmanager
def running_graph(graph: Graph) -> Iterator[Children]:
    """Start the nodes, and go on once each has all its inputs. Nothing moves."""
    with ExitStack() as stack:
        if graph.profile.sim:
            stack.enter_context(new_simulation())
        children = {
            name: stack.enter_context(processes.running(processes.own_command(*arguments)))
            for name, arguments in graph.nodes.items()
        }
        with Client(graph.profile) as client:
            # Loading a large backbone takes minutes, so only a node's end ends this wait.
            while not all(map(client.runs, children)):
                _check(children)
                client.spin()
            client.require(children)
        yield children


def watch(children: Children) -> None:
    """Wait until a node ends. No other may go on without it."""
    while True:
        _check(children)
        time.sleep(0.1)


def _check(children: Children) -> None:
    for name, child in children.items():
        if child.poll() == EXIT_USER_ERROR:
            # The node has given the reason itself.
            raise SystemExit(EXIT_USER_ERROR)
        if child.returncode is not None:
            raise UserError(f"the {name} node ended with status {child.returncode}; start the graph again")
