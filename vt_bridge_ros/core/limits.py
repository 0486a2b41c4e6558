"""The guard's bounds: those that shape a target, and those whose breach is a trip."""

import numpy as np

from vt_bridge_ros.core import poses
from vt_bridge_ros.core.poses import across, length, shorten
from vt_bridge_ros.core.profile import Limits
from vt_bridge_ros.core.spaces import JointSpace, Space
from vt_bridge_ros.core.units import Array

# A compliant tool may be pushed a little beyond the box that its targets stay in.
WORKSPACE_SLACK = 0.02
JOINT_MARGIN = 0.05
# The pull that a guided arm puts up before its target follows, in N and Nm, and in Nm for a joint. A steady
# error of the robot's own below that does not make it drift.
GUIDING_FORCE, GUIDING_TORQUE, GUIDING_JOINT_TORQUE = 3.0, 0.5, 1.0
# An impact on a hard stop adds to the force that is there. Above the first of these shares of the force limit,
# the speed into a contact is such that the sum stays under the second.
LOADED, OVERSHOOT = 0.1, 1.1
_SCALED = ("force", "side_force", "torque", "speed", "angular_speed")


def reduced(limits: Limits) -> Limits:
    """The lead ends below the trip, so that a trial that asks for more force goes on without it."""
    scaled = {key: limits.reduced * getattr(limits, key) for key in _SCALED}
    lead = {
        "lead_force": min(0.9 * scaled["force"], limits.lead_force),
        "lead_torque": min(0.9 * scaled["torque"], limits.lead_torque),
    }
    return limits.model_copy(update=scaled | lead)


def next_target(
    space: Space, previous: Array, wanted: Array, measured: Array, force: Array, duration: float, limits: Limits
) -> Array:
    """Move the target toward `wanted`, within the lead, the workspace and the speed limits.

    Speed is applied last, so that no other bound can make the target leap.
    """
    if isinstance(space, JointSpace):
        return _next_angles(space, previous, wanted, measured, force, duration, limits)
    lead = poses.difference(wanted, measured)
    lead[:3] = shorten(lead[:3], limits.lead_force / space.stiffness[0])
    lead[3:] = shorten(lead[3:], limits.lead_torque / space.stiffness[3])
    goal = poses.displace(measured, lead)
    goal[:3] = np.minimum(np.maximum(goal[:3], limits.workspace_min), limits.workspace_max)

    move = poses.difference(goal, previous)
    move[:3] *= _speed_share(move[:3], poses.tool_axis(measured), force, duration, limits)
    move[3:] = shorten(move[3:], limits.angular_speed * duration)
    return poses.normalised(poses.displace(previous, move))


def _next_angles(
    space: JointSpace, previous: Array, wanted: Array, measured: Array, force: Array, duration: float, limits: Limits
) -> Array:
    """The same bounds on the tool. All joints slow down together, so that the tool keeps to its path."""
    pull = space.pull(wanted, measured)
    lead = min(_share(length(pull[:3]), limits.lead_force), _share(length(pull[3:]), limits.lead_torque))
    low, high = np.array(space.kinematics.arm.ranges).T
    move = np.clip(measured + lead * (wanted - measured), low + JOINT_MARGIN, high - JOINT_MARGIN) - previous

    pose, twist = space.pose(previous), space.jacobian(previous) @ move
    turn = max(length(twist[3:]), np.abs(move).max())
    share = min(
        _speed_share(twist[:3], poses.tool_axis(pose), force, duration, limits),
        _share(turn, limits.angular_speed * duration),
    )
    if _beyond(pose[:3] + share * twist[:3], limits) > _beyond(pose[:3], limits):
        return previous
    return previous + share * move


def guided_target(space: Space, previous: Array, measured: Array, load: Array) -> Array:
    """Trail the tool on a short leash, so that it stays wherever the hand leaves it.

    The `load` that was there at the start may be a weight, so the leash is strong enough to carry it.
    """
    lead = space.difference(previous, measured) * space.stiffness
    if isinstance(space, JointSpace):
        most = GUIDING_JOINT_TORQUE + np.abs(space.jacobian(measured).T @ load)
        lead = np.clip(lead, -most, most)
    else:
        lead[:3] = shorten(lead[:3], GUIDING_FORCE + length(load[:3]))
        lead[3:] = shorten(lead[3:], GUIDING_TORQUE + length(load[3:]))
    return space.normalised(space.displace(measured, lead / space.stiffness))


def overload(wrench: Array, pose: Array, velocity: Array, limits: Limits) -> str:
    """Say which measured quantity is past its limit, if any."""
    for what, value, key, unit in (
        ("force", length(wrench[:3]), "force", "N"),
        ("sideways force", length(across(wrench[:3], poses.tool_axis(pose))), "side_force", "N"),
        ("torque", length(wrench[3:]), "torque", "Nm"),
        ("tool speed", length(velocity[:3]), "trip_speed", "m/s"),
        ("tool angular speed", length(velocity[3:]), "trip_angular_speed", "rad/s"),
    ):
        if value > getattr(limits, key):
            return f"{what} of {value:.3g} {unit} is above limits.{key} ({getattr(limits, key):g} {unit})"
    return ""


def outside_workspace(pose: Array, limits: Limits) -> str:
    for axis, value, low, high in zip("xyz", pose.tolist(), limits.workspace_min, limits.workspace_max, strict=False):
        if not low - WORKSPACE_SLACK <= value <= high + WORKSPACE_SLACK:
            return (
                f"the tool is at {axis} = {value:.3f} m, outside the workspace ({low:g} to {high:g} m); "
                "bring it in with `vt-bridge arm guide`"
            )
    return ""


def implausible(space: Space, wanted: Array, measured: Array, limits: Limits, frame: str) -> str:
    """Say why a command cannot be meant, if it cannot."""
    if not space.are_valid(wanted):
        return f"a command holds NaN, a quaternion that is not of unit length, or not {len(space.columns)} numbers"
    offset = space.difference(wanted, measured)
    twist = space.jacobian(measured) @ offset
    distance = length(twist[:3])
    angle = max(length(twist[3:]), np.abs(offset).max() if isinstance(space, JointSpace) else 0)
    if distance > limits.jump or angle > limits.angular_jump:
        return (
            f"a command is {distance:.2f} m and {angle:.2f} rad from the tool; "
            f"commands must start at the arm's own place, and poses be in frame {frame!r}"
        )
    return ""


def _share(size: float, limit: float) -> float:
    return 1.0 if size <= limit else limit / size


def _speed_share(move: Array, axis: Array, force: Array, duration: float, limits: Limits) -> float:
    onward = length(across(move, axis) if move @ axis < 0 else move)
    fastest = max(limits.speed, limits.retreat_speed)
    share = min(_share(onward, limits.speed * duration), _share(length(move), fastest * duration))
    if (load := length(force)) <= LOADED * limits.force or move @ force >= 0:
        return share
    cautious = max(OVERSHOOT * limits.force - load, 0) / limits.impact
    return min(share, _share(length(move), cautious * duration))


def _beyond(position: Array, limits: Limits) -> float:
    return length(position - np.clip(position, limits.workspace_min, limits.workspace_max))
