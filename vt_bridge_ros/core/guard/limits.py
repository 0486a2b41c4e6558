"""The guard's bounds: those that shape a target, and those whose breach is a trip."""

import math

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import Limits
from vt_bridge_ros.core.geometry import poses, rotations
from vt_bridge_ros.core.geometry.poses import Plain, length, shorten
from vt_bridge_ros.core.robot.spaces import JointSpace, Space

# A compliant tool may be pushed a little beyond the box that its targets stay in.
WORKSPACE_SLACK = 0.02
JOINT_MARGIN = 0.05
# The pull that a guided arm puts up before its target follows, in N and Nm, and in Nm for a joint. A steady
# error of the robot's own below that does not make it drift.
GUIDING_FORCE = 3.0
GUIDING_TORQUE = 0.5
GUIDING_JOINT_TORQUE = 1.0
# An impact on a hard stop adds to the force that is there. Above the first of these shares of the force limit,
# the speed into a contact is such that the sum stays under the second.
LOADED = 0.1
OVERSHOOT = 1.1
_AXIS = (0.0, 0.0, 1.0)
_SCALED = ("force", "side_force", "torque", "speed", "retreat_speed", "angular_speed", "joint_speed")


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
    if type(space) is JointSpace:
        return _next_angles(space, previous, wanted, measured, force, duration, limits)
    tool, last, goal, stiffness = measured.tolist(), previous.tolist(), wanted.tolist(), space.stiffness.tolist()
    x, y, z = _inside(poses.toward(tool[:3], goal[:3], limits.lead_force / stiffness[0]), limits)
    x, y, z = move = x - last[0], y - last[1], z - last[2]
    share = _speed_share(move, tool, force.tolist(), duration, limits)

    turn = rotations.toward(tool[3:], goal[3:], limits.lead_torque / stiffness[3])
    a, b, c, d = turn = rotations.toward(last[3:], turn, limits.angular_speed * duration)
    # A controller may filter the quaternion's components, so its sign stays.
    size = math.copysign(math.hypot(a, b, c, d), math.sumprod(turn, last[3:]))
    return np.array(
        [last[0] + share * x, last[1] + share * y, last[2] + share * z, a / size, b / size, c / size, d / size]
    )


def _next_angles(
    space: JointSpace, previous: Array, wanted: Array, measured: Array, force: Array, duration: float, limits: Limits
) -> Array:
    """The same bounds on the tool. All joints slow down together, so that the tool keeps to its path."""
    pull = space.pull(wanted, measured)
    lead = min(_share(length(pull[:3]), limits.lead_force), _share(length(pull[3:]), limits.lead_torque))
    goal = np.maximum(measured + lead * (wanted - measured), space.lowest + JOINT_MARGIN)
    move: Array = np.minimum(goal, space.highest - JOINT_MARGIN) - previous

    near = space.kinematics.linearised(previous)
    position, twist = near.pose[:3] + near.jacobian[:3] @ (previous - near.angles), near.jacobian @ move
    turn = max(length(twist[3:]), *map(abs, move.tolist()))
    share = min(
        _speed_share(twist[:3].tolist(), near.pose.tolist(), force.tolist(), duration, limits),
        _share(turn, limits.angular_speed * duration),
    )
    if _beyond(position + share * twist[:3], limits) > _beyond(position, limits):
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


def cautious_speed(heading: Plain, force: Plain, limits: Limits) -> float:
    """The speed in m/s at which a hard stop would keep the force near its limit. Infinite unless it is into a load."""
    if (load := math.hypot(*force)) <= LOADED * limits.force or math.sumprod(heading, force) >= 0:
        return math.inf
    return max(OVERSHOOT * limits.force - load, 0) / limits.impact


def overload(wrench: Array, pose: Array, limits: Limits) -> str:
    """Say which part of a tared wrench in base axes is past its limit, if any."""
    x, y, z, *torque = wrench.tolist()
    if (force := math.hypot(x, y, z)) > limits.force:
        return _above("force", force, "force", limits, "N")
    if force > limits.side_force:
        along = math.sumprod((x, y, z), rotations.turned(pose.tolist()[3:], _AXIS))
        if (sideways := math.sqrt(max(force * force - along * along, 0))) > limits.side_force:
            return _above("sideways force", sideways, "side_force", limits, "N")
    if (size := math.hypot(*torque)) > limits.torque:
        return _above("torque", size, "torque", limits, "Nm")
    return ""


def overspeed(velocity: Array, limits: Limits) -> str:
    """Say which of the tool's linear and angular velocity is past its limit, if any."""
    if (speed := length(velocity[:3])) > limits.trip_speed:
        return _above("tool speed", speed, "trip_speed", limits, "m/s")
    if (speed := length(velocity[3:])) > limits.trip_angular_speed:
        return _above("tool angular speed", speed, "trip_angular_speed", limits, "rad/s")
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
    if type(space) is not JointSpace:
        goal, tool = wanted.tolist(), measured.tolist()
        if math.dist(goal[:3], tool[:3]) <= limits.jump and rotations.are_within(
            goal[3:], tool[3:], limits.angular_jump
        ):
            return ""
    twist, turn = space.difference(wanted, measured), 0.0
    if isinstance(space, JointSpace):
        twist, turn = space.kinematics.linearised(measured).jacobian @ twist, max(map(abs, twist.tolist()))
    distance, angle = length(twist[:3]), max(length(twist[3:]), turn)
    if distance > limits.jump or angle > limits.angular_jump:
        return (
            f"a command is {distance:.2f} m and {angle:.2f} rad from the tool; "
            f"commands must start at the arm's own place, and poses be in frame {frame!r}"
        )
    return ""


def _above(what: str, value: float, key: str, limits: Limits, unit: str) -> str:
    return f"{what} of {value:.3g} {unit} is above limits.{key} ({getattr(limits, key):g} {unit})"


def _share(size: float, limit: float) -> float:
    return 1.0 if size <= limit else limit / size


def _speed_share(move: Plain, pose: Plain, force: Plain, duration: float, limits: Limits) -> float:
    """Motion backward along the tool's axis has a speed of its own."""
    size, share = math.hypot(*move), 1.0
    if size > limits.speed * duration:
        backward = min(math.sumprod(move, rotations.turned(pose[3:], _AXIS)), 0)
        onward, fastest = math.sqrt(max(size**2 - backward**2, 0)), max(limits.speed, limits.retreat_speed)
        share = min(_share(onward, limits.speed * duration), _share(size, fastest * duration))
    cautious = cautious_speed(move, force, limits)
    return share if cautious == math.inf else min(share, _share(size, cautious * duration))


def _inside(position: Plain, limits: Limits) -> Plain:
    """The nearest point of the workspace."""
    (x, y, z), low, high = position, limits.workspace_min, limits.workspace_max
    if low[0] <= x <= high[0] and low[1] <= y <= high[1] and low[2] <= z <= high[2]:
        return position
    return list(map(min, map(max, position, low), high))


def _beyond(position: Array, limits: Limits) -> float:
    point = position.tolist()
    return math.dist(point, _inside(point, limits))
