"""The doctor's hand push, which shows the wrench's sign and axes before a controller trusts them."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from vt_bridge_ros.checks.doctor.findings import Finding, Level, verdict
from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import rotations
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.system import sign_check
from vt_bridge_ros.system.progress import say

SIMULATED_N, LEAST_N = 10.0, 6.0
HOLD, STEP = nanoseconds(0.5), nanoseconds(0.05)
TIMEOUT_S = 30.0
# A hand is good to about 35 degrees.
ALIGNED = 0.8


def check_push(client: Client, sensors: Sensors) -> Iterator[Finding]:
    """The directions are ones that a person can find without knowing the base's axes."""
    pose, bias = sensors.pose.values[-1].copy(), sensors.tare(sensors.wrench.newest)
    up, out = np.array([0.0, 0, 1]), np.array([*pose[:2], 0]) / max(length(pose[:2]), 1e-9)
    directions = {
        "straight up": up,
        "level, directly away from the robot's base": out,
        "level, to the left as seen from the robot's base": np.cross(up, out),
    }
    felt = []
    for words, direction in directions.items():
        say(f"Push the tool {words}, with about {SIMULATED_N:g} N, and hold it.")
        force = _feel(client, sensors, bias, direction)
        if force is None:
            yield Finding(
                Level.FAIL, "push", f"no steady push of {LEAST_N:g} N came; push harder, or check topics.wrench"
            )
            return
        felt.append(force / length(force))
    problem = diagnose(np.array(list(directions.values())), np.array(felt), pose, client.profile)
    sign_check.record(client.profile, passed=not problem)
    yield verdict("push", problem, "the wrench has the right sign and axes")


def diagnose(pushed: Array, felt: Array, pose: Array, profile: Profile) -> str:
    """Rows of unit vectors in base axes: how the tool was pushed, and what the profile made of it."""
    if _agree(pushed, felt):
        return ""
    wrench, turn = profile.wrench, pose[3:]
    sign = f"set wrench.sign to {'on_robot' if wrench.sign == 'by_robot' else 'by_robot'}"
    other = rotations.rotate(turn if wrench.axes == "base" else rotations.inverse(turn), felt)
    axes = f"set wrench.axes to {'tool' if wrench.axes == 'base' else 'base'}"
    if _agree(pushed, -felt):
        return f"the wrench points against the push; {sign}"
    for candidate, remedy in ((other, axes), (-other, f"{axes} and {sign}")):
        if wrench.axes != "sensor" and _agree(pushed, candidate):
            return f"the wrench is in other axes than the profile says; {remedy}"
    angles = ", ".join(f"{angle:.0f}" for angle in np.degrees(np.arccos(np.clip((pushed * felt).sum(1), -1, 1))))
    key = "wrench.mount.orientation and wrench.sign" if wrench.axes == "sensor" else "the robot's TCP setting"
    return f"the three pushes were felt {angles} degrees off; push again with care, then check {key}"


def _agree(pushed: Array, felt: Array) -> bool:
    return bool(((pushed * felt).sum(1) > ALIGNED).all())


def _feel(client: Client, sensors: Sensors, bias: Array, direction: Array) -> Array | None:
    def forces() -> Array:
        return sensors.wrench_window(sensors.wrench.newest, HOLD // STEP, STEP, start=0, bias=bias)[:, :3]

    try:
        if client.profile.sim:
            client.call(services.PUSH, force=(SIMULATED_N * direction).tolist())
        steady = client.within(TIMEOUT_S, lambda: np.linalg.norm(forces(), axis=1).min() > LEAST_N)
        force: Array = forces().mean(0)
    finally:
        if client.profile.sim:
            with suppress(UserError):
                client.call(services.PUSH, force=[0.0] * 3)
    say("Let go.")
    released = steady and client.within(TIMEOUT_S, lambda: np.linalg.norm(forces(), axis=1).max() < LEAST_N / 2)
    return force if released else None
