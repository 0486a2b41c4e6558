"""A run's columns into our one convention."""

from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import rotations
from vt_bridge_ros.core.geometry.rotation_forms import FORMS
from vt_bridge_ros.importing.mapping import Column, Mapping, Pose
from vt_bridge_ros.importing.runs import Run

SI = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "m": 1.0, "cm": 1e-2, "mm": 1e-3, "rad": 1.0, "deg": np.pi / 180}
SI |= {"n": 1.0, "kn": 1e3, "lbf": 4.4482216, "nm": 1.0, "nmm": 1e-3, "ncm": 1e-2, "lbf_in": 0.11298483}
QUATERNIONS = ("xyzw", "wxyz")
LEAST_SAMPLES = 8


class Converted(NamedTuple):
    """A row for each sample, and times in seconds. NaN and rows of zeros stay, for `inspect` to find."""

    times: Array
    pose: Array
    desired: Array | None
    wrench: Array
    gripper: Array | None


def convert(run: Run, mapping: Mapping) -> Converted:
    if (count := len(next(iter(run.values.values())))) < LEAST_SAMPLES:
        raise UserError(f"it has only {count} samples; give a whole recording")
    if empty := [str(column) for column, values in run.values.items() if not np.isfinite(values).any()]:
        raise UserError(f"it has no number in {', '.join(empty)}; correct the mapping")
    if mapping.time:
        times = SI[mapping.time.unit] * _take(run, mapping.time.column, 1, "time.column")[:, 0]
    elif mapping.rate:
        times = np.arange(count) / mapping.rate
    elif run.times is None:
        raise UserError("it has no times; give `time` or `rate` in the mapping")
    else:
        times = run.times
    said, gripper = mapping.wrench, mapping.gripper
    force = SI[said.unit] * _take(run, said.force, 3, "wrench.force")
    torque = SI[said.torque_unit] * _take(run, said.torque, 3, "wrench.torque") if said.torque else np.zeros((count, 3))
    return Converted(
        times,
        _pose(run, mapping.pose, "pose"),
        _pose(run, mapping.desired, "desired") if mapping.desired else None,
        np.hstack([force, torque]) * (1 if said.sign == "on_robot" else -1),
        SI[gripper.unit] * _take(run, gripper.width, 1, "gripper.width") if gripper else None,
    )


def orientation(run: Run, pose: Pose, key: str) -> Array:
    """As the source has it, but in radians."""
    if pose.rotation in QUATERNIONS:
        return _take(run, pose.orientation, 4, f"{key}.orientation, as {pose.rotation},")
    return SI[pose.angle_unit] * _take(run, pose.orientation, 3, f"{key}.orientation, as {pose.rotation},")


def _pose(run: Run, pose: Pose, key: str) -> Array:
    position, turn = SI[pose.unit] * _take(run, pose.position, 3, f"{key}.position"), orientation(run, pose, key)
    written = (position.any(1) | turn.any(1))[:, None]
    with np.errstate(invalid="ignore", over="ignore"):
        if pose.rotation in QUATERNIONS:
            turn = np.roll(turn, -(pose.rotation == "wxyz"), axis=1)
        elif pose.rotation == "rotation_vector":
            turn = rotations.from_vector(turn)
        else:
            turn = FORMS["euler"].read(turn[:, ::-1] if pose.rotation == "yaw_pitch_roll" else turn)
    return np.hstack([position, turn * written])


def _take(run: Run, columns: tuple[Column, ...], count: int, key: str) -> Array:
    values = np.hstack([run.values[column] for column in columns])
    if values.shape[1] != count:
        raise UserError(f"the mapping's {key} needs {count} numbers, and names {values.shape[1]}; correct it")
    return values
