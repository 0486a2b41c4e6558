"""A mock under `vt-bridge up`, or a rehearsal under its launch file, in mid-task for the drill to sabotage."""

import os
import re
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import numpy as np
from ruamel.yaml import YAML

from vt_bridge_ros.backbones.replay import Replay
from vt_bridge_ros.checks.drill.scene import DOWNWARD
from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.messages import SCENE_SETTLING, TELEOP, Truth
from vt_bridge_ros.core.policy.chunk import Chunk, ChunkRequest
from vt_bridge_ros.core.robot.spaces import space_of
from vt_bridge_ros.core.units import nanoseconds, seconds
from vt_bridge_ros.evaluation.trials import live
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.sim.arms import HAND_LENGTH
from vt_bridge_ros.sim.cell import PRESS, arm_of
from vt_bridge_ros.sim.mock import CLOCK_STEP
from vt_bridge_ros.sim.rig import record_demonstration
from vt_bridge_ros.sim.simulator import Simulator
from vt_bridge_ros.system import processes
from vt_bridge_ros.system.isolation import DOMAIN_VARIABLE
from vt_bridge_ros.system.profiles import find_profile, load_profile, with_simulation
from vt_bridge_ros.wire import messages
from vt_bridge_ros.wire.health import LEAD, Health, write_health
from vt_bridge_ros.wire.topics import CHUNK, DIAGNOSTICS, REQUEST, TRUTH, RobotTopics

# The drill starts this far above the object, which keeps it short and the approach path strict.
HOVER = 0.025
# Real seconds in which the simulation must have moved on.
STALL_S = 60.0
LONGEST_PRESS_S = 15.0
# The workspace reaches this far from the start.
ROOM_M = 0.25


def _is_wiping(truths: Sequence[Truth]) -> bool:
    landed = next((each.position for each in truths if each.force > 5), truths[-1].position)
    return truths[-1].force > 5 and length(truths[-1].position - landed) > 0.05


def _is_seated(truths: Sequence[Truth]) -> bool:
    """No plug takes 48 N to seat. An arm whose limits allow less gets time instead."""
    loaded = next((each.time for each in truths if each.force > 35), truths[-1].time)
    return truths[-1].force > 48 or truths[-1].time - loaded > nanoseconds(1.5)


# For each task, whether the moment for a fault has come.
MOMENTS: dict[str, Callable[[Sequence[Truth]], bool]] = {
    "pump": lambda truths: truths[-1].force > 39,
    "whiteboard": _is_wiping,
    "plug": _is_seated,
}


class Stage:
    """It takes part in a mock's lockstep, and so can stop time at the instant of a fault. A rehearsal runs on."""

    def __init__(self, client: Client, up: subprocess.Popen[str], seed: int, pressed: Array) -> None:
        self.client, self.profile, self.up, self._seed = client, client.profile, up, seed
        # The replay's last row, which holds the press.
        self._pressed = pressed
        self.truths: list[Truth] = []
        # The wall time at which each accepted target was seen.
        self.acceptances: list[tuple[int, float]] = []
        self.request: ChunkRequest | None = None
        self.time = self.last_injection = self._allowed = self._offset = 0
        self._frozen = False
        loop = client.loop
        self._health, self._chunks = loop.publisher(DIAGNOSTICS), loop.publisher(CHUNK)
        loop.subscribe(TRUTH, self._on_truth)
        loop.subscribe(REQUEST, lambda raw: setattr(self, "request", messages.read_request(raw)))
        if self.profile.rehearsed:
            # The real controllers do not say what they accept.
            loop.subscribe(RobotTopics(self.profile).target, lambda _: self._note_acceptance())
        client.on_spin = self._beat

    def until(self, condition: Callable[[], object], longest: float) -> bool:
        """Wait for that many simulated seconds at most, or until the graph has ended."""
        end = self.time + nanoseconds(longest)
        while not condition():
            before = self.time
            if self.time >= end or self.up.poll() is not None:
                return False
            if not self.client.within(STALL_S, lambda: self.time != before or self.up.poll() is not None):  # noqa: B023
                raise UserError("the simulation stands still; check this computer's load, and run the drill again")
        return True

    def pause(self, duration: float) -> None:
        self.until(lambda: False, duration)

    def press(self, task: str, method: str) -> list[Truth]:
        """From home to the moment for a fault. Return the way there."""
        client = self.client
        client.call(services.INJECT_FAULT, name="none")
        client.within(STALL_S, lambda: all(map(client.runs, ("adapter", "backbone"))))
        client.require(["guard", "adapter", "backbone"])
        live.come_to_rest(client)
        live.reset(client)
        client.call(services.RESET_SCENE, seed=self._seed, script=PRESS if method == TELEOP else "")
        self.pause(seconds(SCENE_SETTLING))
        client.command(services.TARE, free=True)
        live.go_home(client)
        self.pause(0.1)
        self.truths.clear()
        client.command(services.FOLLOW, episode=uuid4().hex, method=method, instruction="Press")
        came = self.until(lambda: MOMENTS[task](self.truths) or client.status.reason, LONGEST_PRESS_S)
        if client.status.reason or not came:
            raise UserError(f"the {task} never got its load ({client.status.reason or 'no trip'}); check the limits")
        return self.truths

    @contextmanager
    def frozen(self) -> Iterator[None]:
        self._frozen = True
        try:
            self.client.within(STALL_S, lambda: self.time > self._allowed + LEAD)
            yield
        finally:
            self._frozen = False

    def inject(self, fault: str) -> None:
        self.client.call(services.INJECT_FAULT, name=fault)
        self.last_injection = self.time
        if fault == "clock_step":
            self._offset += CLOCK_STEP

    def restart_robot(self) -> None:
        """As after a stop of its own, and without a word to the guard."""
        if self.profile.rehearsed:
            self.client.call(services.RECOVER, timeout=live.RECOVERY_S)
        else:
            self.inject("robot_restart")

    def lose(self, node: str, number: signal.Signals) -> int:
        """Send a node a signal, and let time go on without it. Return its process id."""
        pid = int(self.client.health[node].facts["pid"])
        os.kill(pid, number)
        # Its last heartbeat must not arrive after this farewell.
        self.client.within(0.05, lambda: False)
        self._health.publish(write_health(Health(node, 0, "lost", gone=True)))
        return pid

    def next_request(self) -> ChunkRequest | None:
        """None if the guard trips first."""
        earlier = self.request
        self.until(lambda: self.request is not earlier or self.client.status.reason, 5)
        return None if self.request is earlier else self.request

    def answer(self, request: ChunkRequest, depths: Array) -> None:
        """Be quicker than the backbone, with the end of the press shifted down by these metres."""
        space, last = space_of(self.profile), self._pressed
        rows = [space.inverse_kinematics(space.pose(last[:-1]) - depth * np.eye(7)[2], last[:-1]) for depth in depths]
        plan = np.column_stack([rows, np.full(len(rows), last[-1])])
        self._chunks.publish(messages.write_chunk(Chunk.answering(request, self.profile, plan)))

    def _on_truth(self, raw: bytes) -> None:
        self.truths.append(truth := messages.read_truth(raw))
        self.time = truth.time
        if truth.accepted:
            self._note_acceptance()

    def _note_acceptance(self) -> None:
        self.acceptances.append((self.time, time.monotonic()))

    def _beat(self) -> None:
        if not self._frozen and self.time:
            self._allowed = self.time
        if self._allowed:
            self._health.publish(write_health(Health("drill", self._allowed + self._offset)))


