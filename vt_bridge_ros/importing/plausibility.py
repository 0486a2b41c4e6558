"""Checks of whether a run looks like a robot's, as its mapping reads it. They find wrong units and conventions."""

import re
from itertools import product

import numpy as np

from vt_bridge_ros.core.arrays import Array, Pose, Wrench
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.robot.force_balance import FIRM_CONTACT_FACTOR, RIGID_STIFFNESS_N_M, Balance, balance
from vt_bridge_ros.core.robot.sensors import TARE_SPAN_NS
from vt_bridge_ros.core.units import seconds
from vt_bridge_ros.importing.converting import (
    MAX_TIME_S,
    QUATERNION_ORDERS,
    ConvertedRun,
    convert,
    source_orientations,
)
from vt_bridge_ros.importing.mapping import Mapping, PoseSection
from vt_bridge_ros.importing.runs import Run

MIN_RATE_HZ = 1
MAX_RATE_HZ = 50_000
# The tool's distance from the base.
MIN_DISTANCE_M = 0.02
MAX_DISTANCE_M = 10
MAX_SPEED_M_S = 5
MIN_FORCE_N = 0.02
MAX_FORCE_N = 2000
# Torque over force.
MAX_LEVER_M = 3
MAX_GRIPPER_WIDTH_M = 0.5
QUATERNION_LENGTH_TOLERANCE = 0.01
# Angles of over a turn are degrees that were taken for radians.
MAX_ANGLE_RAD = 2.05 * np.pi
# Angles whose numbers are usually above the first of these, and never above the second, are radians that were taken
# for degrees. A tool that points down has an angle near pi.
RADIANS_USUALLY_ABOVE = 1.5
RADIANS_NEVER_ABOVE = 1.01 * np.pi
# No controller leaves a tool this far from its target for half of the time.
MAX_TRACKING_ERROR_M = 0.25
MAX_TRACKING_ERROR_RAD = 0.6
# Firm contact at the usual wrench.contact_force of 2 N. An import has no profile to take that from.
FIRM_CONTACT_N = 2.0 * FIRM_CONTACT_FACTOR
MIN_FIRM_SAMPLES = 3
# The agreement is the cosine between the pose error and the force that the robot applies. It must exceed this.
MIN_AGREEMENT = 0.5
# Another convention is suggested if the agreement would then exceed this.
GOOD_AGREEMENT = 0.7

# A check returns what is wrong and how to mend it, or PASSED, or None if this run gives it nothing to judge.
type Result = str | None
PASSED = ""


def check_run(run: Run, mapping: Mapping, data: ConvertedRun) -> dict[str, Result]:
    """Return the result of each check, by its name.

    The checks come in three stages. Each relies on those before it, and so runs only if none of those has failed.
    """
    results = {"time": _check_times(data.times)}
    for key, section, table in (("pose", mapping.pose, data.pose), ("desired", mapping.desired, data.desired)):
        if section and table is not None:
            wrong_order = _check_quaternion_names(section, key)
            results[f"{key}.rotation"] = wrong_order or _check_orientations(run, section, key)
            results[f"{key}.unit"] = _check_distance(table, key)
    data = _valid_samples(data)
    if any(results.values()) or len(data.times) < 2:
        return results

    results["speed"] = _check_speed(data)
    results["wrench"] = _check_wrench(data.wrench)
    results["gripper"] = _check_gripper(data.gripper)
    results["tracking"] = _check_tracking(run, mapping, data)
    if any(results.values()):
        return results

    results["balance"] = _check_balance(run, mapping, data)
    return results


def contact_balance(data: ConvertedRun, mapping: Mapping) -> Balance | None:
    """Compare the force with the position error in firm contact, which gives their agreement and the stiffness.

    Return None if the run has no desired poses, no firm contact, or a controller too stiff for an impedance controller.
    """
    data = _valid_samples(data)
    if data.desired is None or not len(data.times):
        return None
    bias = data.wrench[data.times <= data.times[0] + seconds(TARE_SPAN_NS)].mean(0)
    wrench = data.wrench - bias
    if mapping.wrench.axes == "tool":
        wrench = poses.rotate_wrench(data.pose[:, 3:], wrench)
    firm = np.linalg.norm(wrench[:, :3], axis=1) > FIRM_CONTACT_N
    forces = wrench[firm, :3]
    errors = (data.desired - data.pose)[firm, :3]
    compliant = RIGID_STIFFNESS_N_M * np.linalg.norm(errors) > np.linalg.norm(forces)
    return balance(errors, forces) if firm.sum() >= MIN_FIRM_SAMPLES and compliant else None


