"""A program that takes the launch arguments as one JSON object, and prints as JSON all that the launch must start.

The `ros2` command from apt runs the system's Python, which lacks our dependencies. So the launch files run this in the
Python of our own environment.
"""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vt_bridge_ros.core.errors import EXIT_USER_ERROR, UserError, explain
from vt_bridge_ros.launching.hardware import describe_hardware
from vt_bridge_ros.nodes.graph.description import RESTARTED, describe_graph
from vt_bridge_ros.system.profiles import find_profile


def plan(given: Mapping[str, str]) -> dict[str, Any]:
    """Check the launch arguments, and return what to start. Only a simulation's arguments have no `robot_ip`."""
    correctors = [Path(given["corrector"]).expanduser()] if given.get("corrector") else []
    graph = describe_graph(given["profile"], given.get("backbone"), correctors)
    profile = graph.profile
    if "robot_ip" not in given and not profile.mocked:
        raise UserError("this profile is for real drivers; give a mock's, such as fr3_sim, or use deploy.launch.py")
    if profile.rehearsed and given["robot_ip"].strip():
        raise UserError("this profile is a rehearsal, which reaches no robot; leave out robot_ip, or give another")
    address = given.get("rehearsal_ip" if profile.rehearsed else "robot_ip")
    leader_nodes = profile.teleop.nodes if profile.teleop else ()
    return {
        "profile": str(find_profile(given["profile"])),
        "hardware": None if address is None else describe_hardware(profile, address),
        # The cameras that the user must start.
        "manual_cameras": [name for name, camera in profile.cameras.items() if not camera.serial],
        "nodes": graph.nodes,
        "restarted": RESTARTED,
        # The drivers of the teleoperation leader, each as its package and its executable.
        "leaders": [node.split("/") for node in leader_nodes],
    }


if __name__ == "__main__":
    try:
        print(json.dumps(plan(json.loads(sys.argv[1]))))
    except (UserError, OSError) as error:
        print(explain(error), file=sys.stderr)
        sys.exit(EXIT_USER_ERROR)
