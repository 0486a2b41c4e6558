"""The doctor's checks of checkpoints and of a live graph against the profile. It never asks for a motion."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from vt_bridge_ros.backbones.loading import load_backbone, locate
from vt_bridge_ros.backbones.replay import Replay
from vt_bridge_ros.checks.doctor.computer import CpuLoadMeter, check_computer
from vt_bridge_ros.checks.doctor.drivers import check_drivers
from vt_bridge_ros.checks.doctor.findings import Finding, Level, verdict
from vt_bridge_ros.checks.doctor.push import check_push
from vt_bridge_ros.checks.doctor.streams import StreamListener, arrival_time, check_streams
from vt_bridge_ros.core.config.profile import ASYNCHRONOUS, CARTESIAN, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.guard import limits
from vt_bridge_ros.core.guard.inputs import Inputs
from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.core.units import nanoseconds, seconds
from vt_bridge_ros.correctors.dual_rate.fixed_target import has_fixed_target
from vt_bridge_ros.correctors.loading import load_corrector
from vt_bridge_ros.correctors.methods import ANY_BACKBONE, suits
from vt_bridge_ros.data.bags.folders import is_bag
from vt_bridge_ros.data.quality.fitness import demonstrations
from vt_bridge_ros.data.quality.problems import Use
from vt_bridge_ros.evaluation.trials.live import robot_nodes
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.nodes.graph.description import REMOTE, describe_graph
from vt_bridge_ros.system.profiles import digest
from vt_bridge_ros.system.realtime import computer_id
from vt_bridge_ros.wire.health import COMPUTER, INFERENCE, read_health
from vt_bridge_ros.wire.topics import DIAGNOSTICS

DISCOVERY_TIMEOUT_S = 6.0
# How long the streams are measured for, and how long that may take in a slow simulation.
MEASUREMENT_S = 1.5
MEASUREMENT_TIMEOUT_S = 15.0
# The contact threshold must lie this many standard deviations above the force's noise.
NOISE_MARGIN = 3
# The largest ratio of limits.lead_force to limits.force that passes, and the one that the warning suggests.
MAX_LEAD_FORCE_RATIO = 1.1
SUGGESTED_LEAD_FORCE_RATIO = 1.08


def check_checkpoints(profile_name: str, backbone: str | None, corrector: Path | None) -> Iterator[Finding]:
    """Load a backbone and a corrector, and report what `vt-bridge up` or a node would refuse at its start."""
    if not (backbone or corrector):
        return
    try:
        profile = describe_graph(profile_name, backbone, [corrector] if corrector else []).profile
        if corrector:
            load_corrector(corrector, profile)
        if backbone and is_bag(Path(backbone)):
            Replay(Path(backbone), profile)
        elif backbone and backbone != REMOTE and not has_fixed_target(Path(backbone), profile):
            load_backbone(locate(backbone, profile), profile, profile.policy.timeout).close()
    except UserError as error:
        yield Finding(Level.FAIL, "checkpoint", str(error))
    else:
        yield Finding(Level.OK, "checkpoint", "it fits the profile")


def check_graph(client: Client, bags: Sequence[Path], *, push: bool) -> Iterator[Finding]:
    """Measure the live graph for a moment, then yield the findings of all checks.

    The force limits must clear the peak force of the demonstrations in `bags`. With `push`, the user is asked to push
    the tool at the end.
    """
    profile = client.profile
    listener = StreamListener(client)
    clock_lags_ns = _track_clock_lags(client)

    def all_discovered() -> bool:
        nodes_run = all(client.node_is_running(node) for node in _needed_nodes(client))
        return nodes_run and all(record.stamps for record in listener.records.values())

    client.wait_until(DISCOVERY_TIMEOUT_S, all_discovered)
    listener.clear_records()
    meter = CpuLoadMeter()
    _measure_streams(client, listener.inputs.sensors)
    cpu_load = meter.read()

    yield from check_streams(client, listener)
    # A simulation has one clock, which is not the wall clock.
    yield from _check_nodes(client, {} if profile.mocked else clock_lags_ns)
    yield from check_drivers(client)
    if not profile.mocked:
        yield from check_computer(client, cpu_load)
    yield from check_forces(profile, _demonstrated_peak_n(client, bags))
    yield from _check_robot(client, listener.inputs, push=push)


def check_forces(profile: Profile, peak_n: float | None) -> Iterator[Finding]:
    """Check the order of the forces: the demonstrations' peak < the guard's trip < the robot's own stop.

    The controller must also be able to reach the peak. `peak_n` is None if no demonstration is known.
    """
    bounds = profile.limits
    ordering = f"the guard trips at {bounds.force:g} N, before the robot's own stop at {bounds.stop_force():g} N"
    if bounds.lead_force >= bounds.stop_force():
        yield Finding(Level.FAIL, "limits", "limits.lead_force reaches limits.robot_stop_force; lower it")
    elif bounds.lead_force > MAX_LEAD_FORCE_RATIO * bounds.force:
        suggested_n = SUGGESTED_LEAD_FORCE_RATIO * bounds.force
        text = f"limits.lead_force lets a trip overshoot by over 10%; lower it to {suggested_n:.0f} N"
        yield Finding(Level.WARN, "limits", text)
    if peak_n is None:
        yield Finding(Level.OK, "limits", ordering)
        return

    ceilings_n = {"limits.force": bounds.force, "limits.lead_force": bounds.lead_force}
    if profile.action_space == CARTESIAN:
        gains = profile.controller
        ceilings_n["controller.stiffness times controller.error_clip"] = gains.stiffness * gains.error_clip
    too_low = " and ".join(f"{key} ({value:g} N)" for key, value in ceilings_n.items() if value <= peak_n)
    text = f"demonstrations peak at {peak_n:.0f} N"
    if too_low:
        yield Finding(Level.FAIL, "limits", f"{text}, above {too_low}; raise that, or demonstrate more gently")
    else:
        yield Finding(Level.OK, "limits", f"{text}, and {ordering}")


def check_inference(profile: Profile, measured_s: float) -> Finding:
    """Check the backbone's inference time against `policy.timeout`, and against the duration of one chunk."""
    policy = profile.policy
    inference_s = max(measured_s, policy.latency)
    chunk_s = policy.horizon / policy.rate
    text = f"a chunk takes {inference_s:.2f} s"
    if inference_s >= policy.timeout:
        return Finding(Level.FAIL, "inference", f"{text}; use a faster computer, or raise policy.timeout")
    if policy.schedule == ASYNCHRONOUS and inference_s > chunk_s:
        return Finding(Level.FAIL, "inference", f"{text} and spans {chunk_s:.2f} s; set policy.schedule to interleaved")
    if policy.schedule == ASYNCHRONOUS and inference_s > chunk_s / 2:
        return Finding(Level.WARN, "inference", f"{text}, so the arm will pause; get it under {chunk_s / 2:.2f} s")
    return Finding(Level.OK, "inference", text)


