"""The guard's bounds: those that shape a target, and those whose breach is a trip."""

import numpy as np

from vt_bridge_ros.core import poses
from vt_bridge_ros.core.poses import across, length, shorten
from vt_bridge_ros.core.profile import Limits, Profile
from vt_bridge_ros.core.units import Array

# A compliant tool may be pushed a little beyond the box that its targets stay in.
WORKSPACE_SLACK = 0.02


def next_target(previous: Array, wanted: Array, measured: Array, duration: float, profile: Profile) -> Array:
    """Move the target toward `wanted`, within the lead, the workspace and the speed limits.

    Speed is applied last, so that no other bound can make the target leap.
    """
    limits, controller = profile.limits, profile.controller
    lead = poses.difference(wanted, measured)
    lead[:3] = shorten(lead[:3], limits.lead_force / controller.stiffness)
    lead[3:] = shorten(lead[3:], limits.lead_torque / controller.rotational_stiffness)
    goal = poses.displace(measured, lead)
    goal[:3] = np.minimum(np.maximum(goal[:3], limits.workspace_min), limits.workspace_max)

    move = poses.difference(goal, previous)
    axis = poses.tool_axis(measured)
    onward = length(across(move[:3], axis) if move[:3] @ axis < 0 else move[:3])
    if onward > limits.speed * duration:
        move[:3] *= limits.speed * duration / onward
    move[:3] = shorten(move[:3], max(limits.speed, limits.retreat_speed) * duration)
    move[3:] = shorten(move[3:], limits.angular_speed * duration)
    return poses.normalised(poses.displace(previous, move))


def overload(wrench: Array, measured: Array, velocity: Array, limits: Limits) -> str | None:
    """Say which measured quantity is past its limit, if any."""
    for what, value, key, unit in (
        ("force", length(wrench[:3]), "force", "N"),
        ("sideways force", length(across(wrench[:3], poses.tool_axis(measured))), "side_force", "N"),
        ("torque", length(wrench[3:]), "torque", "Nm"),
        ("tool speed", length(velocity[:3]), "trip_speed", "m/s"),
        ("tool angular speed", length(velocity[3:]), "trip_angular_speed", "rad/s"),
    ):
        if value > getattr(limits, key):
            return f"{what} of {value:.3g} {unit} is above limits.{key} ({getattr(limits, key):g} {unit})"
    return None


def outside_workspace(measured: Array, limits: Limits) -> str | None:
    for axis, value, low, high in zip(
        "xyz", measured.tolist(), limits.workspace_min, limits.workspace_max, strict=False
    ):
        if not low - WORKSPACE_SLACK <= value <= high + WORKSPACE_SLACK:
            return f"the tool is at {axis} = {value:.3f} m, outside the workspace ({low:g} to {high:g} m)"
    return None


def implausible(wanted: Array, measured: Array, profile: Profile) -> str | None:
    """Say why a commanded pose cannot be meant, if it cannot."""
    if not poses.are_valid(wanted):
        return "a command holds NaN or a quaternion that is not of unit length"
    offset = poses.difference(wanted, measured)
    distance, angle = length(offset[:3]), length(offset[3:])
    if distance > profile.limits.jump or angle > profile.limits.angular_jump:
        return (
            f"a command is {distance:.2f} m and {angle:.2f} rad from the tool; "
            f"commands must start at the tool and be in frame {profile.base_frame!r}"
        )
    return None
