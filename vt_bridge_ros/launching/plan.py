"""All that a launch file starts, as JSON. As a program, it takes the launch arguments as one JSON object.

apt's `ros2` runs the system's Python, which lacks our dependencies, so the launch files ask this of the
environment's own.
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
    correctors = [Path(given["corrector"]).expanduser()] if given.get("corrector") else []
    graph = describe_graph(given["profile"], given.get("backbone"), correctors)
    profile = graph.profile
    if "robot_ip" not in given and not profile.mocked:
        raise UserError("this profile is for real drivers; give a mock's, such as fr3_sim, or use deploy.launch.py")
    if profile.rehearsed and given["robot_ip"].strip():
        raise UserError("this profile is a rehearsal, which reaches no robot; leave out robot_ip, or give another")
    address = given.get("rehearsal_ip" if profile.rehearsed else "robot_ip")
    return {
        "profile": str(find_profile(given["profile"])),
        "hardware": None if address is None else describe_hardware(profile, address),
        "unstarted": [name for name, camera in profile.cameras.items() if not camera.serial],
        "nodes": graph.nodes,
        "restarted": RESTARTED,
        "leaders": [each.split("/") for each in (profile.teleop.nodes if profile.teleop else ())],
    }


if __name__ == "__main__":
    try:
        print(json.dumps(plan(json.loads(sys.argv[1]))))
    except (UserError, OSError) as error:
        print(explain(error), file=sys.stderr)
        sys.exit(EXIT_USER_ERROR)
