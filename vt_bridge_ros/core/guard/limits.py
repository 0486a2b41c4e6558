"""The limits whose breach trips the guard. Those that only bound a target are applied in `shaping`."""

import math

from vt_bridge_ros.core.arrays import Configuration, Pose, Twist, Wrench
from vt_bridge_ros.core.config.profile import Limits
from vt_bridge_ros.core.geometry import rotations
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.robot.spaces import JointSpace, Space

# A compliant tool may be pushed this far beyond the box that its targets stay in.
WORKSPACE_TOLERANCE_M = 0.02
# In a reduced episode, the pull is limited to this fraction of the force and the torque that trip.
REDUCED_LEAD_FRACTION = 0.9
# The direction in which the tool points, in its own frame.
TOOL_AXIS = (0.0, 0.0, 1.0)
_REDUCED_KEYS = ("force", "side_force", "torque", "speed", "retreat_speed", "angular_speed", "joint_speed")


def reduced(limits: Limits) -> Limits:
    """Return the limits of a `--reduced` episode, with forces and speeds scaled by `limits.reduced`.

    The pull is capped below the force that trips, so a trial that asks for more force goes on without getting it.
    """
    scaled = {key: limits.reduced * getattr(limits, key) for key in _REDUCED_KEYS}
    lead = {
        "lead_force": min(REDUCED_LEAD_FRACTION * scaled["force"], limits.lead_force),
        "lead_torque": min(REDUCED_LEAD_FRACTION * scaled["torque"], limits.lead_torque),
    }
    return limits.model_copy(update=scaled | lead)


def overload(wrench: Wrench, pose: Pose, limits: Limits) -> str:
    """Return a reason to trip if force, sideways force or torque is too high. `wrench` is tared, in base axes."""
    x, y, z, *torques = wrench.tolist()
    force = math.hypot(x, y, z)
    if force > limits.force:
        return _above_limit("force", force, "force", limits, "N")
    if force > limits.side_force:
        axial = math.sumprod((x, y, z), rotations.rotate_components(pose.tolist()[3:], TOOL_AXIS))
        sideways = math.sqrt(max(force * force - axial * axial, 0))
        if sideways > limits.side_force:
            return _above_limit("sideways force", sideways, "side_force", limits, "N")
    torque = math.hypot(*torques)
    if torque > limits.torque:
        return _above_limit("torque", torque, "torque", limits, "Nm")
    return ""


def overspeed(twist: Twist, limits: Limits) -> str:
    """Return a reason to trip if the tool's linear or angular speed is too high."""
    speed = length(twist[:3])
    if speed > limits.trip_speed:
        return _above_limit("tool speed", speed, "trip_speed", limits, "m/s")
    angular_speed = length(twist[3:])
    if angular_speed > limits.trip_angular_speed:
        return _above_limit("tool angular speed", angular_speed, "trip_angular_speed", limits, "rad/s")
    return ""


def outside_workspace(pose: Pose, limits: Limits) -> str:
    """Return a reason to trip if the tool is outside the workspace by more than the tolerance."""
    for axis, value, low, high in zip("xyz", pose.tolist(), limits.workspace_min, limits.workspace_max, strict=False):
        if not low - WORKSPACE_TOLERANCE_M <= value <= high + WORKSPACE_TOLERANCE_M:
            return (
                f"the tool is at {axis} = {value:.3f} m, outside the workspace ({low:g} to {high:g} m); "
                "bring it in with `vt-bridge arm guide`"
            )
    return ""


def command_problem(space: Space, commanded: Configuration, measured: Configuration, limits: Limits, frame: str) -> str:
    """Return a reason to trip if a command is invalid or too far from the arm. `frame` names the base frame."""
    if not space.are_valid(commanded):
        return f"a command holds NaN, a quaternion that is not of unit length, or not {len(space.columns)} numbers"
    if type(space) is not JointSpace:
        # A shortcut for the usual case, which is a good command.
        goal = commanded.tolist()
        tool = measured.tolist()
        is_near = math.dist(goal[:3], tool[:3]) <= limits.jump
        if is_near and rotations.are_within(goal[3:], tool[3:], limits.angular_jump):
            return ""

    offset = space.difference(commanded, measured)
    if isinstance(space, JointSpace):
        tool_offset = space.kinematics.linearised(measured).jacobian @ offset
        largest_joint_move = max(map(abs, offset.tolist()))
    else:
        tool_offset = offset
        largest_joint_move = 0.0
    distance = length(tool_offset[:3])
    angle = max(length(tool_offset[3:]), largest_joint_move)
    if distance > limits.jump or angle > limits.angular_jump:
        return (
            f"a command is {distance:.2f} m and {angle:.2f} rad from the tool; "
            f"commands must start at the arm's own place, and poses be in frame {frame!r}"
        )
    return ""


def _above_limit(quantity: str, value: float, key: str, limits: Limits, unit: str) -> str:
    return f"{quantity} of {value:.3g} {unit} is above limits.{key} ({getattr(limits, key):g} {unit})"
