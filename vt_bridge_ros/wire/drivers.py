"""The edge: drivers' messages, turned into our one convention and back.

Readers take `received`, which stands in for the stamp of a publisher that leaves it at zero.
The functions named `..._of` take one message, or a table of them.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import ANY_FRAME, CARTESIAN, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.robot.gripper import ROBOTIQ_JOINT, robotiq_angle, robotiq_width
from vt_bridge_ros.wire import cdr, samples
from vt_bridge_ros.wire.topics import BOOL, POSE, SIMULATED_SAFETY_MODE, WRENCH

type Sample = tuple[int, Array]

# A UR takes targets in modes 1 (normal) and 2 (reduced) only.
_UR_STOPS = {3: "a protective stop", 4: "recovery", 6: "an emergency stop", 7: "an emergency stop"}
_UR_STOPS |= dict.fromkeys((5, 12, 13), "a safeguard stop")
UR_RUNNING = 7
_NOTHING = np.empty(0)


def write_pose(stamp: int, frame: str, pose: Array) -> bytes:
    return samples.write_stamped(stamp, frame, pose)


def read_pose(raw: bytes, received: int, profile: Profile) -> Sample:
    message = samples.read_stamped(POSE, raw)
    return message.stamp or received, pose_of(message, profile)


def pose_of(message: samples.Stamped, profile: Profile) -> Array:
    """A measured pose, in the base frame."""
    if not (frame := profile.pose_frame):
        return _pose_in(profile.base_frame, "base_frame", message)
    return poses.compose(frame.pose, _pose_in(frame.name, "pose_frame.name", message))


def write_target(stamp: int, target: Array, profile: Profile) -> bytes:
    """CRISP takes joints by position and ignores their names."""
    if profile.action_space == CARTESIAN:
        return write_pose(stamp, profile.base_frame, target)
    return write_joints(stamp, profile.joint_names, target)


def read_target(raw: bytes, received: int, profile: Profile) -> Sample:
    message = samples.read_stamped(POSE, raw) if profile.action_space == CARTESIAN else samples.read_joints(raw)
    return message.stamp or received, target_of(message, profile)


def target_of(message: samples.Stamped | samples.Joints, profile: Profile) -> Array:
    if isinstance(message, samples.Stamped):
        return _pose_in(profile.base_frame, "base_frame", message)
    return by_name(message, "position", profile.joint_names)


def write_wrench(stamp: int, frame: str, wrench: Array) -> bytes:
    return samples.write_stamped(stamp, frame, wrench)


def read_wrench(raw: bytes, received: int, profile: Profile) -> Sample:
    message = samples.read_stamped(WRENCH, raw)
    return message.stamp or received, wrench_of(message, profile)


def wrench_of(message: samples.Stamped, profile: Profile) -> Array:
    """The force on the robot, about the tool. An external sensor's is turned into the tool's axes."""
    _check_frame("wrench", message.frame, profile.wrench.frame, "wrench.frame")
    wrench, mount = _on_robot(message.values, profile), profile.wrench.mount
    return poses.move_wrench(mount.pose, wrench) if mount else wrench


def write_joints(
    stamp: int, names: Sequence[str], position: Array = _NOTHING, velocity: Array = _NOTHING, effort: Array = _NOTHING
) -> bytes:
    return samples.write_joints(stamp, names, position, velocity, effort)


def read_joints(raw: bytes, received: int, profile: Profile) -> Sample | None:
    return _read_joint_state(joints_of, raw, received, profile)


def joints_of(message: samples.Joints, profile: Profile) -> Array | None:
    """Angles in the controller's order, whatever the message's. None if it is the gripper's own, on a shared topic."""
    names = profile.joint_names
    if names and profile.topics.gripper == profile.topics.joints and set(names).isdisjoint(message.name):
        return None
    return by_name(message, "position", names)


def read_torques(raw: bytes, received: int, profile: Profile) -> Sample | None:
    return _read_joint_state(torques_of, raw, received, profile)


def torques_of(message: samples.Joints, profile: Profile) -> Array:
    """External torques on the robot."""
    return _on_robot(by_name(message, "effort", profile.joint_names), profile)


def read_gripper(raw: bytes, received: int, profile: Profile) -> Sample | None:
    return _read_joint_state(gripper_of, raw, received, profile)


def gripper_of(message: samples.Joints, profile: Profile) -> Array | None:
    """The measured width. None if the message is the arm's own, on a shared topic."""
    own = [name for name in message.name if name not in profile.joint_names]
    if message.name and not own:
        return None
    if profile.gripper.kind == "robotiq_2f85":
        return robotiq_width(by_name(message, "position", [ROBOTIQ_JOINT]))
    return (by_name(message, "position", own) if own else message.position).sum(-1, keepdims=True)


def write_robotiq(stamp: int, width: float) -> bytes:
    return write_joints(stamp, [ROBOTIQ_JOINT], np.array([robotiq_angle(width)]))


def read_safety_mode(raw: bytes) -> str:
    """Like the next, say why a UR takes no targets, if it takes none."""
    mode = cdr.decode(SIMULATED_SAFETY_MODE, raw).data
    stop = _UR_STOPS.get(mode, f"safety mode {mode}")
    return "" if mode in (1, 2) else f"the robot is in {stop}; clear the cause, then run `vt-bridge arm reset`"


def read_program_running(raw: bytes) -> str:
    return "" if cdr.decode(BOOL, raw).data else "the robot's program is not running; run `vt-bridge arm reset`"


def read_brakes_released(raw: bytes) -> bool:
    """From a UR's robot mode, which is one signed byte."""
    return bool(cdr.decode("std_msgs/msg/Int8", raw).data == UR_RUNNING)


def write_width(stamp: int, width: float) -> bytes:
    return write_joints(stamp, ["gripper"], np.array([width]))


def read_width(raw: bytes, received: int) -> Sample:
    message = samples.read_joints(raw)
    return message.stamp or received, width_of(message)


def width_of(message: samples.Joints, _: object = None) -> Array:
    """A commanded width."""
    if not message.position.size:
        raise UserError("a gripper message has no position; check its publisher")
    return message.position.sum(-1, keepdims=True)


def _read_joint_state(
    convert: Callable[[samples.Joints, Profile], Array | None], raw: bytes, received: int, profile: Profile
) -> Sample | None:
    message = samples.read_joints(raw)
    values = convert(message, profile)
    return None if values is None else (message.stamp or received, values)


def _pose_in(frame: str, key: str, message: samples.Stamped) -> Array:
    # CRISP ignores a target's frame, so many publishers leave it out.
    _check_frame("pose", message.frame or frame, frame, key)
    return message.values


def _on_robot(load: Array, profile: Profile) -> Array:
    return -load if profile.wrench.sign == "by_robot" else load


def by_name(message: samples.Joints, field: str, names: Sequence[str]) -> Array:
    values: Array = getattr(message, field)
    return values.take(_places(tuple(message.name[: values.shape[-1]]), tuple(names), field), axis=-1)


@lru_cache(64)
def _places(present: tuple[str, ...], names: tuple[str, ...], field: str) -> NDArray[np.intp]:
    if missing := [name for name in names if name not in present]:
        raise UserError(
            f"a message has no {field} for {missing[0]}, only for {list(present)}; "
            "check the profile's kinematics and topics, and start the driver without a prefix"
        )
    return np.array([present.index(name) for name in names], np.intp)


def _check_frame(what: str, found: str, expected: str, key: str) -> None:
    if expected not in (found, ANY_FRAME):
        raise UserError(f"a {what} is in frame {found!r}, but the profile's {key} is {expected!r}; correct one of them")