def _track_clock_lags(client: Client) -> dict[str, int]:
    """Return a mapping that fills as the client spins: how far each remote node's clock is behind ours, in ns.

    That is estimated as the smallest age of the node's heartbeats on arrival.
    """
    lags_ns: dict[str, int] = {}

    def on_diagnostics(raw: bytes) -> None:
        for health in read_health(raw):
            # On this computer there is one clock, and a heartbeat's age shows only how busy it is.
            if health.facts.get(COMPUTER) != computer_id():
                age_ns = arrival_time(client) - health.stamp
                lags_ns[health.node] = min(age_ns, lags_ns.get(health.node, age_ns))

    client.loop.subscribe(DIAGNOSTICS, on_diagnostics)
    return lags_ns


def _measure_streams(client: Client, sensors: Sensors) -> None:
    """Spin for `MEASUREMENT_S`, by the wall clock and also by the wrench's stamps, if a wrench arrives at all."""
    start_s = time.monotonic()
    end_stamp = sensors.wrench.newest_stamp + nanoseconds(MEASUREMENT_S)

    def is_done() -> bool:
        wrench_is_behind = 0 < sensors.wrench.newest_stamp < end_stamp
        return time.monotonic() - start_s > MEASUREMENT_S and not wrench_is_behind

    client.wait_until(MEASUREMENT_TIMEOUT_S, is_done)


def _demonstrated_peak_n(client: Client, bags: Sequence[Path]) -> float | None:
    """Return the highest force in the bags and in the running correctors' demonstrations, or None without any."""
    peaks_n = []
    if bags:
        peaks_n += [episode.peak_force for episode in demonstrations(bags, client.profile, "peaks", Use.DUAL_RATE)]
    if "adapter" in client.health:
        reported = client.health["adapter"].facts.get("demonstrated_peak_n")
        if reported:
            peaks_n.append(float(reported))
    return max(peaks_n, default=None)


def _needed_nodes(client: Client) -> list[str]:
    """Return the nodes that should run. The adapter and the backbone are needed if either is in the ROS graph."""
    present = client.loop.node.get_node_names()
    nodes = [*robot_nodes(client), "recorder"]
    if client.profile.teleop:
        nodes.append("teleop")
    if "adapter" in present or "backbone" in present:
        nodes += ["adapter", "backbone"]
    return nodes


