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
from vt_bridge_ros.nodes.graph import RESTARTED, describe_graph


def plan(given: Mapping[str, str]) -> dict[str, Any]:
    correctors = [Path(given["corrector"]).expanduser()] if given.get("corrector") else []
    graph = describe_graph(given["profile"], given.get("backbone"), correctors)
    profile = graph.profile
    if "robot_ip" not in given and not profile.sim:
        raise UserError("this profile describes a real robot; give one with a `sim` section, or use deploy.launch.py")
    hardware = describe_hardware(profile, given["robot_ip"])._asdict() if "robot_ip" in given else {}
    leaders = [each.split("/") for each in (profile.teleop.nodes if profile.teleop else ())]
    unstarted = [name for name, camera in profile.cameras.items() if not camera.serial]
    return {"unstarted": unstarted, "nodes": graph.nodes, "restarted": RESTARTED, "leaders": leaders, **hardware}


if __name__ == "__main__":
    try:
        print(json.dumps(plan(json.loads(sys.argv[1]))))
    except (UserError, OSError) as error:
        print(explain(error), file=sys.stderr)
        sys.exit(EXIT_USER_ERROR)
