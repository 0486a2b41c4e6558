"""Converting the drivers' messages to the conventions that the rest of the code uses, and back.

Poses are in the profile's base frame, joints are in the controller's order, and loads are those that act on the robot.

`write_*` serialises a message. `read_*` takes a serialised message and returns its stamp and values. Its argument
`received`, the time of arrival, replaces a stamp that the publisher left at zero. `*_of` converts the values of a
deserialised message, or of a whole table of them from `tables`.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from vt_bridge_ros.core.arrays import Array, Configuration, JointAngles, JointTorques, Load, Pose, Wrench
from vt_bridge_ros.core.config.profile import ANY_FRAME, CARTESIAN, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.robot.gripper import ROBOTIQ_JOINT, robotiq_angle, robotiq_width
from vt_bridge_ros.wire import cdr, samples
from vt_bridge_ros.wire.topics import BOOL, POSE, SIMULATED_SAFETY_MODE, WRENCH

# A stamp in nanoseconds, and the values.
type Sample = tuple[int, Array]

# The safety modes in which a UR takes targets: normal and reduced.
_UR_OPERATIONAL_SAFETY_MODES = (1, 2)
# How a message to the user names the other safety modes.
_UR_STOP_NAMES = {
    3: "a protective stop",
    4: "recovery",
    5: "a safeguard stop",
    6: "an emergency stop",
    7: "an emergency stop",
    12: "a safeguard stop",
    13: "a safeguard stop",
}
# The robot mode of a UR that is powered and has released its brakes.
UR_ROBOT_MODE_RUNNING = 7
_EMPTY: Array = np.empty(0)


def write_pose(stamp: int, frame: str, pose: Pose) -> bytes:
    return samples.write_stamped(stamp, frame, pose)


def read_pose(raw: bytes, received: int, profile: Profile) -> Sample:
    message = samples.read_stamped(POSE, raw)
    return message.stamp or received, pose_of(message, profile)


def pose_of(message: samples.Stamped, profile: Profile) -> Pose:
    """Return the measured tool pose in the base frame."""
    frame = profile.pose_frame
    if not frame:
        return _checked_pose(profile.base_frame, "base_frame", message)
    return poses.compose(frame.pose, _checked_pose(frame.name, "pose_frame.name", message))


def write_target(stamp: int, target: Configuration, profile: Profile) -> bytes:
    """Serialise a target for the controller. Joints go in its order, since CRISP ignores their names."""
    if profile.action_space == CARTESIAN:
        return write_pose(stamp, profile.base_frame, target)
    return write_joints(stamp, profile.joint_names, target)


def read_target(raw: bytes, received: int, profile: Profile) -> Sample:
    message = samples.read_stamped(POSE, raw) if profile.action_space == CARTESIAN else samples.read_joints(raw)
    return message.stamp or received, target_of(message, profile)


def target_of(message: samples.Stamped | samples.Joints, profile: Profile) -> Configuration:
    """Return a target: a pose in the base frame, or joint angles in the controller's order."""
    if isinstance(message, samples.Stamped):
        return _checked_pose(profile.base_frame, "base_frame", message)
    return by_name(message, "position", profile.joint_names)


def write_wrench(stamp: int, frame: str, wrench: Wrench) -> bytes:
    return samples.write_stamped(stamp, frame, wrench)


def read_wrench(raw: bytes, received: int, profile: Profile) -> Sample:
    message = samples.read_stamped(WRENCH, raw)
    return message.stamp or received, wrench_of(message, profile)


def wrench_of(message: samples.Stamped, profile: Profile) -> Wrench:
    """Return the untared wrench on the robot, about the tool. An external sensor's is transformed to the tool frame."""
    _check_frame("wrench", message.frame, profile.wrench.frame, "wrench.frame")
    wrench = _on_robot(message.values, profile)
    mount = profile.wrench.mount
    return poses.transform_wrench(mount.pose, wrench) if mount else wrench


def write_joints(
    stamp: int, names: Sequence[str], position: Array = _EMPTY, velocity: Array = _EMPTY, effort: Array = _EMPTY
) -> bytes:
    return samples.write_joints(stamp, names, position, velocity, effort)


def read_joints(raw: bytes, received: int, profile: Profile) -> Sample | None:
    return _read_joint_state(joints_of, raw, received, profile)


def joints_of(message: samples.Joints, profile: Profile) -> JointAngles | None:
    """Return the arm's angles in the controller's order, or None for a gripper's message on a shared topic."""
    names = profile.joint_names
    shared_topic = profile.topics.gripper == profile.topics.joints
    if names and shared_topic and set(names).isdisjoint(message.name):
        return None
    return by_name(message, "position", names)


def read_torques(raw: bytes, received: int, profile: Profile) -> Sample | None:
    return _read_joint_state(torques_of, raw, received, profile)


