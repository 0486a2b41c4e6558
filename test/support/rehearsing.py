"""A lab's rehearsal on the real drivers, started through `ros2 launch` as its user would."""

import os
import re
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from support.commands import eventually
from support.profiles import lab_profile

from vt_bridge_ros.evaluation.trials import live
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.system import processes
from vt_bridge_ros.system.isolation import DOMAIN_VARIABLE
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.system.versions import installed_version
from vt_bridge_ros.wire import cdr, messages
from vt_bridge_ros.wire.topics import JOY, TRUTH, Delivery, Topic

PACKAGES = {
    "fr3": ["controller_manager", "franka_bringup", "crisp_controllers"],
    "ur5e": [
        "controller_manager",
        "ur_robot_driver",
        "cartesian_compliance_controller",
        "joint_state_topic_hardware_interface",
        "cm_topic_hardware_component",
    ],
    "robotiq": ["robotiq_description", "parallel_gripper_controller", "joint_state_topic_hardware_interface"],
}
# The highest rate that two cores carry beside the simulated robot, and the simulated cell's own place,
# so that the mocks can run the same checkpoints. The tests are the gamepad.
CELL = """
state_rate: 250
time_limit: 20
home: {{position: [0.5, 0.0, {height}]}}
limits: {{workspace_min: [0.3, -0.25, {floor}]}}
policy: {{image_size: [64, 64]}}
teleop: {{nodes: []}}
"""


def require(*parts):
    for package in (package for part in parts for package in PACKAGES[part]):
        if not installed_version(package):
            pytest.skip(f"{package} is not in a sourced workspace; docs/rehearsal.md lists what to install")


def rehearsal_profile(folder, robot, changes="", extends=(), *, flange=False, leader=True):
    """The shipped example filled in, with these profiles after it and then these changes."""
    require(robot)
    flange |= robot == "ur5e"
    lab_profile(folder, robot, CELL.format(height=0.27 + 0.15 * flange, floor=0.03 + 0.15 * flange))
    if not leader:
        for path, words in ((folder / "example.yaml", ", gamepad"), (folder / "lab.yaml", "teleop: {nodes: []}")):
            path.write_text(path.read_text().replace(words, ""))
    (folder / "rehearsal.yaml").write_text(f"extends: [{', '.join(['lab.yaml', *extends, 'rehearsal'])}]\n{changes}")
    return str(folder / "rehearsal.yaml")


class Launch:
    def __init__(self, process):
        self.process, self.lines = process, []
        threading.Thread(target=lambda: self.lines.extend(process.stdout), daemon=True).start()

    def wait_for(self, pattern, timeout=180):
        def found():
            ended = self.process.poll() is not None
            match = re.search(pattern, "".join(self.lines))
            assert match or not ended, f"the launch ended before {pattern!r}"
            return match

        return eventually(found, timeout)


@contextmanager
def launched(file, **arguments):
    """What it prints shows in the report of a test that fails."""
    place = [str(file)] if isinstance(file, Path) else ["vt_bridge", file]
    command = ["ros2", "launch", *place, *(f"{name}:={value}" for name, value in arguments.items())]
    with processes.running(command, os.environ | {"PYTHONUNBUFFERED": "1"}, capture=True) as process:
        launch = Launch(process)
        try:
            yield launch
        finally:
            print("".join(line for line in launch.lines if "[INFO]" not in line and "Overrun" not in line))


@contextmanager
def rehearsing(profile, file="record.launch.py", **arguments):
    """The launch and a client, once the graph is ready. The test's own commands go to this rehearsal."""
    with launched(file, profile=profile, **arguments) as launch:
        os.environ[DOMAIN_VARIABLE] = launch.wait_for(r"DDS domain (\d+)")[1]
        os.environ["VT_BRIDGE_PROFILE"] = profile
        launch.wait_for("Ready:")
        with Client(load_profile(profile)) as client:
            client.require(["sim", "driver"], healthy=False)
            yield launch, client


def get_ready(client):
    live.reset(client)
    client.command(services.TARE, free=True)


def watch_truth(client):
    """The simulator's truths, which go on coming."""
    truths = []
    client.loop.subscribe(TRUTH, lambda raw: truths.append(messages.read_truth(raw)))
    assert client.wait_until(10, lambda: truths)
    return truths


class Gamepad:
    """It sends its state whenever the client waits, at the 100 Hz of a pad whose sticks move."""

    def __init__(self, client):
        self._settings, self._sent = client.profile.teleop, 0.0
        self._publisher = client.loop.publisher(Topic(self._settings.joy, JOY, Delivery.RELIABLE))
        # The deflection for each base axis, or None with the run button up.
        self.sticks = lambda: None
        client.on_spin = self._send

    def _send(self):
        if time.monotonic() - self._sent < 0.008:
            return
        self._sent, sticks = time.monotonic(), self.sticks()
        axes, buttons = np.zeros(8, np.float32), np.zeros(11, np.int32)
        buttons[self._settings.run_button] = sticks is not None
        for name, deflection in (sticks or {}).items():
            axes[self._settings.axes[name][0]] = deflection
        self._publisher.publish(cdr.encode(JOY, cdr.make_header(time.time_ns()), axes, buttons))


def plate():
    return str(Path(__file__).with_name("tasks") / "plate.py")
