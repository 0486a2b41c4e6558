"""The live drill's hold on a running graph: it brings the arm to a load, stops time there, and injects faults."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple
from uuid import uuid4

import numpy as np

from vt_bridge_ros.checks.drill.loads import IS_LOADED
from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import SCENE_SETTLING_NS, TELEOP, Truth
from vt_bridge_ros.core.policy.chunk import Chunk, ChunkRequest
from vt_bridge_ros.core.robot.spaces import space_of
from vt_bridge_ros.core.units import nanoseconds, seconds
from vt_bridge_ros.evaluation.trials import live
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.sim.cell import PRESS_SCRIPT
from vt_bridge_ros.sim.mock import CLOCK_STEP_NS
from vt_bridge_ros.wire import messages
from vt_bridge_ros.wire.health import MAX_CLOCK_LEAD_NS, Health, write_health
from vt_bridge_ros.wire.topics import CHUNK, DIAGNOSTICS, REQUEST, TRUTH, RobotTopics

# The name under which the harness sends heartbeats.
NODE_NAME = "drill"
# In real seconds: the simulation must move on within this time.
STALL_TIMEOUT_S = 60.0
# In real seconds: a killed node's last heartbeat has arrived after this time.
HEARTBEAT_DRAIN_S = 0.05
# These three are in simulated seconds.
PRESS_TIMEOUT_S = 15.0
REQUEST_TIMEOUT_S = 5
HOME_SETTLING_S = 0.1
# Added to a pose, it raises the position by 1 m.
_UP = np.eye(7)[2]


class Acceptance(NamedTuple):
    """When the controller was seen to have accepted a target: in simulated ns, and in seconds of `time.monotonic`."""

    time: int
    wall: float


class Harness:
    """Drives the graph that `process` runs, in scenes drawn from `seed`.

    With a mock, it sends heartbeats as a node does, so simulated time waits for it and it can stop time at the instant
    of a fault. A rehearsal runs on. `pressed_row` is the replay's last row, which holds the press.
    """

    def __init__(self, client: Client, process: subprocess.Popen[str], seed: int, pressed_row: Array) -> None:
        self.client = client
        self.profile = client.profile
        self.process = process
        self.truths: list[Truth] = []
        self.acceptances: list[Acceptance] = []
        # The adapter's latest request for a chunk.
        self.request: ChunkRequest | None = None
        # The world's time now, and when a fault was last injected, in ns. A step of the clock changes neither.
        self.time = 0
        self.last_injection = 0
        self._seed = seed
        self._pressed_row = pressed_row
        # The world's time in the heartbeats. It stands still while time is frozen.
        self._heartbeat_time = 0
        self._clock_offset = 0
        self._is_frozen = False
        loop = client.loop
        self._health_publisher = loop.publisher(DIAGNOSTICS)
        self._chunk_publisher = loop.publisher(CHUNK)
        loop.subscribe(TRUTH, self._on_truth)
        loop.subscribe(REQUEST, self._on_request)
        if self.profile.rehearsed:
            # The real controllers do not say what they accept, so every target counts.
            loop.subscribe(RobotTopics(self.profile).target, lambda _: self._note_acceptance())
        client.on_spin = self._send_heartbeat

    def wait_until(self, condition: Callable[[], object], timeout: float) -> bool:
        """Return True once the condition holds, or False after `timeout` simulated seconds or the graph's end."""
        deadline = self.time + nanoseconds(timeout)
        while not condition():
            if self.time >= deadline or self._has_ended():
                return False
            self._wait_for_time_to_move()
        return True

    def pause(self, duration: float) -> None:
        """Wait for this many simulated seconds, or until the graph has ended."""
        self.wait_until(lambda: False, duration)

    def press(self, task: str, method: str) -> list[Truth]:
        """Reset the arm and the scene, and run an episode until the task's load for a fault is reached.

        Return the episode's true states. That list goes on growing.
        """
        client = self.client
        client.call(services.INJECT_FAULT, name="none")
        client.wait_until(
            STALL_TIMEOUT_S, lambda: client.node_is_running("adapter") and client.node_is_running("backbone")
        )
        client.require(["guard", "adapter", "backbone"])
        live.come_to_rest(client)
        live.reset(client)
        client.call(services.RESET_SCENE, seed=self._seed, script=PRESS_SCRIPT if method == TELEOP else "")
        self.pause(seconds(SCENE_SETTLING_NS))
        client.command(services.TARE, free=True)
        live.go_home(client)
        self.pause(HOME_SETTLING_S)
        self.truths.clear()
        client.command(services.FOLLOW, episode=uuid4().hex, method=method, instruction="Press")
        in_time = self.wait_until(lambda: IS_LOADED[task](self.truths) or client.status.reason, PRESS_TIMEOUT_S)
        if client.status.reason or not in_time:
            raise UserError(f"the {task} never got its load ({client.status.reason or 'no trip'}); check the limits")
        return self.truths

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Stop a mock's simulated time for the length of the block, by holding back the heartbeats' time."""
        self._is_frozen = True
        try:
            # The clock runs on for MAX_CLOCK_LEAD_NS past a heartbeat.
            self.client.wait_until(STALL_TIMEOUT_S, lambda: self.time > self._heartbeat_time + MAX_CLOCK_LEAD_NS)
            yield
        finally:
            self._is_frozen = False

    def inject(self, fault: str) -> None:
        """Have the simulated robot cause one of its own faults."""
        self.client.call(services.INJECT_FAULT, name=fault)
        self.last_injection = self.time
        if fault == "clock_step":
            self._clock_offset += CLOCK_STEP_NS

    def restart_robot(self) -> None:
        """Recover the robot from a stop of its own, without telling the guard."""
        if self.profile.rehearsed:
            self.client.call(services.RECOVER, timeout=live.RECOVERY_TIMEOUT_S)
        else:
            self.inject("robot_restart")

    def pid_of(self, node: str) -> int:
        return int(self.client.health[node].facts["pid"])

    def signal_node(self, node: str, number: signal.Signals) -> int:
        """Send a node a signal, and tell the simulation not to wait for it any more. Return its process id."""
        pid = self.pid_of(node)
        os.kill(pid, number)
        # A heartbeat that arrived after the message below would make the simulation wait again.
        self.client.wait_until(HEARTBEAT_DRAIN_S, lambda: False)
        self._health_publisher.publish(write_health(Health(node, 0, "lost", gone=True)))
        return pid

    def next_request(self) -> ChunkRequest | None:
        """Wait for the adapter's next request for a chunk. Return None if the guard trips first, or none comes."""
        previous = self.request
        self.wait_until(lambda: self.request is not previous or self.client.status.reason, REQUEST_TIMEOUT_S)
        return None if self.request is previous else self.request

    def answer(self, request: ChunkRequest, depths: Array) -> None:
        """Answer a request before the backbone does. Each row is the end of the press, lowered by its depth in m."""
        space = space_of(self.profile)
        pressed = self._pressed_row[:-1]
        width = self._pressed_row[-1]
        targets = [space.inverse_kinematics(space.pose(pressed) - depth * _UP, pressed) for depth in depths]
        rows = np.column_stack([targets, np.full(len(targets), width)])
        self._chunk_publisher.publish(messages.write_chunk(Chunk.answering(request, self.profile, rows)))

    def _has_ended(self) -> bool:
        return self.process.poll() is not None

    def _wait_for_time_to_move(self) -> None:
        start = self.time
        if not self.client.wait_until(STALL_TIMEOUT_S, lambda: self.time != start or self._has_ended()):
            raise UserError("the simulation stands still; check this computer's load, and run the drill again")

    def _on_truth(self, raw: bytes) -> None:
        truth = messages.read_truth(raw)
        self.truths.append(truth)
        self.time = truth.time
        if truth.accepted:
            self._note_acceptance()

    def _on_request(self, raw: bytes) -> None:
        self.request = messages.read_request(raw)

    def _note_acceptance(self) -> None:
        self.acceptances.append(Acceptance(self.time, time.monotonic()))

    def _send_heartbeat(self) -> None:
        if not self._is_frozen and self.time:
            self._heartbeat_time = self.time
        if self._heartbeat_time:
            self._health_publisher.publish(write_health(Health(NODE_NAME, self._heartbeat_time + self._clock_offset)))