@contextmanager
def staged(name: str, task: str, seed: int) -> Iterator[Stage]:
    """The backbone replays a recorded press."""
    with TemporaryDirectory(prefix="vt-bridge-drill-") as folder:
        path, bag = Path(folder, "profile.yaml"), Path(folder, "press")
        YAML(typ="safe").dump(_settings(name, task, seed), path)
        profile = load_profile(str(path))
        record_demonstration(with_simulation(profile, drivers="mock"), seed, bag, PRESS)
        command = processes.own_command("up", "--profile", path, "--backbone", bag)
        if profile.rehearsed:
            if not shutil.which("ros2"):
                raise UserError(f"{name} is a rehearsal, which needs ROS 2 and the drivers; source their workspace")
            command = ["ros2", "launch", "vt_bridge", "deploy.launch.py", f"profile:={path}", f"backbone:={bag}"]
        with processes.running(command, os.environ | {"PYTHONUNBUFFERED": "1"}, capture=True) as up:
            os.environ[DOMAIN_VARIABLE] = _domain(up)
            with Client(profile) as client:
                try:
                    yield Stage(client, up, seed, Replay(bag, profile).rows[-1])
                finally:
                    client.loop.publisher(DIAGNOSTICS).publish(write_health(Health("drill", 0, gone=True)))
                    processes.stop(up)


def _settings(name: str, task: str, seed: int) -> dict[str, object]:
    """The profile's arm, controller and limits, with the tool pointing down just above the task's object."""
    profile = with_simulation(load_profile(name), task=task, drivers="mock")
    simulator = Simulator(profile)
    simulator.reset(seed)
    home = simulator.task.top + np.array([0, 0, HOVER + HAND_LENGTH - arm_of(profile).tool])
    return {
        "extends": str(find_profile(name)),
        "time_limit": 60,
        "home": {"position": home.tolist(), "orientation": DOWNWARD},
        "limits": {
            "workspace_min": (home - ROOM_M).tolist(),
            "workspace_max": (home + ROOM_M).tolist(),
            # As on a real robot.
            "guard_silence": type(profile.limits).model_fields["guard_silence"].default,
        },
        # The drill's own operator needs no leader.
        "teleop": None,
        # The replay looks at no image, and is slow enough for the drill to answer a request before it.
        "policy": {"image_age": 2.0, "latency": 0.16},
        "sim": {"task": task, "speed": 10, "image_rate": 1, "under_home": False},
    }


def _domain(up: subprocess.Popen[str]) -> str:
    assert up.stdout
    line = domain = ""
    for line in up.stdout:
        if named := re.search(r"DDS domain (\d+)", line):
            domain = named[1]
        if domain and "Ready" in line:
            threading.Thread(target=up.stdout.read, daemon=True).start()
            return domain
    raise UserError(f"the graph did not start: {line.strip().removeprefix('error: ')}")