def _valid_rows(table: Array) -> Array:
    """Return the rows that are finite and not all zero."""
    rows: Array = table[np.isfinite(table).all(1) & table.any(1)]
    return rows


def _valid_samples(data: ConvertedRun) -> ConvertedRun:
    """Return the samples that have a time, and whose poses and wrench are finite and not all zero."""
    valid = np.isfinite(data.times)
    for table in (data.pose, data.desired, data.wrench):
        if table is not None:
            valid &= np.isfinite(table).all(1) & table.any(1)
    return ConvertedRun._make(None if values is None else values[valid] for values in data)


def _check_times(times: Array) -> Result:
    times = times[np.isfinite(times)]
    steps = np.diff(times)
    rising_steps = steps[steps > 0]
    if len(rising_steps) <= len(steps) / 4:
        return "its times do not rise; check time.column, and that they were not rounded or sorted"
    rate_hz = 1 / np.median(rising_steps)
    middle_s = np.median(times)
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ or abs(middle_s) >= MAX_TIME_S:
        return f"its samples would come at {rate_hz:.3g} Hz, around {middle_s:.3g} s; check time.unit"
    return PASSED


def _check_quaternion_names(section: PoseSection, key: str) -> Result:
    """Check the quaternion's order, if the columns' names say which of them is w."""
    if section.rotation not in QUATERNION_ORDERS:
        return None
    is_w = [bool(re.search(r"(^|[\W_q])w$", column.name, re.IGNORECASE)) for column in section.orientation]
    order = _other_order(section.rotation)
    if is_w == [letter == "w" for letter in order]:
        return f"the names in {key}.orientation are in the order {order}; set {key}.rotation to that"
    return None


def _check_orientations(run: Run, section: PoseSection, key: str) -> Result:
    """Check that quaternions have unit length, and that angles are in the unit that the mapping names."""
    orientations = _valid_rows(source_orientations(run, section, key))
    if not len(orientations):
        return None
    if section.rotation in QUATERNION_ORDERS:
        length = np.median(np.linalg.norm(orientations, axis=1))
        if abs(length - 1) < QUATERNION_LENGTH_TOLERANCE:
            return PASSED
        return f"its quaternions are {length:.3g} long, not 1; check {key}.orientation"
    usual_rad = np.median(abs(orientations).max(1))
    largest_rad = abs(orientations).max()
    if usual_rad > MAX_ANGLE_RAD:
        return f"its angles reach {usual_rad:.0f} rad; set {key}.angle_unit to deg"
    like_radians = usual_rad > np.radians(RADIANS_USUALLY_ABOVE) and largest_rad <= np.radians(RADIANS_NEVER_ABOVE)
    if section.angle_unit == "deg" and like_radians:
        return f"its angles stay under 3.2, as radians do; set {key}.angle_unit to rad"
    return PASSED


def _check_distance(table: Pose, key: str) -> Result:
    positions = _valid_rows(table)[:, :3]
    if not len(positions):
        return None
    distance = np.percentile(np.linalg.norm(positions, axis=1), 90)
    if MIN_DISTANCE_M < distance < MAX_DISTANCE_M:
        return PASSED
    return f"its tool would be {distance:.3g} m from the base; check {key}.unit, and that these are absolute positions"


