"""The doctor's checks of the computer that it runs on, which should be the one with the control loop."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from vt_bridge_ros.checks.doctor.findings import Finding, Level, verdict
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.system.realtime import computer_id
from vt_bridge_ros.system.sockets import RECEIVE_BYTES
from vt_bridge_ros.wire.health import COMPUTER, PACE, PRIORITY

# A motion and its recording add about this many cores to a graph at rest, for each 1000 Hz of the state rate.
CORES_PER_KHZ = 0.8
# With less to spare, the threads that deliver messages wait long enough to trip the guard.
SPARE_CORES = 0.3
MOST_STOLEN = 0.02
LOWEST_PACE = 0.95


class Load(NamedTuple):
    """`busy` is in cores. `stolen` is the share of the time for which a virtual machine's host has paused it."""

    cores: int
    busy: float
    stolen: float


class LoadMeter:
    """It measures from its creation on, and leaves out this process's own work."""

    def __init__(self) -> None:
        psutil.cpu_times_percent(percpu=True)
        self._process = psutil.Process()
        self._process.cpu_percent()

    def read(self) -> Load:
        times = psutil.cpu_times_percent(percpu=True)
        ours = [times[core] for core in os.sched_getaffinity(0) if core < len(times)]
        busy = sum(100 - each.idle - each.iowait for each in ours) - self._process.cpu_percent()
        return Load(len(ours), max(busy, 0) / 100, max(each.steal for each in ours) / 100)


def check_computer(client: Client, load: Load) -> Iterator[Finding]:
    if not client.runs("guard") or (guard := client.health["guard"].facts).get(COMPUTER) != computer_id():
        yield Finding(Level.WARN, "computer", "it is unchecked; run the doctor on the computer where the guard runs")
        return
    profile = client.profile
    yield check_load(load, profile.state_rate if client.status.at_rest else 0)
    refused = "the guard has no real-time priority; permit it as docs/latency.md shows, and start the graph again"
    if profile.realtime.priority:
        yield verdict("priority", refused if guard.get(PRIORITY) == "0" else "", "the guard has it", Level.WARN)
    if client.runs("sim") and (pace := client.health["sim"].facts.get(PACE)):
        text = f"the simulated robot runs at {float(pace):.0%} of real time"
        slow = f"{text}; lower state_rate or sim.image_rate, or use more cores"
        yield verdict("pace", slow if float(pace) < LOWEST_PACE else "", text, Level.WARN)
    # A network namespace may hide the setting.
    if profile.cameras and (setting := Path("/proc/sys/net/core/rmem_max")).exists():
        yield check_receive_buffer(int(setting.read_text()))


def check_load(load: Load, added_rate: float) -> Finding:
    """`added_rate` is the state rate of a motion that is yet to come."""
    if load.stolen > MOST_STOLEN:
        text = f"its host pauses this virtual machine for {load.stolen:.0%} of the time; use a computer of its own"
        return Finding(Level.WARN, "computer", text)
    needed = load.busy + CORES_PER_KHZ * added_rate / 1000
    text = f"an episode will take about {needed:.1f} of its {load.cores} cores"
    remedy = f"{text}, so the guard may trip on late data; lower state_rate, end other programs, or use more cores"
    return verdict("computer", remedy if load.cores - needed < SPARE_CORES else "", text, Level.WARN)


def check_receive_buffer(granted: int) -> Finding:
    remedy = (
        f"net.core.rmem_max is {granted}, so images may be lost; run `sudo sysctl -w net.core.rmem_max={RECEIVE_BYTES}`"
    )
    return verdict("network", remedy if granted < RECEIVE_BYTES else "", "its buffers hold the images", Level.WARN)
