"""Starting the graph for the live drill: a mock under `vt-bridge up`, or a rehearsal under its launch file."""

import os
import re
import shutil
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from ruamel.yaml import YAML

from vt_bridge_ros.backbones.replay import Replay
from vt_bridge_ros.checks.drill.harness import NODE_NAME, Harness
from vt_bridge_ros.checks.drill.scene import DOWNWARD
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.sim.arms import HAND_LENGTH_M
from vt_bridge_ros.sim.cell import PRESS_SCRIPT, arm_of
from vt_bridge_ros.sim.rig import record_demonstration
from vt_bridge_ros.sim.simulator import Simulator
from vt_bridge_ros.system import processes
from vt_bridge_ros.system.isolation import DOMAIN_VARIABLE
from vt_bridge_ros.system.profiles import find_profile, load_profile, with_simulation
from vt_bridge_ros.wire.health import Health, write_health
from vt_bridge_ros.wire.topics import DIAGNOSTICS

# The drill starts this far above the object, which keeps it short and the approach path strict.
HOVER_M = 0.025
# The workspace reaches this far from the start, on each axis.
WORKSPACE_HALF_SIZE_M = 0.25


@contextmanager
def start_harness(name: str, task: str, seed: int) -> Iterator[Harness]:
    """Run the graph of the named profile with a task, and yield a harness on it.

    The backbone replays the task's `press`, which is first recorded in this process.
    """
    with TemporaryDirectory(prefix="vt-bridge-drill-") as folder:
        profile_path = Path(folder, "profile.yaml")
        YAML(typ="safe").dump(_drill_settings(name, task, seed), profile_path)
        profile = load_profile(str(profile_path))
        bag = Path(folder, "press")
        record_demonstration(with_simulation(profile, drivers="mock"), seed, bag, PRESS_SCRIPT)
        if not profile.rehearsed:
            command = processes.vt_bridge_command("up", "--profile", profile_path, "--backbone", bag)
        elif shutil.which("ros2"):
            arguments = [f"profile:={profile_path}", f"backbone:={bag}"]
            command = ["ros2", "launch", "vt_bridge", "deploy.launch.py", *arguments]
        else:
            raise UserError(f"{name} is a rehearsal, which needs ROS 2 and the drivers; source their workspace")
        with processes.running(command, os.environ | {"PYTHONUNBUFFERED": "1"}, capture=True) as process:
            os.environ[DOMAIN_VARIABLE] = _wait_until_ready(process)
            with Client(profile) as client:
                try:
                    yield Harness(client, process, seed, pressed_row=Replay(bag, profile).rows[-1])
                finally:
                    # The simulation must no longer wait for the harness while it shuts down.
                    client.loop.publisher(DIAGNOSTICS).publish(write_health(Health(NODE_NAME, 0, gone=True)))
                    processes.stop(process)


def _drill_settings(name: str, task: str, seed: int) -> dict[str, object]:
    """Return a profile with the named one's arm, controller and limits, and a home just above the task's object."""
    profile = with_simulation(load_profile(name), task=task, drivers="mock")
    simulator = Simulator(profile)
    simulator.reset(seed)
    home = simulator.task.top + np.array([0, 0, HOVER_M + HAND_LENGTH_M - arm_of(profile).tool_offset])
    return {
        "extends": str(find_profile(name)),
        "time_limit": 60,
        "home": {"position": home.tolist(), "orientation": DOWNWARD},
        "limits": {
            "workspace_min": (home - WORKSPACE_HALF_SIZE_M).tolist(),
            "workspace_max": (home + WORKSPACE_HALF_SIZE_M).tolist(),
            # The default of a real robot, in place of the simulated profiles' long one.
            "guard_silence": type(profile.limits).model_fields["guard_silence"].default,
        },
        # The drill's own operator needs no leader.
        "teleop": None,
        # The replay looks at no image, and is slow enough for the drill to answer a request before it.
        "policy": {"image_age": 2.0, "latency": 0.16},
        "sim": {"task": task, "speed": 10, "image_rate": 1, "under_home": False},
    }


def _wait_until_ready(process: subprocess.Popen[str]) -> str:
    """Read the graph's output until it says that it is ready, and return the DDS domain that it has named."""
    assert process.stdout
    line = ""
    domain = ""
    for line in process.stdout:
        if match := re.search(r"DDS domain (\d+)", line):
            domain = match[1]
        if domain and "Ready" in line:
            # The rest is read and dropped, so that a full pipe never blocks the graph.
            threading.Thread(target=process.stdout.read, daemon=True).start()
            return domain
    raise UserError(f"the graph did not start: {line.strip().removeprefix('error: ')}")
