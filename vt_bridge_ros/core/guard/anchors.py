"""Where a release lets the tool come to rest, its anchor, and what weight it holds there.

`Yielding` finds both by feel, and `Retracing` from memory.
"""

import math
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.guard.contact import (
    LEVER_M,
    LIGHTEST_WEIGHT_N,
    SOFTEST_SPRING_N_M,
    STRAIGHT,
    Contact,
    magnitude,
    possible_weight,
)
from vt_bridge_ros.core.robot.spaces import Space

# A lighter load counts as taken off.
RELEASED_N = 3.0
STILL_M_S = 0.005
# The tool yields this much further than the fall of its load explains, or this much further downward.
LONGEST_YIELD_M = 0.01
LONGEST_DROP_M = 0.0025
FALL_N = 1.0
# In a weight's trial, the arm carries this much less than it feels, and then less at this rate, up to this much.
TRIAL_N = 4.0
TRIAL_RATE_N_S = 40.0
MOST_UNCARRIED_N = 8.0
# It is a weight once the tool has sunk this much further than a contact of this stiffness explains.
LONGEST_SINK_M = 0.0006
SOFTEST_LIP_N_M = 4000.0
LONGEST_TRIAL_S = 0.4
SMOOTHING_S = 0.015
# Something light that seems to push the tool up, and under which it sinks this far, is a weight of the wrong sign.
LIGHT_N = 9.0
CONTRARY_SINK_M = 0.001
# Without a wrench, the tool goes back this many times its deflection and this much more.
RETRACED_SHARE = 1.1
RETRACED_CLEARANCE_M = 0.0008
STIFF_WALL_N_M = 18_000.0
# A rigid arm does not back out of a lighter load. It may be a socket's friction, which is stronger on the way out.
LIGHTEST_BACKED_OUT_N = 8.0


class Senses(NamedTuple):
    """What the guard knows at one tick. `configuration` is the last known one, and current only if `seen`."""

    configuration: Array
    seen: bool
    twist: Array
    contact: Contact
    felt: bool

    @property
    def speed(self) -> float:
        return max(length(self.twist[:3]), LEVER_M * length(self.twist[3:]))


class WeightTrial:
    """Tells a weight from a contact that presses down on the tool, by carrying a little less than is felt.

    A contact then lets go. A weight stays, and the tool begins to sink. `carried` is the wrench to hold up.
    """

    def __init__(self, wrench: Array, height: float) -> None:
        self.carried = self._whole = possible_weight(wrench)
        self.goes_on = bool(self._whole.any())
        # The height at which it proved to be a weight.
        self._proved_at: float | None = None
        self._height, self._downward, self._elapsed = height, -float(self._whole[2]), 0.0

    @property
    def is_letting_go(self) -> bool:
        """Whether the force has fallen by more than a weight's inertia explains, so that the tool may come down."""
        return self.goes_on and -self._whole[2] - self._downward > TRIAL_N

    def update(self, downward: float, height: float, duration: float, *, may_be_deaf: bool) -> None:
        if not self.goes_on and self._proved_at is None:
            return
        whole, carried = -self._whole[2], -self.carried[2]
        self._elapsed += duration
        self._downward += (downward - self._downward) * min(duration / SMOOTHING_S, 1)
        sunk = self._height - height - max(whole - self._downward, 0) / SOFTEST_LIP_N_M
        # The joints' friction may hold up a light weight all by itself.
        stuck = self._elapsed > LONGEST_TRIAL_S and whole < MOST_UNCARRIED_N and not may_be_deaf
        if self.goes_on and self._downward < LIGHTEST_WEIGHT_N:
            self.goes_on, carried = False, 0.0
        elif self.goes_on and (sunk > LONGEST_SINK_M or stuck):
            self.goes_on, self._proved_at, carried = False, height, min(self._downward, whole + FALL_N)
        elif self._proved_at is not None:
            # A weight feels lighter while it gathers speed. A contact would grow with each newton that is carried.
            if height < self._proved_at:
                carried = max(carried, min(self._downward, whole + FALL_N))
        else:
            uncarried = min(TRIAL_N + TRIAL_RATE_N_S * self._elapsed, MOST_UNCARRIED_N)
            carried = min(carried, max(self._downward - uncarried, 0))
        self.carried = self._whole * (carried / whole)


