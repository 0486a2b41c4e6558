"""The doctor's push test: the user pushes the tool by hand, which shows the wrench's sign and axes."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from vt_bridge_ros.checks.doctor.findings import Finding, Level, verdict
from vt_bridge_ros.core.arrays import Array, Pose, Vector3, Wrench
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import rotations
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.system import sign_check
from vt_bridge_ros.system.progress import print_line

# The force that the user is asked for, and that a simulation applies by itself.
PUSH_FORCE_N = 10.0
# A push counts once the force has stayed above this for `STEADY_NS`.
PUSH_THRESHOLD_N = 6.0
# It has ended once the force has stayed below this for `STEADY_NS`.
RELEASE_THRESHOLD_N = 3.0
STEADY_NS = nanoseconds(0.5)
# The force is averaged over intervals of this length.
AVERAGING_NS = nanoseconds(0.05)
# For each push, and for each release.
TIMEOUT_S = 30.0
# The smallest cosine between the requested and the measured direction. A hand is accurate to about 35 degrees.
MIN_COSINE = 0.8


def check_push(client: Client, sensors: Sensors) -> Iterator[Finding]:
    """Ask for three pushes, compare them with the measured forces, and record the result for the guard.

    The directions are ones that a person can find without knowing the base's axes.
    """
    pose = sensors.pose.values[-1].copy()
    bias = sensors.tare(sensors.wrench.newest_stamp)
    up = np.array([0.0, 0, 1])
    outward = np.array([*pose[:2], 0]) / max(length(pose[:2]), 1e-9)
    directions = {
        "straight up": up,
        "level, directly away from the robot's base": outward,
        "level, to the left as seen from the robot's base": np.cross(up, outward),
    }
    measured = []
    for description, direction in directions.items():
        print_line(f"Push the tool {description}, with about {PUSH_FORCE_N:g} N, and hold it.")
        force = _measure_push(client, sensors, bias, direction)
        if force is None:
            text = f"no steady push of {PUSH_THRESHOLD_N:g} N came; push harder, or check topics.wrench"
            yield Finding(Level.FAIL, "push", text)
            return
        measured.append(force / length(force))
    problem = diagnose(np.array(list(directions.values())), np.array(measured), pose, client.profile)
    sign_check.record(client.profile, passed=not problem)
    yield verdict("push", problem, "the wrench has the right sign and axes")


def diagnose(pushed: Vector3, measured: Vector3, pose: Pose, profile: Profile) -> str:
    """Return what is wrong with the profile's `wrench.sign` and `wrench.axes`, with the remedy, or "" if nothing is.

    `pushed` and `measured` hold one unit vector for each push, in base axes: the direction that was asked for, and
    that of the force as the profile interprets the sensor. `pose` is the tool's.
    """
    if _agree(pushed, measured):
        return ""
    wrench = profile.wrench
    other_sign = "on_robot" if wrench.sign == "by_robot" else "by_robot"
    sign_remedy = f"set wrench.sign to {other_sign}"
    if _agree(pushed, -measured):
        return f"the wrench points against the push; {sign_remedy}"

    if wrench.axes != "sensor":
        # Work out what would have been measured with the other setting of the axes.
        if wrench.axes == "base":
            other_axes = "tool"
            reinterpreted = rotations.rotate(pose[3:], measured)
        else:
            other_axes = "base"
            reinterpreted = rotations.rotate(rotations.inverse(pose[3:]), measured)
        wrong_axes = f"the wrench is in other axes than the profile says; set wrench.axes to {other_axes}"
        if _agree(pushed, reinterpreted):
            return wrong_axes
        if _agree(pushed, -reinterpreted):
            return f"{wrong_axes} and {sign_remedy}"

    angles_deg = np.degrees(np.arccos(np.clip(_cosines(pushed, measured), -1, 1)))
    angles = ", ".join(f"{angle:.0f}" for angle in angles_deg)
    suspect = "wrench.mount.orientation and wrench.sign" if wrench.axes == "sensor" else "the robot's TCP setting"
    return f"the three pushes were felt {angles} degrees off; push again with care, then check {suspect}"


def _cosines(pushed: Vector3, measured: Vector3) -> Array:
    cosines: Array = (pushed * measured).sum(axis=1)
    return cosines


def _agree(pushed: Vector3, measured: Vector3) -> bool:
    return bool((_cosines(pushed, measured) > MIN_COSINE).all())


def _measure_push(client: Client, sensors: Sensors, bias: Wrench, direction: Vector3) -> Vector3 | None:
    """Wait for a steady push and its release. Return its mean force in base axes, in N, or None on a timeout."""

    def recent_forces() -> Array:
        count = STEADY_NS // AVERAGING_NS
        return sensors.wrench_window(sensors.wrench.newest_stamp, count, AVERAGING_NS, start=0, bias=bias)[:, :3]

    def is_pushed() -> bool:
        return bool(np.linalg.norm(recent_forces(), axis=1).min() > PUSH_THRESHOLD_N)

    def is_released() -> bool:
        return bool(np.linalg.norm(recent_forces(), axis=1).max() < RELEASE_THRESHOLD_N)

    try:
        if client.profile.sim:
            client.call(services.PUSH, force=(PUSH_FORCE_N * direction).tolist())
        was_pushed = client.wait_until(TIMEOUT_S, is_pushed)
        force: Vector3 = recent_forces().mean(axis=0)
    finally:
        if client.profile.sim:
            with suppress(UserError):
                client.call(services.PUSH, force=[0.0] * 3)
    print_line("Let go.")
    if was_pushed and client.wait_until(TIMEOUT_S, is_released):
        return force
    return None
