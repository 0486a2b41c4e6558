"""All of `vt-bridge latency`'s measurements."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from vt_bridge_ros.core.config.profile import CARTESIAN, Profile
from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.correctors.force_servo.corrector import ForceServo
from vt_bridge_ros.correctors.loading import describe_corrector
from vt_bridge_ros.correctors.vt_bridge.corrector import VtBridgeStreaming
from vt_bridge_ros.data.labels import read_labels
from vt_bridge_ros.latency import models
from vt_bridge_ros.latency.figures import Times
from vt_bridge_ros.system.isolation import new_simulation

if TYPE_CHECKING:
    from vt_bridge_ros.latency.bench import Episode

# The fraction of ticks that must be answered within two periods of their time.
ON_TIME = 0.999
MAX_ECHO_S = 30.0
# A chunk is read and takes over within this long of its arrival.
CHUNK_S = 0.1
type Figures = dict[str, Any]


def measure(profile: Profile, corrector: Path | None, rate: int, duration: float, *, record: bool) -> Figures:
    """Return the figures of `latency --json`. `ours` is this corrector, or else an untrained vt-bridge-streaming."""
    method = describe_corrector(corrector, profile).method.kind.method if corrector else VtBridgeStreaming.method
    with TemporaryDirectory() as temporary, new_simulation(), ExitStack() as stack:
        # Only now: importing rclpy binds the middleware that the environment names.
        from vt_bridge_ros.latency.bench import Bench, detach

        folder = Path(temporary)
        detached = detach(profile, rate, folder / "profile.yaml")
        parameters, steps = models.time_steps(detached)
        correctors = {method: corrector or models.write_untrained_streaming(detached, folder / "streaming")}
        if profile.action_space == CARTESIAN and not (corrector or record):
            correctors[ForceServo.method] = models.write_untrained_force_servo(detached, folder / "force-servo")
        bench = Bench(folder / "profile.yaml", stack)
        # Half before and half after, so that a change in the computer's speed meets both alike.
        echoes = [bench.echo(min(duration, MAX_ECHO_S) / 2)]
        with bench.graph(list(correctors.values())), ExitStack() as recording:
            if record:
                recording.enter_context(bench.recording(folder / "bag"))
            ours, *others = (bench.episode(name, duration) for name in correctors)
        echoes.append(bench.echo(min(duration, MAX_ECHO_S) / 2))
        lost = read_labels(folder / "bag").lost
    trips = {"ours": ours.trips.taken, "stock_echo": np.concatenate([each.taken for each in echoes])}
    if others:
        trips["force_servo"] = others[0].trips.taken
    return {
        "parameters": parameters,
        "step_us": {name: each._asdict() for name, each in steps.items()},
        "round_trip_us": {name: Times.of(each)._asdict() for name, each in trips.items()},
        "method": method,
        "rate_hz": rate,
        "seconds": duration,
        "priority": bench.priority,
        "ready_s": round(bench.ready_s, 2),
        "lost_by_recorder": lost,
        **_regularity(ours, rate),
    }


def _regularity(episode: "Episode", rate: int) -> Figures:
    """Return how many ticks were on time, and how slow the slowest after each new chunk was."""
    trips = episode.trips
    on_time = float((trips.taken + trips.lateness <= 2 * SECOND / rate).mean())
    near = [trips.taken[tick : tick + round(CHUNK_S * rate)].max() for tick in trips.chunks]
    return {
        "chunk_us": Times.of(near)._asdict() if near else None,
        "within_two_periods": {"ours": round(on_time, 6), "empty_loop": round(episode.empty_loop, 6)},
        "memory_mb": episode.memory,
        "holds": on_time >= ON_TIME,
    }
