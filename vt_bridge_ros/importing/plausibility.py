"""Whether a run looks like a robot's, as its mapping reads it. A check gives its doubt, or None if it cannot tell."""

import re
from itertools import product

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.geometry import poses, rotations
from vt_bridge_ros.core.robot.force_balance import FIRM_CONTACT, RIGID, Balance, balance
from vt_bridge_ros.core.robot.sensors import TARE_SPAN
from vt_bridge_ros.core.units import seconds
from vt_bridge_ros.importing.converting import QUATERNIONS, Converted, convert, orientation
from vt_bridge_ros.importing.mapping import Mapping, Pose
from vt_bridge_ros.importing.runs import Run

RATES_HZ, REACH_M, FORCES_N = (1, 50_000), (0.02, 10), (0.02, 2000)
LONGEST_LEVER_M, FASTEST_M_S = 3, 5
# No controller leaves a tool this far from its target for half of the time: metres, and radians.
LAG = (0.25, 0.6)
FIRM_N = 2.0 * FIRM_CONTACT
type Doubt = str | None


def doubts(run: Run, mapping: Mapping, data: Converted) -> dict[str, Doubt]:
    """By what they are about. Later checks build on earlier ones, so they end with the first doubt."""
    found: dict[str, Doubt] = {"time": _time(data.times)}
    for key, said, table in (("pose", mapping.pose, data.pose), ("desired", mapping.desired, data.desired)):
        if said and table is not None:
            found[f"{key}.rotation"] = _order(said, key) or _rotation(orientation(run, said, key), said, key)
            found[f"{key}.unit"] = _reach(table, key)
    if any(found.values()) or len((data := _usable(data)).times) < 2:
        return found
    found |= {"speed": _speed(data), "wrench": _wrench(data.wrench), "gripper": _gripper(data.gripper)}
    found["lag"] = _lag(run, mapping, data)
    return found if any(found.values()) else found | {"balance": _balance(run, mapping, data)}


def contact(data: Converted, mapping: Mapping) -> Balance | None:
    """None without firm contact under a soft controller."""
    data = _usable(data)
    if data.desired is None or not len(data.times):
        return None
    wrench = data.wrench - data.wrench[data.times <= data.times[0] + seconds(TARE_SPAN)].mean(0)
    force = (poses.turn_wrench(data.pose[:, 3:], wrench) if mapping.wrench.axes == "tool" else wrench)[:, :3]
    firm = np.linalg.norm(force, axis=1) > FIRM_N
    errors = (data.desired - data.pose)[firm, :3]
    soft = RIGID * np.linalg.norm(errors) > np.linalg.norm(force[firm])
    return balance(errors, force[firm]) if firm.sum() >= 3 and soft else None


def _usable(data: Converted) -> Converted:
    tables = [each for each in (data.pose, data.desired, data.wrench) if each is not None]
    rows = np.isfinite(np.column_stack([data.times, *tables])).all(1) & np.all([each.any(1) for each in tables], axis=0)
    return Converted._make(None if each is None else each[rows] for each in data)


def _time(times: Array) -> Doubt:
    times = times[np.isfinite(times)]
    steps = np.diff(times)
    if not (steps > 0).sum() > len(steps) / 4:
        return "its times do not rise; check time.column, and that they were not rounded or sorted"
    if not RATES_HZ[0] <= (rate := 1 / np.median(steps[steps > 0])) <= RATES_HZ[1] or abs(np.median(times)) >= 2**31:
        return f"its samples would come at {rate:.3g} Hz, around {np.median(times):.3g} s; check time.unit"
    return ""


def _order(pose: Pose, key: str) -> Doubt:
    """Where the columns' names say which is w."""
    scalar = [bool(re.search(r"(^|[\W_q])w$", each.name, re.IGNORECASE)) for each in pose.orientation]
    for order in QUATERNIONS if pose.rotation in QUATERNIONS else ():
        if scalar == [letter == "w" for letter in order] and order != pose.rotation:
            return f"the names in {key}.orientation are in the order {order}; set {key}.rotation to that"
    return None


def _rotation(turns: Array, pose: Pose, key: str) -> Doubt:
    if not len(turns := turns[np.isfinite(turns).all(1) & turns.any(1)]):
        return None
    size = np.median(np.linalg.norm(turns, axis=1))
    if pose.rotation in QUATERNIONS:
        return "" if abs(size - 1) < 0.01 else f"its quaternions are {size:.3g} long, not 1; check {key}.orientation"
    if (largest := np.median(abs(turns).max(1))) > 2.05 * np.pi:
        return f"its angles reach {largest:.0f} rad; set {key}.angle_unit to deg"
    if pose.angle_unit == "deg" and np.radians(1.5) < largest and abs(turns).max() <= np.radians(1.01 * np.pi):
        return f"its angles stay under 3.2, as radians do; set {key}.angle_unit to rad"
    return ""


