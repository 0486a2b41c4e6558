"""Converting a run's columns to SI units, quaternions as x y z w, and a wrench that acts on the robot."""

from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array, Pose, Wrench
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import rotations
from vt_bridge_ros.core.geometry.rotation_forms import FORMS
from vt_bridge_ros.importing.mapping import Column, Mapping, PoseSection, WrenchSection
from vt_bridge_ros.importing.runs import Run

# The factor from each of the mapping's units to the SI unit.
TO_SI = {
    # Time
    "s": 1.0,
    "ms": 1e-3,
    "us": 1e-6,
    "ns": 1e-9,
    # Length
    "m": 1.0,
    "cm": 1e-2,
    "mm": 1e-3,
    # Angle
    "rad": 1.0,
    "deg": np.pi / 180,
    # Force
    "n": 1.0,
    "kn": 1e3,
    "lbf": 4.4482216,
    # Torque
    "nm": 1.0,
    "nmm": 1e-3,
    "ncm": 1e-2,
    "lbf_in": 0.11298483,
}
QUATERNION_ORDERS = ("xyzw", "wxyz")
MIN_SAMPLES = 8
# A ROS stamp holds its seconds in 32 bits with a sign.
MAX_TIME_S = 2**31


class ConvertedRun(NamedTuple):
    """A run's N samples in SI units. NaN and rows of zeros stay, for `inspect` to find."""

    # (N,), in s.
    times: Array
    pose: Pose
    desired: Pose | None
    # On the robot, in the axes that the mapping names.
    wrench: Wrench
    # (N, 1): the width in m.
    gripper: Array | None


def convert(run: Run, mapping: Mapping) -> ConvertedRun:
    """Convert a run as its mapping says. Raise an error if it is too short, or does not fit the mapping."""
    count = len(next(iter(run.values.values())))
    if count < MIN_SAMPLES:
        raise UserError(f"it has only {count} samples; give a whole recording")
    if empty := [str(column) for column, values in run.values.items() if not np.isfinite(values).any()]:
        raise UserError(f"it has no number in {', '.join(empty)}; correct the mapping")
    times = _times(run, mapping, count)
    wrench = _wrench(run, mapping.wrench)
    pose = _pose(run, mapping.pose, "pose")
    desired = _pose(run, mapping.desired, "desired") if mapping.desired else None
    gripper = None
    if mapping.gripper:
        gripper = TO_SI[mapping.gripper.unit] * _stack(run, mapping.gripper.width, 1, "gripper.width")
    return ConvertedRun(times, pose, desired, wrench, gripper)


def source_orientations(run: Run, section: PoseSection, key: str) -> Array:
    """Return the orientations in the source's own form: quaternions (N, 4), or angles (N, 3) converted to radians.

    `key` is the section's name in the mapping, for errors.
    """
    description = f"{key}.orientation, as {section.rotation},"
    if section.rotation in QUATERNION_ORDERS:
        return _stack(run, section.orientation, 4, description)
    return TO_SI[section.angle_unit] * _stack(run, section.orientation, 3, description)


def _times(run: Run, mapping: Mapping, count: int) -> Array:
    if mapping.time:
        return TO_SI[mapping.time.unit] * _stack(run, mapping.time.column, 1, "time.column")[:, 0]
    if mapping.rate:
        return np.arange(count) / mapping.rate
    if run.times is None:
        raise UserError("it has no times; give `time` or `rate` in the mapping")
    return run.times


def _wrench(run: Run, section: WrenchSection) -> Wrench:
    force = TO_SI[section.unit] * _stack(run, section.force, 3, "wrench.force")
    if section.torque:
        torque = TO_SI[section.torque_unit] * _stack(run, section.torque, 3, "wrench.torque")
    else:
        torque = np.zeros_like(force)
    sign = 1 if section.sign == "on_robot" else -1
    return np.hstack([force, torque]) * sign


def _pose(run: Run, section: PoseSection, key: str) -> Pose:
    positions = TO_SI[section.unit] * _stack(run, section.position, 3, f"{key}.position")
    orientations = source_orientations(run, section, key)
    with np.errstate(invalid="ignore", over="ignore"):
        match section.rotation:
            case "xyzw":
                quaternions = orientations
            case "wxyz":
                quaternions = np.roll(orientations, -1, axis=1)
            case "rotation_vector":
                quaternions = rotations.from_vector(orientations)
            case "roll_pitch_yaw":
                quaternions = FORMS["euler"].read(orientations)
            case "yaw_pitch_roll":
                quaternions = FORMS["euler"].read(orientations[:, ::-1])
    # A row of zeros is a placeholder. It must stay one, although angles of zero convert to a valid quaternion.
    has_values = positions.any(1) | orientations.any(1)
    return np.hstack([positions, quaternions * has_values[:, None]])


def _stack(run: Run, columns: tuple[Column, ...], width: int, key: str) -> Array:
    """Put columns side by side, and check that they make `width` numbers for each sample."""
    values = np.hstack([run.values[column] for column in columns])
    if values.shape[1] != width:
        raise UserError(f"the mapping's {key} needs {width} numbers, and names {values.shape[1]}; correct it")
    return values
