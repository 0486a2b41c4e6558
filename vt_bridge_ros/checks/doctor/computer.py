"""The doctor's checks of the computer that it runs on, which should be the one with the control loop."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from vt_bridge_ros.checks.doctor.findings import Finding, Level, verdict
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.system.realtime import computer_id
from vt_bridge_ros.system.sockets import RECEIVE_BUFFER_BYTES
from vt_bridge_ros.wire.health import COMPUTER, PACE, PRIORITY

# A motion and its recording add about this many cores to a graph at rest, for each 1000 Hz of the state rate.
CORES_PER_KHZ = 0.8
# With less to spare, the threads that deliver messages wait long enough to trip the guard.
MIN_SPARE_CORES = 0.3
MAX_STEAL_FRACTION = 0.02
# For a rehearsal's simulated robot.
MIN_REAL_TIME_FACTOR = 0.95
RECEIVE_BUFFER_SETTING = Path("/proc/sys/net/core/rmem_max")


class CpuLoad(NamedTuple):
    """The load on the cores that this process may use."""

    cores: int
    busy_cores: float
    # The fraction of the time for which a virtual machine's host has paused it, on the worst core.
    steal_fraction: float


class CpuLoadMeter:
    """Measures the CPU load since its creation, without this process's own."""

    def __init__(self) -> None:
        # Each of these calls returns the load since the call before it.
        psutil.cpu_times_percent(percpu=True)
        self._process = psutil.Process()
        self._process.cpu_percent()

    def read(self) -> CpuLoad:
        all_cores = psutil.cpu_times_percent(percpu=True)
        cores = [all_cores[index] for index in os.sched_getaffinity(0) if index < len(all_cores)]
        busy_percent = sum(100 - core.idle - core.iowait for core in cores) - self._process.cpu_percent()
        steal_percent = max(core.steal for core in cores)
        return CpuLoad(cores=len(cores), busy_cores=max(busy_percent, 0) / 100, steal_fraction=steal_percent / 100)


def check_computer(client: Client, load: CpuLoad) -> Iterator[Finding]:
    """Check the CPU load, the guard's priority, a rehearsal's speed and the sockets' buffers, if the guard is here."""
    if not client.node_is_running("guard") or client.health["guard"].facts.get(COMPUTER) != computer_id():
        yield Finding(Level.WARN, "computer", "it is unchecked; run the doctor on the computer where the guard runs")
        return
    profile = client.profile
    yield check_load(load, profile.state_rate if client.status.at_rest else 0)

    if profile.realtime.priority:
        problem = ""
        if client.health["guard"].facts.get(PRIORITY) == "0":
            problem = (
                "the guard has no real-time priority; permit it as docs/latency.md shows, and start the graph again"
            )
        yield verdict("priority", problem, "the guard has it", Level.WARN)

    if client.node_is_running("sim") and client.health["sim"].facts.get(PACE):
        yield _check_real_time_factor(float(client.health["sim"].facts[PACE]))

    # A network namespace may hide the setting.
    if profile.cameras and RECEIVE_BUFFER_SETTING.exists():
        yield check_receive_buffer(int(RECEIVE_BUFFER_SETTING.read_text()))


def check_load(load: CpuLoad, added_rate_hz: float) -> Finding:
    """Check that the cores suffice for an episode. `added_rate_hz` is its state rate, or zero if it already runs."""
    if load.steal_fraction > MAX_STEAL_FRACTION:
        text = f"its host pauses this virtual machine for {load.steal_fraction:.0%} of the time"
        return Finding(Level.WARN, "computer", f"{text}; use a computer of its own")
    needed_cores = load.busy_cores + CORES_PER_KHZ * added_rate_hz / 1000
    text = f"an episode will take about {needed_cores:.1f} of its {load.cores} cores"
    if load.cores - needed_cores < MIN_SPARE_CORES:
        remedy = "lower state_rate, end other programs, or use more cores"
        return Finding(Level.WARN, "computer", f"{text}, so the guard may trip on late data; {remedy}")
    return Finding(Level.OK, "computer", text)


def check_receive_buffer(max_bytes: int) -> Finding:
    """Check that the kernel's limit on a socket's receive buffer is large enough for images."""
    if max_bytes < RECEIVE_BUFFER_BYTES:
        remedy = f"run `sudo sysctl -w net.core.rmem_max={RECEIVE_BUFFER_BYTES}`"
        return Finding(Level.WARN, "network", f"net.core.rmem_max is {max_bytes}, so images may be lost; {remedy}")
    return Finding(Level.OK, "network", "its buffers hold the images")


def _check_real_time_factor(factor: float) -> Finding:
    text = f"the simulated robot runs at {factor:.0%} of real time"
    if factor < MIN_REAL_TIME_FACTOR:
        return Finding(Level.WARN, "pace", f"{text}; lower state_rate or sim.image_rate, or use more cores")
    return Finding(Level.OK, "pace", text)
