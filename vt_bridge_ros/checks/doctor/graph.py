"""Checking a live graph against its profile. The doctor only listens: it never asks for a motion."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from vt_bridge_ros.backbones.loading import load_backbone, locate
from vt_bridge_ros.backbones.replay import Replay
from vt_bridge_ros.checks.doctor.computer import LoadMeter, check_computer
from vt_bridge_ros.checks.doctor.drivers import check_drivers
from vt_bridge_ros.checks.doctor.findings import Finding, Level, verdict
from vt_bridge_ros.checks.doctor.push import check_push
from vt_bridge_ros.checks.doctor.streams import Listener, arrival, check_streams
from vt_bridge_ros.core.config.profile import ASYNCHRONOUS, CARTESIAN, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.guard import limits
from vt_bridge_ros.core.units import nanoseconds, seconds
from vt_bridge_ros.correctors.checkpoint import has_fixed_target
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

DISCOVERY_S, LISTENING_S = 6.0, 1.5
# How many standard deviations of the noise the contact threshold must clear.
CLEAR = 3


def check_checkpoints(profile_name: str, backbone: str | None, corrector: Path | None) -> Iterator[Finding]:
    """What `up` and the backbone node would refuse at their start."""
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
    listener, ages = Listener(client), dict[str, int]()

    def note_age(raw: bytes) -> None:
        for health in read_health(raw):
            # On this computer there is one clock, and a heartbeat's age shows only how busy it is.
            if health.facts.get(COMPUTER) != computer_id():
                age = arrival(client) - health.stamp
                ages[health.node] = min(age, ages.get(health.node, age))

    client.loop.subscribe(DIAGNOSTICS, note_age)
    client.within(
        DISCOVERY_S,
        lambda: all(map(client.runs, _needed_nodes(client))) and all(each.stamps for each in listener.heard.values()),
    )
    listener.restart()
    meter = LoadMeter()
    sensors, began = listener.inputs.sensors, time.monotonic()
    until = sensors.wrench.newest + nanoseconds(LISTENING_S)
    client.within(
        10 * LISTENING_S, lambda: time.monotonic() - began > LISTENING_S and not 0 < sensors.wrench.newest < until
    )
    load = meter.read()

    yield from check_streams(client, listener)
    yield from _check_nodes(client, {} if client.profile.mocked else ages)
    yield from check_drivers(client)
    if not client.profile.mocked:
        yield from check_computer(client, load)
    peaks = (
        [episode.peak_force for episode in demonstrations(bags, client.profile, "peaks", Use.DUAL_RATE)] if bags else []
    )
    if "adapter" in client.health and (peak := client.health["adapter"].facts.get("demonstrated_peak_n")):
        peaks.append(float(peak))
    yield from check_forces(client.profile, max(peaks, default=None))
    if not all(map(len, (sensors.pose, sensors.wrench, sensors.joints))):
        yield Finding(Level.WARN, "robot", "frames, bias and sign are unchecked; mend its streams first")
        return
    inputs, profile = listener.inputs, client.profile
    yield verdict("robot", inputs.reported_stop, "it reports no stop")
    if profile.kinematics:
        yield verdict("frames", inputs.frame_mismatch(), "the measured pose is where the joints put the tool")
    else:
        yield Finding(Level.WARN, "frames", "they are unchecked, and so are reach and joint ranges; set `kinematics`")
    yield verdict("workspace", limits.outside_workspace(inputs.pose, profile.limits), "the tool is inside", Level.WARN)
    yield from (wrench := list(_check_wrench(client, listener)))
    if (
        not push
        or not client.status.at_rest
        or any(each.subject == "wrench" and each.level == Level.FAIL for each in wrench)
    ):
        yield Finding(Level.WARN, "push", "sign and axes are unchecked; run this in a terminal, with the arm at rest")
    else:
        yield from check_push(client, sensors)


def check_forces(profile: Profile, peak: float | None) -> Iterator[Finding]:
    """Demonstrated peak < the guard's trip < the robot's own stop, and the controller able to reach the peak."""
    bounds, gains = profile.limits, profile.controller
    order = f"the guard trips at {bounds.force:g} N, before the robot's own stop at {bounds.stop_force():g} N"
    if bounds.lead_force >= bounds.stop_force():
        yield Finding(Level.FAIL, "limits", "limits.lead_force reaches limits.robot_stop_force; lower it")
    elif bounds.lead_force > 1.1 * bounds.force:
        text = f"limits.lead_force lets a trip overshoot by over 10%; lower it to {1.08 * bounds.force:.0f} N"
        yield Finding(Level.WARN, "limits", text)
    if peak is None:
        yield Finding(Level.OK, "limits", order)
        return
    clipped = gains.stiffness * gains.error_clip if profile.action_space == CARTESIAN else np.inf
    ceilings = {"limits.force": bounds.force, "limits.lead_force": bounds.lead_force}
    ceilings["controller.stiffness times controller.error_clip"] = clipped
    low = " and ".join(f"{key} ({value:g} N)" for key, value in ceilings.items() if value <= peak)
    problem = low and f"demonstrations peak at {peak:.0f} N, above {low}; raise that, or demonstrate more gently"
    yield verdict("limits", problem, f"demonstrations peak at {peak:.0f} N, and {order}")


def check_inference(profile: Profile, measured: float) -> Finding:
    policy, took = profile.policy, max(measured, profile.policy.latency)
    text, span = f"a chunk takes {took:.2f} s", policy.horizon / policy.rate
    if took >= policy.timeout:
        return Finding(Level.FAIL, "inference", f"{text}; use a faster computer, or raise policy.timeout")
    if policy.schedule == ASYNCHRONOUS and took > span:
        return Finding(Level.FAIL, "inference", f"{text} and spans {span:.2f} s; set policy.schedule to interleaved")
    if policy.schedule == ASYNCHRONOUS and took > span / 2:
        return Finding(Level.WARN, "inference", f"{text}, so the arm will pause; get it under {span / 2:.2f} s")
    return Finding(Level.OK, "inference", text)


def _needed_nodes(client: Client) -> list[str]:
    profile, present = client.profile, client.loop.node.get_node_names()
    policy = "adapter" in present or "backbone" in present
    optional = {"teleop": profile.teleop, "adapter": policy, "backbone": policy}
    return [*robot_nodes(client), "recorder", *(name for name, wanted in optional.items() if wanted)]


def _check_nodes(client: Client, ages: dict[str, int]) -> Iterator[Finding]:
    profile = client.profile
    for name in _needed_nodes(client):
        if not client.runs(name):
            yield Finding(Level.FAIL, name, "it does not run; start the graph, in the same ROS_DOMAIN_ID")
            continue
        health, offset = client.health[name], seconds(ages.get(name, 0))
        if health.facts["profile"] != digest(profile):
            yield Finding(Level.FAIL, name, "it runs with other settings; restart it, or give its --profile")
        if abs(offset) > profile.limits.input_age / 2:
            yield Finding(Level.FAIL, "clock", f"the {name}'s is {-offset:+.3f} s off; synchronise with chrony or PTP")
        fine = "it runs"
        if "rate_hz" in health.facts:
            fine += "; last episode {rate_hz} Hz, worst gap {worst_gap_ms} ms, {overruns} overruns".format(
                **health.facts
            )
        yield verdict(name, health.problem, fine)
        if INFERENCE in health.facts:
            yield check_inference(profile, 0.0 if profile.mocked else float(health.facts[INFERENCE]))
        if dropped := health.facts.get("dropped"):
            yield Finding(Level.WARN, "chunks", f"in the last episode {dropped}; check the backbone's computer")
    if client.status.reason:
        yield Finding(Level.WARN, "guard", f"it is stopped ({client.status.reason}); run `vt-bridge arm reset`")
    if client.runs("adapter") and client.runs("backbone"):
        trained_for, running = (
            client.health["adapter"].facts.get("backbone"),
            client.health["backbone"].facts["checkpoint"],
        )
        problem = "the corrector was trained for another backbone; run `residuals` and `train` on this one"
        yield verdict(
            "checkpoint", "" if suits(trained_for or ANY_BACKBONE, running) else problem, "the running ones fit"
        )


def _check_wrench(client: Client, listener: Listener) -> Iterator[Finding]:
    sensors, settings = listener.inputs.sensors, client.profile.wrench
    samples = sensors.wrench.values[sensors.wrench.stamps > sensors.wrench.newest - nanoseconds(LISTENING_S)]
    if not (np.isfinite(samples).all() and samples.any(axis=1).all()):
        yield Finding(
            Level.FAIL, "wrench", "it is NaN or exactly zero at times; check the sensor, or leave the singularity"
        )
        return
    noise, reading = length(samples[:, :3].std(axis=0)), sensors.tare(sensors.wrench.newest)
    bias, drift = length(reading[:3]), length((reading - client.status.bias)[:3])
    text = f"{bias:.1f} N at rest" + (f", {drift:.1f} N from the last tare" if client.status.bias.any() else "")
    remedy = f"{text}; set the payload, see that the tool is free, and run `vt-bridge arm tare --free`"
    yield verdict("bias", remedy if drift > settings.max_bias else "", text)
    remedy = f"{noise:.2f} N; keep the arm still, or raise wrench.contact_force to {CLEAR * noise:.1f} N"
    yield verdict("noise", remedy if CLEAR * noise > settings.contact_force else "", f"{noise:.2f} N")