class Yielding:
    """The anchor follows the tool for as long as the load pushes it back and falls on the way."""

    def __init__(self, space: Space, senses: Senses, longest: float, trial: WeightTrial) -> None:
        """The tool yields for `longest` metres at most."""
        self._space, self._longest = space, longest
        self.anchor, self._start = senses.configuration, space.pose(senses.configuration)[:3]
        self._trial = trial
        # What is felt beside the weight, whether the tool still yields to that, and for how many seconds it has stayed.
        self.load, self.active, self.stalled_s = senses.contact.wrench - self.weight, True, 0.0
        self.away = direction(self.load)
        self._highest = self._lowest = magnitude(self.load)
        self._coasts = True
        # Whether the tool sinks under a light load that seems to push it up.
        self.is_contradicted = False

    @property
    def weight(self) -> Array:
        return self._trial.carried

    @property
    def is_done(self) -> bool:
        return not self._trial.goes_on and not (self.active and magnitude(self.load) > RELEASED_N)

    def update(self, senses: Senses, duration: float, *, may_be_deaf: bool) -> None:
        wrench, pose = senses.contact.wrench, self._space.pose(senses.configuration)
        self._trial.update(-wrench[2], pose[2], duration, may_be_deaf=may_be_deaf)
        if self._trial.is_letting_go:
            self.anchor = senses.configuration
        self.load = contact = wrench - self.weight
        self.stalled_s += duration
        if wrench[2] < 0 and (self._trial.goes_on or self.weight.any()):
            # What the trial leaves uncarried is no contact, and nor is the weight's inertia.
            contact = self.load * (1, 1, 0, 0, 0, 1)
        beyond = poses.difference(pose, self._space.pose(self.anchor))
        if not self.active:
            return
        if (size := magnitude(contact)) <= RELEASED_N:
            # A free tool is braked, and stays where that ends, since swinging back might touch again.
            if self._coasts and beyond[:3] @ senses.twist[:3] < 0:
                self._move_anchor(senses.configuration, pose)
                self._coasts = False
            return
        self.away, self._coasts = direction(contact), True
        if size > self._highest + FALL_N:
            self._start, self._highest, self._lowest = pose[:3], size, size
        if senses.speed < STILL_M_S or contact @ beyond > 0:
            self._move_anchor(senses.configuration, pose)
        if size < self._lowest - FALL_N:
            self._lowest, self.stalled_s = size, 0.0
        way, explained = pose[:3] - self._start, min(max(self._highest - size, 0) / SOFTEST_SPRING_N_M, self._longest)
        self.is_contradicted = size < LIGHT_N and self.away[2] > STRAIGHT and way[2] < -CONTRARY_SINK_M
        drop = -way[2] if contact[2] < -RELEASED_N else 0
        if way @ self.away[:3] > explained + LONGEST_YIELD_M or drop > explained + LONGEST_DROP_M:
            # A hand, or an offset of the sensor, would lead the tool on for ever.
            self.active, self.away = False, np.zeros(6)

    def _move_anchor(self, configuration: Array, pose: Array) -> None:
        """Under a weight it never goes down, or the sag would add up."""
        sag = self._space.pose(self.anchor)[2] - pose[2]
        if sag > 0 and (self.weight.any() or self._trial.goes_on):
            configuration = shifted(self._space, configuration, np.array([0, 0, sag]))
        self.anchor = configuration


class Retracing:
    """The anchor lies where the last trusted force began to build up. All that might be a weight is held."""

    def __init__(self, space: Space, senses: Senses, longest: float, *, rigid: bool) -> None:
        """The tool goes back `longest` metres at most. A `rigid` one yields to nothing on its way."""
        self._space, contact = space, senses.contact
        self.weight = possible_weight(contact.wrench)
        load, pose = contact.wrench - self.weight, space.pose(contact.configuration)
        self.away, self._twist = direction(load * (1, 1, 1, 0, 0, 0)), direction(load * (0, 0, 0, 1, 1, 1))
        way = poses.shorten(RETRACED_SHARE * contact.deflection + RETRACED_CLEARANCE_M * self.away[:3], longest)
        if rigid:
            # A socket leaves room along the tool's axis only. Across it, go as far as a stiff wall has yielded.
            axis = poses.tool_axis(pose)
            sideways = poses.across(load[:3], axis) / STIFF_WALL_N_M
            along, pressing = float(way @ axis), float(load[:3] @ axis)
            if abs(pressing) < LIGHTEST_BACKED_OUT_N:
                along = math.copysign(min(abs(along), abs(pressing) / STIFF_WALL_N_M), pressing)
            way = along * axis + poses.shorten(sideways, length(poses.across(way, axis)))
        if self.weight.any():
            way[2] = max(way[2], space.pose(senses.configuration)[2] - pose[2])
        self.anchor = shifted(space, contact.configuration, way)

    def untwist(self, senses: Senses) -> bool:
        """Let the anchor turn with a tool that the last trusted torque turns back. Say whether it still turns."""
        anchor, pose = self._space.pose(self.anchor), self._space.pose(senses.configuration)
        if self._twist @ poses.difference(pose, anchor) > 0:
            self.anchor = self._space.inverse_kinematics(np.concatenate([anchor[:3], pose[3:]]), self.anchor)
        return bool(self._twist @ senses.twist > STILL_M_S)


def direction(load: Array) -> Array:
    """A load scaled to 1 N, or zero for one that is too light to have a direction."""
    size = magnitude(load)
    return load / size if size > RELEASED_N else np.zeros(6)


def shifted(space: Space, configuration: Array, way: Array) -> Array:
    """The configuration with the tool moved by `way`, and not turned."""
    pose = space.pose(configuration)
    return space.inverse_kinematics(np.concatenate([pose[:3] + way, pose[3:]]), configuration)
