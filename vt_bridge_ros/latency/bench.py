"""The processes that the probe times: the real adapter and guard, and a stock node. They reach no robot."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from select import select
from typing import NamedTuple
from uuid import uuid4

from vt_bridge_ros.core.config.profile import CARTESIAN, Profile, Realtime
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import FollowRequest
from vt_bridge_ros.latency.probe import Probe, Trips
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.nodes.latency_peers import ECHO
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.system import processes
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.system.realtime import set_realtime_priority
from vt_bridge_ros.wire.health import PRIORITY
from vt_bridge_ros.wire.topics import RobotTopics

START_TIMEOUT_S = 60.0
WARM_UP_S = 0.5
# The probe runs at the priority of ros2_control's controller manager.
DRIVER = Realtime(priority=50)


def detach(profile: Profile, rate: int, path: Path) -> Profile:
    """Write and return a copy of the profile that uses none of the robot's topics, and whose guard outwaits stalls."""
    settings = profile.model_dump(mode="json", exclude={"sim", "driver", "teleop", "backbone", "gripper", "pose_frame"})
    streams = ["pose", "wrench", "joints", "target"]
    if profile.action_space != CARTESIAN:
        streams.append("joint_torques")
    settings |= {
        "state_rate": rate,
        "time_limit": 1e6,
        "topics": {name: f"/latency/{name}" for name in streams},
        "cameras": {name: {"topic": f"/camera/{name}/color/image_raw"} for name in ("scene", "wrist")},
    }
    settings["limits"] |= {"input_age": 1, "guard_silence": 10}
    settings["policy"] |= {"latency": 0, "timeout": 10}
    settings["wrench"] |= {"axes": "tool", "mount": None, "payload": None}
    path.write_text(json.dumps(settings))
    return load_profile(str(path))


class Episode(NamedTuple):
    """The measurements of one episode."""

    trips: Trips
    # The fraction of an empty loop's ticks that were on time meanwhile.
    empty_loop: float
    # Each node's resident MB before and after.
    memory: dict[str, tuple[float, float]]


class Bench:
    """Starts the processes for one measurement after another, and has the probe time them."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._path = path
        self.profile = load_profile(str(path))
        self.client = stack.enter_context(Client(self.profile))
        with _as_driver():
            self._probe = Probe(self.profile, [RobotTopics(self.profile).target, ECHO])
        stack.callback(self._probe.loop.close)
        self.client.on_spin = self._probe.idle
        # How long the adapter took from its start to its first heartbeat with all inputs, and the priority it got.
        self.ready_s = 0.0
        self.priority = 0

    def echo(self, duration: float) -> Trips:
        """Time a stock rclpy node that answers each wrench with an empty pose."""
        with self._peer("echo") as child:
            self._wait_for(self._probe.answers, child)
            with _as_driver():
                self._probe.run(WARM_UP_S)
                return self._probe.run(duration, "echo")

    @contextmanager
    def graph(self, correctors: Sequence[Path]) -> Iterator[None]:
        """Run the guard, and the adapter with these correctors."""
        with self._node("guard"):
            began = time.monotonic()
            with self._node("adapter", *(f"--checkpoint={each}" for each in correctors)):
                self.ready_s = time.monotonic() - began
                self.priority = int(self.client.health["adapter"].facts[PRIORITY])
                yield

    @contextmanager
    def recording(self, bag: Path) -> Iterator[None]:
        """Run the recorder and two cameras meanwhile."""
        with self._peer("cameras"), self._node("recorder"):
            self.client.call(services.START_RECORDING, path=str(bag), labels="")
            yield
            self.client.call(services.STOP_RECORDING, labels="")

    def episode(self, method: str, duration: float) -> Episode:
        """Time one episode of this method on the running graph, beside a process that only sleeps."""
        client = self.client
        with self._peer("empty") as empty:
            output = empty.stdout
            assert output
            self._wait_for(lambda: select([output], [], [], 0)[0], empty)
            # The tare needs a free tool.
            client.wait_until(WARM_UP_S, lambda: False)
            client.command(services.FOLLOW, **FollowRequest(uuid4().hex, method)._asdict())
            with _as_driver():
                self._probe.run(WARM_UP_S)
                before = self._memory()
                empty.send_signal(signal.SIGUSR1)
                trips = self._probe.run(duration, method)
            empty.send_signal(signal.SIGINT)
            memory = {node: (before[node], size) for node, size in self._memory().items()}
            client.spin()
            if client.status.reason:
                raise UserError(f"the guard tripped ({client.status.reason}); free this computer, and measure again")
            client.command(services.HOLD)
            client.wait(lambda: client.status.at_rest)
            return Episode(trips, float(output.read().split()[-1]), memory)

    @contextmanager
    def _node(self, name: str, *options: str) -> Iterator[None]:
        with processes.running(processes.vt_bridge_command("node", name, f"--profile={self._path}", *options)) as child:
            self._wait_for(lambda: self.client.node_is_running(name) and not self.client.health[name].problem, child)
            yield

    def _peer(self, role: str) -> AbstractContextManager[subprocess.Popen[str]]:
        command = [sys.executable, "-P", "-m", "vt_bridge_ros.nodes.latency_peers", role, str(self._path)]
        return processes.running(command, capture=True)

    def _memory(self) -> dict[str, float]:
        pids = {node: each.facts["pid"] for node, each in self.client.health.items() if not each.gone}
        pages = {node: int(Path("/proc", pid, "statm").read_text().split()[1]) for node, pid in sorted(pids.items())}
        return {node: round(count * os.sysconf("SC_PAGE_SIZE") / 1e6, 1) for node, count in pages.items()}

    def _wait_for(self, condition: Callable[[], object], child: subprocess.Popen[str]) -> None:
        if (
            not self.client.wait_until(START_TIMEOUT_S, lambda: child.poll() is not None or condition())
            or child.poll() is not None
        ):
            raise UserError("a node did not start; see its message above, or free this computer")


@contextmanager
def _as_driver() -> Iterator[None]:
    """Take a driver's priority and the first core. That lasts only for a while, since children would inherit it."""
    cores = os.sched_getaffinity(0)
    if set_realtime_priority(DRIVER):
        os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
        os.sched_setaffinity(0, cores)
