"""The anchor of a release: where the tool is to come to rest, and what weight it is to carry there.

`YieldingAnchor` works from a current pose and wrench, and `RetracingAnchor` from the last trusted contact. Both have:

- `configuration`: the place of rest.
- `weight`: the wrench to hold up there, in base axes.
- `away`: the load's `unit_load`, which points out of the contact, or zero.
"""

import math

import numpy as np

from vt_bridge_ros.core.arrays import Configuration, Pose, Vector3, Wrench, zeros
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.guard.contact import (
    ALIGNED_COSINE,
    MIN_CONTACT_STIFFNESS_N_M,
    possible_weight,
    wrench_magnitude,
)
from vt_bridge_ros.core.guard.feedback import STILL_M_S, Feedback
from vt_bridge_ros.core.guard.release.weight import WeightProbe
from vt_bridge_ros.core.robot.spaces import Space

# A lighter load counts as taken off.
RELEASED_N = 3.0
# A load must change by more than this to count as rising or falling.
LOAD_CHANGE_N = 1.0
# The tool yields this much further than the fall of its load explains, and this much further downward.
MAX_EXTRA_YIELD_M = 0.01
MAX_EXTRA_DROP_M = 0.0025
# A lighter load is too light for the pull to show that its sign is wrong.
LIGHT_LOAD_N = 9.0
# A light load that seems to push the tool up, and under which it sinks this far, is a weight of the wrong sign.
WRONG_SIGN_SINK_M = 0.001

# Without a wrench, the tool goes back by this multiple of its deflection, plus the margin.
RETRACE_FACTOR = 1.1
RETRACE_MARGIN_M = 0.0008
STIFF_WALL_N_M = 18_000.0
# A rigid arm does not back out of a lighter load. It may be a socket's friction, which is stronger on the way out.
MIN_BACK_OUT_N = 8.0

# Masks for a wrench.
_FORCE = (1, 1, 1, 0, 0, 0)
_TORQUE = (0, 0, 0, 1, 1, 1)
_NOT_WEIGHT = (1, 1, 0, 0, 0, 1)


class YieldingAnchor:
    """An anchor that follows the tool for as long as the load pushes it back and falls on the way."""

    def __init__(self, space: Space, feedback: Feedback, max_retreat: float, probe: WeightProbe) -> None:
        """Start at the tool. A falling load may lead it back by `max_retreat` metres."""
        self._space = space
        self._max_retreat = max_retreat
        self._probe = probe
        self.configuration = feedback.configuration
        # The measured wrench less the weight.
        self.load: Wrench = feedback.contact.wrench - self.weight
        self.away = unit_load(self.load)
        # False once the tool has gone further than the fall of the load explains.
        self.is_yielding = True
        # The seconds since the load last fell.
        self.stalled_s = 0.0
        # Whether the tool sinks under a light load that seems to push it up.
        self.shows_wrong_sign = False
        # The highest load in N, the tool's position at that time, and the lowest load since.
        self._peak_load = wrench_magnitude(self.load)
        self._peak_position = space.pose(feedback.configuration)[:3]
        self._lowest_load = self._peak_load
        self._is_coasting = True

    @property
    def weight(self) -> Wrench:
        return self._probe.carried

    @property
    def is_done(self) -> bool:
        """Whether the weight is known, and no load is left to yield to."""
        if self._probe.is_running:
            return False
        return not (self.is_yielding and wrench_magnitude(self.load) > RELEASED_N)

    def update(self, feedback: Feedback, duration: float, *, in_handover: bool) -> None:
        """Take the feedback `duration` seconds after the last, and move the anchor with the tool where that is due."""
        wrench = feedback.contact.wrench
        pose = self._space.pose(feedback.configuration)
        self._probe.update(-wrench[2], pose[2], duration, in_handover=in_handover)
        if self._probe.force_is_falling:
            self.configuration = feedback.configuration
        self.load = wrench - self.weight
        self.stalled_s += duration
        if not self.is_yielding:
            return

        contact_load = self.load
        if wrench[2] < 0 and self._may_carry_weight:
            # What the probe leaves uncarried is no contact, and nor is the weight's inertia.
            contact_load = self.load * _NOT_WEIGHT
        size = wrench_magnitude(contact_load)
        tool_offset = poses.difference(pose, self._space.pose(self.configuration))
        if size <= RELEASED_N:
            # A free tool is braked, and stays where it turns round, since swinging back might touch again.
            if self._is_coasting and tool_offset[:3] @ feedback.twist[:3] < 0:
                self._move_to(feedback.configuration, pose)
                self._is_coasting = False
            return

        self.away = unit_load(contact_load)
        self._is_coasting = True
        if size > self._peak_load + LOAD_CHANGE_N:
            self._peak_load = size
            self._peak_position = pose[:3]
            self._lowest_load = size
        if feedback.speed < STILL_M_S or contact_load @ tool_offset > 0:
            self._move_to(feedback.configuration, pose)
        if size < self._lowest_load - LOAD_CHANGE_N:
            self._lowest_load = size
            self.stalled_s = 0.0
        self._check_travel(pose[:3] - self._peak_position, contact_load, size)

    @property
    def _may_carry_weight(self) -> bool:
        return self._probe.is_running or bool(self.weight.any())

    def _check_travel(self, travel: Vector3, contact_load: Wrench, size: float) -> None:
        """Compare the tool's travel since the peak with the load, whose magnitude is `size`."""
        pushes_up = self.away[2] > ALIGNED_COSINE
        self.shows_wrong_sign = size < LIGHT_LOAD_N and pushes_up and travel[2] < -WRONG_SIGN_SINK_M
        explained = min(max(self._peak_load - size, 0) / MIN_CONTACT_STIFFNESS_N_M, self._max_retreat)
        drop = -travel[2] if contact_load[2] < -RELEASED_N else 0
        if travel @ self.away[:3] > explained + MAX_EXTRA_YIELD_M or drop > explained + MAX_EXTRA_DROP_M:
            # A hand, or an offset of the sensor, would lead the tool on for ever.
            self.is_yielding = False
            self.away = zeros(6)

    def _move_to(self, configuration: Configuration, pose: Pose) -> None:
        """Move the anchor to the tool. Under a weight it never goes down, or the sag would add up."""
        sag = self._space.pose(self.configuration)[2] - pose[2]
        if sag > 0 and self._may_carry_weight:
            configuration = translated(self._space, configuration, np.array([0, 0, sag]))
        self.configuration = configuration


