"""Target shaping: the bounds on the target's distance from the tool (its lead), on its position and on its speed.

docs/safety.md gives the equations. Forces are measured, act on the robot, and are in base axes.
"""

import math

import numpy as np

from vt_bridge_ros.core.arrays import Configuration, JointAngles, Offset, Pose, Vector3, Wrench
from vt_bridge_ros.core.config.profile import Limits
from vt_bridge_ros.core.geometry import poses, rotations
from vt_bridge_ros.core.geometry.poses import FloatVector, clip_norm, length
from vt_bridge_ros.core.guard.limits import TOOL_AXIS
from vt_bridge_ros.core.robot.spaces import JointSpace, Space

# A target in joint space stays this far inside each joint's range.
JOINT_TARGET_MARGIN_RAD = 0.05
# A hand-guided arm resists with this much before its target follows. So a smaller steady error of the robot's own
# does not make it drift.
GUIDING_FORCE_N = 3.0
GUIDING_TORQUE_NM = 0.5
GUIDING_JOINT_TORQUE_NM = 1.0
# Above this fraction of the force limit, the speed into a contact is reduced.
LOADED_FRACTION = 0.1
# An impact on a hard stop adds to the force that is there. The sum is to stay under this multiple of the force limit.
MAX_OVERSHOOT = 1.1


def next_target(
    space: Space,
    previous: Configuration,
    commanded: Configuration,
    measured: Configuration,
    force: Vector3,
    duration: float,
    limits: Limits,
) -> Configuration:
    """Move the target from `previous` toward `commanded` for `duration` seconds, within lead, workspace and speed.

    Speed is applied last, so that no other bound can make the target jump.
    """
    if type(space) is JointSpace:
        return _next_angles(space, previous, commanded, measured, force, duration, limits)
    return _next_pose(space, previous, commanded, measured, force, duration, limits)


def guided_target(space: Space, previous: Configuration, measured: Configuration, load: Wrench) -> Configuration:
    """Return the target of hand guiding: `previous`, dragged along so that its pull stays under a small limit.

    The tool thus stays wherever the hand leaves it. `load` is the wrench at the start of the guiding. That may be a
    weight, so the limit is raised by enough to carry it.
    """
    pull = space.difference(previous, measured) * space.stiffness
    if isinstance(space, JointSpace):
        max_torques = GUIDING_JOINT_TORQUE_NM + np.abs(space.jacobian(measured).T @ load)
        pull = np.clip(pull, -max_torques, max_torques)
    else:
        pull[:3] = clip_norm(pull[:3], GUIDING_FORCE_N + length(load[:3]))
        pull[3:] = clip_norm(pull[3:], GUIDING_TORQUE_NM + length(load[3:]))
    return space.normalised(space.displace(measured, pull / space.stiffness))


def impact_speed_limit(heading: FloatVector, force: FloatVector, limits: Limits) -> float:
    """Return the speed in m/s at which a hard stop would keep the force near its limit.

    That is (MAX_OVERSHOOT limits.force - |force|) / limits.impact. It is infinite if the tool is barely loaded, or if
    `heading` does not point against the force.
    """
    load = math.hypot(*force)
    if load <= LOADED_FRACTION * limits.force or math.sumprod(heading, force) >= 0:
        return math.inf
    return max(MAX_OVERSHOOT * limits.force - load, 0) / limits.impact


def _next_pose(
    space: Space, previous: Pose, commanded: Pose, measured: Pose, force: Vector3, duration: float, limits: Limits
) -> Pose:
    """Shape a Cartesian target. Its position and its orientation are bounded separately."""
    tool = measured.tolist()
    last = previous.tolist()
    goal = commanded.tolist()
    stiffness = space.stiffness.tolist()

    position = poses.toward(tool[:3], goal[:3], limits.lead_force / stiffness[0])
    x, y, z = _clip_to_workspace(position, limits)
    dx, dy, dz = x - last[0], y - last[1], z - last[2]
    scale = _speed_scale((dx, dy, dz), tool, force.tolist(), duration, limits)
    x, y, z = last[0] + scale * dx, last[1] + scale * dy, last[2] + scale * dz

    orientation = rotations.toward(tool[3:], goal[3:], limits.lead_torque / stiffness[3])
    orientation = rotations.toward(last[3:], orientation, limits.angular_speed * duration)
    qx, qy, qz, qw = orientation
    # A controller may filter the quaternion's components, so it keeps the sign of the last one.
    norm = math.copysign(math.hypot(qx, qy, qz, qw), math.sumprod(orientation, last[3:]))
    return np.array([x, y, z, qx / norm, qy / norm, qz / norm, qw / norm])


def _next_angles(
    space: JointSpace,
    previous: JointAngles,
    commanded: JointAngles,
    measured: JointAngles,
    force: Vector3,
    duration: float,
    limits: Limits,
) -> JointAngles:
    """Shape a target in joint space by what it asks of the tool. All joints slow down together, to keep its path."""
    pull = space.spring_wrench(commanded, measured)
    lead_scale = min(_scale(length(pull[:3]), limits.lead_force), _scale(length(pull[3:]), limits.lead_torque))
    goal = measured + lead_scale * (commanded - measured)
    goal = np.maximum(goal, space.lower_limits + JOINT_TARGET_MARGIN_RAD)
    goal = np.minimum(goal, space.upper_limits - JOINT_TARGET_MARGIN_RAD)
    move: Offset = goal - previous

    linear = space.kinematics.linearised(previous)
    position = linear.pose[:3] + linear.jacobian[:3] @ (previous - linear.angles)
    tool_move = linear.jacobian @ move
    largest_rotation = max(length(tool_move[3:]), *map(abs, move.tolist()))
    scale = min(
        _speed_scale(tool_move[:3].tolist(), linear.pose.tolist(), force.tolist(), duration, limits),
        _scale(largest_rotation, limits.angular_speed * duration),
    )
    if _distance_outside(position + scale * tool_move[:3], limits) > _distance_outside(position, limits):
        return previous
    return previous + scale * move


def _scale(size: float, limit: float) -> float:
    """Return the factor, at most 1, that brings a size within a limit."""
    return 1.0 if size <= limit else limit / size


def _speed_scale(move: FloatVector, pose: FloatVector, force: FloatVector, duration: float, limits: Limits) -> float:
    """Return the factor that brings a translation within the speed limits. Backward along the tool may be faster."""
    distance = math.hypot(*move)
    scale = 1.0
    if distance > limits.speed * duration:
        backward = min(math.sumprod(move, rotations.rotate_components(pose[3:], TOOL_AXIS)), 0)
        not_backward = math.sqrt(max(distance**2 - backward**2, 0))
        max_speed = max(limits.speed, limits.retreat_speed)
        scale = min(_scale(not_backward, limits.speed * duration), _scale(distance, max_speed * duration))
    impact_speed = impact_speed_limit(move, force, limits)
    if impact_speed == math.inf:
        return scale
    return min(scale, _scale(distance, impact_speed * duration))


def _clip_to_workspace(position: FloatVector, limits: Limits) -> FloatVector:
    x, y, z = position
    low, high = limits.workspace_min, limits.workspace_max
    if low[0] <= x <= high[0] and low[1] <= y <= high[1] and low[2] <= z <= high[2]:
        return position
    return [min(max(value, lower), upper) for value, lower, upper in zip(position, low, high, strict=True)]


def _distance_outside(position: Vector3, limits: Limits) -> float:
    """Return a position's distance from the workspace in m, which is zero inside it."""
    point = position.tolist()
    return math.dist(point, _clip_to_workspace(point, limits))