def _check_nodes(client: Client, clock_lags_ns: dict[str, int]) -> Iterator[Finding]:
    """Check each node, that the guard is not stopped, and that the running corrector suits the running backbone."""
    for name in _needed_nodes(client):
        if client.node_is_running(name):
            yield from _check_node(client, name, seconds(clock_lags_ns.get(name, 0)))
        else:
            yield Finding(Level.FAIL, name, "it does not run; start the graph, in the same ROS_DOMAIN_ID")
    if client.status.reason:
        yield Finding(Level.WARN, "guard", f"it is stopped ({client.status.reason}); run `vt-bridge arm reset`")
    if client.node_is_running("adapter") and client.node_is_running("backbone"):
        trained_for = client.health["adapter"].facts.get("backbone") or ANY_BACKBONE
        running = client.health["backbone"].facts["checkpoint"]
        problem = ""
        if not suits(trained_for, running):
            problem = "the corrector was trained for another backbone; run `residuals` and `train` on this one"
        yield verdict("checkpoint", problem, "the running ones fit")


def _check_node(client: Client, name: str, clock_lag_s: float) -> Iterator[Finding]:
    """Check a running node's profile, its clock, and what its heartbeat reports."""
    profile = client.profile
    health = client.health[name]
    facts = health.facts
    if facts["profile"] != digest(profile):
        yield Finding(Level.FAIL, name, "it runs with other settings; restart it, or give its --profile")
    if abs(clock_lag_s) > profile.limits.input_age / 2:
        yield Finding(Level.FAIL, "clock", f"the {name}'s is {-clock_lag_s:+.3f} s off; synchronise with chrony or PTP")
    ok_text = "it runs"
    if "rate_hz" in facts:
        ok_text += "; last episode {rate_hz} Hz, worst gap {worst_gap_ms} ms, {overruns} overruns".format(**facts)
    yield verdict(name, health.problem, ok_text)
    if INFERENCE in facts:
        # A simulation waits for the backbone, so there only `policy.latency` counts.
        yield check_inference(profile, 0.0 if profile.mocked else float(facts[INFERENCE]))
    if dropped := facts.get("dropped"):
        yield Finding(Level.WARN, "chunks", f"in the last episode {dropped}; check the backbone's computer")


def _check_robot(client: Client, inputs: Inputs, *, push: bool) -> Iterator[Finding]:
    """Check the robot's reported state, its frames, its place in the workspace, and its wrench."""
    profile = client.profile
    sensors = inputs.sensors
    if not (len(sensors.pose) and len(sensors.wrench) and len(sensors.joints)):
        yield Finding(Level.WARN, "robot", "frames, bias and sign are unchecked; mend its streams first")
        return
    yield verdict("robot", inputs.reported_stop, "it reports no stop")
    if profile.kinematics:
        yield verdict("frames", inputs.frame_mismatch(), "the measured pose is where the joints put the tool")
    else:
        yield Finding(Level.WARN, "frames", "they are unchecked, and so are reach and joint ranges; set `kinematics`")
    yield verdict("workspace", limits.outside_workspace(inputs.pose, profile.limits), "the tool is inside", Level.WARN)

    wrenches = sensors.wrench.values[sensors.wrench.stamps > sensors.wrench.newest_stamp - nanoseconds(MEASUREMENT_S)]
    wrench_is_valid = np.isfinite(wrenches).all() and wrenches.any(axis=1).all()
    if wrench_is_valid:
        yield _check_bias(client, sensors)
        yield _check_noise(profile, noise_n=length(wrenches[:, :3].std(axis=0)))
    else:
        text = "it is NaN or exactly zero at times; check the sensor, or leave the singularity"
        yield Finding(Level.FAIL, "wrench", text)

    if push and client.status.at_rest and wrench_is_valid:
        yield from check_push(client, sensors)
    else:
        yield Finding(Level.WARN, "push", "sign and axes are unchecked; run this in a terminal, with the arm at rest")


def _check_bias(client: Client, sensors: Sensors) -> Finding:
    """Check that the force at rest lies within `wrench.max_bias` of the guard's last tare."""
    at_rest = sensors.tare(sensors.wrench.newest_stamp)
    drift_n = length((at_rest - client.status.bias)[:3])
    text = f"{length(at_rest[:3]):.1f} N at rest"
    if client.status.bias.any():
        text += f", {drift_n:.1f} N from the last tare"
    if drift_n > client.profile.wrench.max_bias:
        remedy = "set the payload, see that the tool is free, and run `vt-bridge arm tare --free`"
        return Finding(Level.FAIL, "bias", f"{text}; {remedy}")
    return Finding(Level.OK, "bias", text)


def _check_noise(profile: Profile, noise_n: float) -> Finding:
    """Check that the contact threshold clears the force's noise, which is given as a standard deviation."""
    min_threshold_n = NOISE_MARGIN * noise_n
    if min_threshold_n > profile.wrench.contact_force:
        remedy = f"keep the arm still, or raise wrench.contact_force to {min_threshold_n:.1f} N"
        return Finding(Level.FAIL, "noise", f"{noise_n:.2f} N; {remedy}")
    return Finding(Level.OK, "noise", f"{noise_n:.2f} N")