def _reach(table: Array, key: str) -> Doubt:
    if not len(table := table[np.isfinite(table).all(1) & table.any(1)]):
        return None
    if REACH_M[0] < (distance := np.percentile(np.linalg.norm(table[:, :3], axis=1), 90)) < REACH_M[1]:
        return ""
    return f"its tool would be {distance:.3g} m from the base; check {key}.unit, and that these are absolute positions"


def _speed(data: Converted) -> Doubt:
    span = max(len(data.times) // 50, 1)
    travel = np.linalg.norm(data.pose[span:, :3] - data.pose[:-span, :3], axis=1)
    speed = np.percentile(travel / np.maximum(abs(data.times[span:] - data.times[:-span]), 1e-9), 80)
    return "" if speed < FASTEST_M_S else f"its tool would move at {speed:.3g} m/s; check time.unit, rate and pose.unit"


def _wrench(wrench: Array) -> Doubt:
    force, torque = (np.percentile(np.linalg.norm(each, axis=1), 95) for each in np.hsplit(wrench, 2))
    if not FORCES_N[0] < force < FORCES_N[1]:
        return f"its force would reach {force:.3g} N; check wrench.unit and wrench.force"
    if torque > LONGEST_LEVER_M * max(force, 1):
        return f"its torque would reach {torque:.3g} Nm at {force:.3g} N; check wrench.torque_unit, and the columns"
    return ""


def _gripper(width: Array | None) -> Doubt:
    if width is None or not np.isfinite(width).any():
        return None
    return "" if np.nanmax(abs(width)) < 0.5 else f"its gripper would open {np.nanmax(width):.3g} m; check gripper.unit"


def _apart(data: Converted) -> tuple[float, float]:
    assert data.desired is not None
    turn = rotations.to_vector(rotations.multiply(data.desired[:, 3:], rotations.inverse(data.pose[:, 3:])))
    distance, angle = np.median(np.linalg.norm([(data.desired - data.pose)[:, :3], turn], axis=2), axis=1)
    return distance, angle


def _lag(run: Run, mapping: Mapping, data: Converted) -> Doubt:
    if data.desired is None:
        return None
    distance, angle = _apart(data)
    if distance > LAG[0]:
        return f"its desired and measured positions lie {distance:.2f} m apart; give absolute poses in one frame"
    if angle <= LAG[1]:
        return ""
    text = f"its desired and measured orientations lie {np.degrees(angle):.0f} degrees apart"
    remedies = [
        " and ".join(f"{key}.rotation to {getattr(other, key).rotation}" for key in keys)
        for keys in (["pose"], ["desired"], ["pose", "desired"])
        if (other := _reordered(mapping, keys)) and _apart(_usable(convert(run, other)))[1] <= LAG[1]
    ]
    if not remedies:
        return f"{text}; check pose.rotation and desired.rotation"
    # For a tool that points down, several changes bring the two together, and only one of them is right.
    return f"{text}, so a quaternion order is wrong; set {', or else '.join(remedies)}"


def _balance(run: Run, mapping: Mapping, data: Converted) -> Doubt:
    if not (found := contact(data, mapping)) or found.agreement > 0.5:
        return "" if found else None
    remedies, said = [], mapping.wrench
    for sign, axes in product(("on_robot", "by_robot"), ("base", "tool")):
        other = mapping.model_copy(update={"wrench": said.model_copy(update={"sign": sign, "axes": axes})})
        if (better := contact(convert(run, other), other)) and better.agreement > 0.7:
            remedies.append((-better.agreement, f"wrench.sign {sign} and wrench.axes {axes}"))
    turned = _reordered(mapping, ["pose", "desired"])
    if turned and (better := contact(convert(run, turned), turned)) and better.agreement > 0.7:
        remedies.append((-better.agreement, f"the quaternion order {turned.pose.rotation}"))
    remedy = "it would with " + ", or ".join(text for _, text in sorted(remedies)) if remedies else "check the wrench"
    return f"in contact its wrench does not oppose the controller's pull; {remedy}"


def _reordered(mapping: Mapping, keys: list[str]) -> Mapping | None:
    """With the other order for these quaternions."""
    sections = {key: getattr(mapping, key) for key in keys}
    if any(each.rotation not in QUATERNIONS for each in sections.values()):
        return None
    other = dict(zip(QUATERNIONS, reversed(QUATERNIONS), strict=True))
    changes = {key: each.model_copy(update={"rotation": other[each.rotation]}) for key, each in sections.items()}
    return mapping.model_copy(update=changes)