def _check_speed(data: ConvertedRun) -> Result:
    # The speed is averaged over a fiftieth of the run, so that noise does not count.
    window = max(len(data.times) // 50, 1)
    travel = np.linalg.norm(data.pose[window:, :3] - data.pose[:-window, :3], axis=1)
    durations = np.maximum(abs(data.times[window:] - data.times[:-window]), 1e-9)
    speed = np.percentile(travel / durations, 80)
    if speed < MAX_SPEED_M_S:
        return PASSED
    return f"its tool would move at {speed:.3g} m/s; check time.unit, rate and pose.unit"


def _check_wrench(wrench: Wrench) -> Result:
    force = np.percentile(np.linalg.norm(wrench[:, :3], axis=1), 95)
    torque = np.percentile(np.linalg.norm(wrench[:, 3:], axis=1), 95)
    if not MIN_FORCE_N < force < MAX_FORCE_N:
        return f"its force would reach {force:.3g} N; check wrench.unit and wrench.force"
    # A force of under 1 N counts as 1 N, or the torque's noise would need a long lever.
    if torque > MAX_LEVER_M * max(force, 1):
        return f"its torque would reach {torque:.3g} Nm at {force:.3g} N; check wrench.torque_unit, and the columns"
    return PASSED


def _check_gripper(width: Array | None) -> Result:
    if width is None or not np.isfinite(width).any():
        return None
    if np.nanmax(abs(width)) < MAX_GRIPPER_WIDTH_M:
        return PASSED
    return f"its gripper would open {np.nanmax(width):.3g} m; check gripper.unit"


def _tracking_error(data: ConvertedRun) -> tuple[float, float]:
    """Return the median distance in m and the median angle in rad between the desired and the measured poses."""
    assert data.desired is not None
    errors = poses.difference(data.desired, data.pose)
    distance = np.median(np.linalg.norm(errors[:, :3], axis=1))
    angle = np.median(np.linalg.norm(errors[:, 3:], axis=1))
    return float(distance), float(angle)


def _check_tracking(run: Run, mapping: Mapping, data: ConvertedRun) -> Result:
    """Check that the tool stays near its target. If it does not, try the other quaternion orders."""
    if data.desired is None:
        return None
    distance, angle = _tracking_error(data)
    if distance > MAX_TRACKING_ERROR_M:
        return f"its desired and measured positions lie {distance:.2f} m apart; give absolute poses in one frame"
    if angle <= MAX_TRACKING_ERROR_RAD:
        return PASSED
    cause = f"its desired and measured orientations lie {np.degrees(angle):.0f} degrees apart"
    remedies = []
    for keys in (["pose"], ["desired"], ["pose", "desired"]):
        if other := _with_other_quaternion_order(mapping, keys):
            _, other_angle = _tracking_error(_valid_samples(convert(run, other)))
            if other_angle <= MAX_TRACKING_ERROR_RAD:
                remedies.append(" and ".join(f"{key}.rotation to {getattr(other, key).rotation}" for key in keys))
    if not remedies:
        return f"{cause}; check pose.rotation and desired.rotation"
    # For a tool that points down, several changes bring the two together, and only one of them is right.
    return f"{cause}, so a quaternion order is wrong; set {', or else '.join(remedies)}"


def _check_balance(run: Run, mapping: Mapping, data: ConvertedRun) -> Result:
    """Check that the wrench opposes the controller's pull in contact. If it does not, try the other conventions."""
    found = contact_balance(data, mapping)
    if found is None:
        return None
    if found.agreement > MIN_AGREEMENT:
        return PASSED
    alternatives = {}
    for sign, axes in product(("on_robot", "by_robot"), ("base", "tool")):
        wrench = mapping.wrench.model_copy(update={"sign": sign, "axes": axes})
        alternatives[f"wrench.sign {sign} and wrench.axes {axes}"] = mapping.model_copy(update={"wrench": wrench})
    if reordered := _with_other_quaternion_order(mapping, ["pose", "desired"]):
        alternatives[f"the quaternion order {reordered.pose.rotation}"] = reordered
    agreements = {}
    for text, other in alternatives.items():
        other_balance = contact_balance(convert(run, other), other)
        if other_balance and other_balance.agreement > GOOD_AGREEMENT:
            agreements[text] = other_balance.agreement
    best_first = sorted(agreements, key=lambda text: (-agreements[text], text))
    remedy = f"it would with {', or '.join(best_first)}" if best_first else "check the wrench"
    return f"in contact its wrench does not oppose the controller's pull; {remedy}"


def _other_order(order: str) -> str:
    return "wxyz" if order == "xyzw" else "xyzw"


def _with_other_quaternion_order(mapping: Mapping, keys: list[str]) -> Mapping | None:
    """Return the mapping with the other quaternion order in these sections, or None if one has no quaternions."""
    changes = {}
    for key in keys:
        section = getattr(mapping, key)
        if section.rotation not in QUATERNION_ORDERS:
            return None
        changes[key] = section.model_copy(update={"rotation": _other_order(section.rotation)})
    return mapping.model_copy(update=changes)