def torques_of(message: samples.Joints, profile: Profile) -> JointTorques:
    """Return the external joint torques on the robot, in the controller's order."""
    return _on_robot(by_name(message, "effort", profile.joint_names), profile)


def read_gripper(raw: bytes, received: int, profile: Profile) -> Sample | None:
    return _read_joint_state(gripper_of, raw, received, profile)


def gripper_of(message: samples.Joints, profile: Profile) -> Array | None:
    """Return the measured width in m, as a vector of one number, or None for an arm's message on a shared topic."""
    finger_joints = [name for name in message.name if name not in profile.joint_names]
    if message.name and not finger_joints:
        return None
    if profile.gripper.kind == "robotiq_2f85":
        return robotiq_width(by_name(message, "position", [ROBOTIQ_JOINT]))
    positions = by_name(message, "position", finger_joints) if finger_joints else message.position
    return positions.sum(-1, keepdims=True)


def write_robotiq(stamp: int, width: float) -> bytes:
    """Serialise the JointState that a Robotiq's driver publishes at a width in m."""
    return write_joints(stamp, [ROBOTIQ_JOINT], np.array([robotiq_angle(width)]))


def read_safety_mode(raw: bytes) -> str:
    """Return why a UR in this safety mode takes no targets, or an empty string if it takes them."""
    # ur_dashboard_msgs/SafetyMode has the same bytes as the simulated type, and may not be installed.
    mode = cdr.decode(SIMULATED_SAFETY_MODE, raw).data
    if mode in _UR_OPERATIONAL_SAFETY_MODES:
        return ""
    stop = _UR_STOP_NAMES.get(mode, f"safety mode {mode}")
    return f"the robot is in {stop}; clear the cause, then run `vt-bridge arm reset`"


def read_program_running(raw: bytes) -> str:
    """Return a message for the user if a UR's program has stopped, or an empty string if it runs."""
    return "" if cdr.decode(BOOL, raw).data else "the robot's program is not running; run `vt-bridge arm reset`"


def read_brakes_released(raw: bytes) -> bool:
    """Return whether a UR's RobotMode, which is one signed byte, says that its brakes are released."""
    return bool(cdr.decode("std_msgs/msg/Int8", raw).data == UR_ROBOT_MODE_RUNNING)


def write_width(stamp: int, width: float) -> bytes:
    """Serialise a commanded gripper width in m, as a JointState with one joint."""
    return write_joints(stamp, ["gripper"], np.array([width]))


def read_width(raw: bytes, received: int) -> Sample:
    message = samples.read_joints(raw)
    return message.stamp or received, width_of(message)


def width_of(message: samples.Joints, _: object = None) -> Array:
    """Return a commanded gripper width in m, as a vector of one number.

    The second argument is ignored. It lets this be called like the other converters, which take the profile.
    """
    if not message.position.size:
        raise UserError("a gripper message has no position; check its publisher")
    return message.position.sum(-1, keepdims=True)


def _read_joint_state(
    convert: Callable[[samples.Joints, Profile], Array | None], raw: bytes, received: int, profile: Profile
) -> Sample | None:
    message = samples.read_joints(raw)
    values = convert(message, profile)
    return None if values is None else (message.stamp or received, values)


def _checked_pose(frame: str, key: str, message: samples.Stamped) -> Pose:
    """Return the message's pose, after checking that it is in `frame`, which the profile's `key` names."""
    # CRISP ignores a target's frame, so many publishers leave it out.
    _check_frame("pose", message.frame or frame, frame, key)
    return message.values


def _on_robot(load: Load, profile: Profile) -> Load:
    """Return a load from the driver with the sign of the load that acts on the robot."""
    return -load if profile.wrench.sign == "by_robot" else load


def by_name(message: samples.Joints, field: str, names: Sequence[str]) -> Array:
    """Return a JointState's "position", "velocity" or "effort" for the named joints, in the order of `names`."""
    values: Array = getattr(message, field)
    names_with_values = tuple(message.name[: values.shape[-1]])
    return values.take(_indices(names_with_values, tuple(names), field), axis=-1)


@lru_cache(64)
def _indices(present: tuple[str, ...], names: tuple[str, ...], field: str) -> NDArray[np.intp]:
    """Return the index of each of `names` in `present`, or raise a `UserError` if one is missing."""
    if missing := [name for name in names if name not in present]:
        raise UserError(
            f"a message has no {field} for {missing[0]}, only for {list(present)}; "
            "check the profile's kinematics and topics, and start the driver without a prefix"
        )
    return np.array([present.index(name) for name in names], np.intp)


def _check_frame(what: str, found: str, expected: str, key: str) -> None:
    if expected not in (found, ANY_FRAME):
        raise UserError(f"a {what} is in frame {found!r}, but the profile's {key} is {expected!r}; correct one of them")