class RetracingAnchor:
    """An anchor at the place where the last trusted force began to build up. All that might be a weight is carried."""

    def __init__(self, space: Space, feedback: Feedback, max_retreat: float, *, rigid: bool) -> None:
        """Place it at most `max_retreat` metres from the contact. A `rigid` arm yields to nothing on its way there."""
        self._space = space
        contact = feedback.contact
        contact_pose = space.pose(contact.configuration)
        self.weight = possible_weight(contact.wrench)
        load = contact.wrench - self.weight
        self.away = unit_load(load * _FORCE)
        self._unit_torque = unit_load(load * _TORQUE)

        retreat = poses.clip_norm(RETRACE_FACTOR * contact.deflection + RETRACE_MARGIN_M * self.away[:3], max_retreat)
        if rigid:
            retreat = _rigid_retreat(retreat, load[:3], poses.tool_axis(contact_pose))
        if self.weight.any():
            # A weight is never lowered.
            retreat[2] = max(retreat[2], space.pose(feedback.configuration)[2] - contact_pose[2])
        self.configuration = translated(space, contact.configuration, retreat)

    def follow_rotation(self, feedback: Feedback) -> bool:
        """Rotate the anchor with a tool that the last trusted torque turns back. Return whether it still turns."""
        anchor = self._space.pose(self.configuration)
        pose = self._space.pose(feedback.configuration)
        if self._unit_torque @ poses.difference(pose, anchor) > 0:
            rotated = np.concatenate([anchor[:3], pose[3:]])
            self.configuration = self._space.inverse_kinematics(rotated, self.configuration)
        return bool(self._unit_torque @ feedback.twist > STILL_M_S)


def _rigid_retreat(retreat: Vector3, force: Vector3, tool_axis: Vector3) -> Vector3:
    """Return the part of a retreat that is safe for a rigid arm.

    A socket leaves room along the tool's axis only. Across it, and along it under a light force, the tool goes only as
    far as a stiff wall would have yielded.
    """
    axial = float(retreat @ tool_axis)
    axial_force = float(force @ tool_axis)
    if abs(axial_force) < MIN_BACK_OUT_N:
        axial = math.copysign(min(abs(axial), abs(axial_force) / STIFF_WALL_N_M), axial_force)
    sideways = poses.perpendicular_part(force, tool_axis) / STIFF_WALL_N_M
    return axial * tool_axis + poses.clip_norm(sideways, length(poses.perpendicular_part(retreat, tool_axis)))


def unit_load(load: Wrench) -> Wrench:
    """Return a load scaled to a magnitude of 1 N, or zero if it is too light to have a direction."""
    size = wrench_magnitude(load)
    return load / size if size > RELEASED_N else zeros(6)


def translated(space: Space, configuration: Configuration, translation: Vector3) -> Configuration:
    """Return the configuration with the tool moved by `translation`, in m and base axes, and not rotated."""
    pose = space.pose(configuration)
    return space.inverse_kinematics(np.concatenate([pose[:3] + translation, pose[3:]]), configuration)
