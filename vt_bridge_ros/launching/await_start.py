"""A program that waits until a launch file's nodes have started, and then says so.

    python -m vt_bridge_ros.launching.await_start PROFILE NODE...

If a node hangs at its start, this exits with the status of a user's error, which ends the launch.
"""

import sys
from contextlib import suppress

from vt_bridge_ros.core.errors import EXIT_USER_ERROR, UserError, explain
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.nodes.graph.running import await_reports
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.wire.health import STARTING


def await_start(profile: str, nodes: list[str]) -> None:
    with Client(load_profile(profile)) as client:
        await_reports(client, nodes)
        while "driver" in nodes and client.health["driver"].problem == STARTING:
            client.spin()
        print(f"Ready: {', '.join(nodes)}. Run `vt-bridge doctor` before the arm moves.", flush=True)


if __name__ == "__main__":
    try:
        with suppress(KeyboardInterrupt):
            await_start(sys.argv[1], sys.argv[2:])
    except (UserError, OSError) as error:
        print(f"error: {explain(error)}", file=sys.stderr)
        sys.exit(EXIT_USER_ERROR)
