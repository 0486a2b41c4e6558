"""The last wrench that can be trusted, and what it says of the contact.

Wrenches here are tared, act on the robot, and are in base axes: shape (6,), in N and Nm.
"""

import math
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.geometry.poses import length, shorten
from vt_bridge_ros.core.units import nanoseconds

# A torque counts as the force that would cause it at this lever.
LEVER_M = 0.15
# A sample that differs this much from the last is believed only once the next one does too.
SPIKE_N = 20.0
# The wrench is old after this many state periods or intervals of the sensor, and never sooner than this.
FRESH_PERIODS = 3
FRESH_SENSOR_INTERVALS = 1.5
SHORTEST_FRESHNESS = nanoseconds(0.01)
LONGEST_SENSOR_INTERVAL = nanoseconds(0.025)
# An axis under load that keeps its exact value while the tool moves this far has saturated.
SATURATED_TRAVEL_M = 0.0002
SATURATED = "one axis of the wrench keeps its value under load, so the sensor has saturated; lower limits.force"
# The deflection is measured for each such rise of the force. What yields more easily than this is sliding.
FORCE_STEP_N = 2.0
SOFTEST_SPRING_N_M = 300.0
# A way whose cosine with the force is smaller is mostly sliding, and counts only in the force's direction.
STRAIGHT = 0.8
LONGEST_GUESS_M = 0.008
# No downward force under this is taken for a weight.
LIGHTEST_WEIGHT_N = 2.0
_NO_DEFLECTION = np.zeros(3)


class Contact(NamedTuple):
    """One trusted wrench, and where the arm was. `deflection` leads the tool back to where the force began, in m."""

    configuration: Array
    wrench: Array
    deflection: Array


def magnitude(wrench: Array) -> float:
    """The larger of the force and the torque, in N."""
    x, y, z, *torque = wrench.tolist()
    return max(math.hypot(x, y, z), math.hypot(*torque) / LEVER_M)


def possible_weight(wrench: Array) -> Array:
    """The part of a wrench that a carried object could cause: a downward force, and its torque about level axes."""
    return wrench * (0, 0, 1, 1, 1, 0) if wrench[2] < -LIGHTEST_WEIGHT_N else np.zeros(6)


class Deflection:
    """How far the tool has pressed into what it touches.

    Only the way on which the force rose counts. Sliding, pulling a drawer and carrying leave the force as it is, so
    going back over that way would unload nothing.
    """

    def __init__(self, contact_force: float, position: Array, inherited: Array) -> None:
        self._threshold = contact_force
        # For each step that the force has risen above the threshold, the way back from there.
        self._ways = [_NO_DEFLECTION]
        self._stepped_at, self._way_back = position + inherited, _NO_DEFLECTION

    def update(self, position: Array, force: Array) -> Array:
        """Take the force at a position, and return the way back."""
        ways, size = self._ways, length(force)
        if (level := (size - self._threshold) / FORCE_STEP_N) <= 0:
            del ways[1:]
            self._stepped_at, self._way_back = position, _NO_DEFLECTION
            return self._way_back
        top = len(ways) - 1
        if level >= top + 1:
            steps, away = int(level) - top, force / size
            way = _elastic_part(self._stepped_at - position, away, steps * FORCE_STEP_N)
            ways += [ways[top] + way * (step + 1) / steps for step in range(steps)]
        elif level <= top - 1:
            del ways[math.ceil(level) + 1 :]
        else:
            return self._way_back
        # The force under the threshold, and what it may rise until the next step, is taken to have the same stiffness.
        share = (self._threshold + FORCE_STEP_N / 2) / (FORCE_STEP_N * (len(ways) - 1))
        rest = min(share * max(float(ways[-1] @ force) / size, 0), LONGEST_GUESS_M)
        self._stepped_at, self._way_back = position, ways[-1] + rest * force / size
        return self._way_back


def _elastic_part(way: Array, away: Array, rise: float) -> Array:
    """What counts of a way back over which a force in the direction `away` rose by so many newtons."""
    distance, along = length(way), float(way @ away)
    if distance > rise / SOFTEST_SPRING_N_M or along <= 0:
        return _NO_DEFLECTION
    return way if along > STRAIGHT * distance else along * away


class WrenchMonitor:
    """It sorts out spikes and saturation. `contact` holds the last sample that passed, bounded by the limits."""

    def __init__(self, profile: Profile, contact: Contact, position: Array, now: int | None) -> None:
        """`now` is the steady time of `contact`, or None if that is from long ago."""
        self.contact = contact
        self._profile = profile
        self._deflection = Deflection(profile.wrench.contact_force, position, contact.deflection)
        self._trusted_at = now
        self._reading: list[float] = []
        self._changed_at = self._interval = 0
        self._suspicious = self._saturated = False
        # For each axis of the force, when and where its reading last changed.
        self._axes = [(0, position)] * 3
        self._freshness = max(SHORTEST_FRESHNESS, nanoseconds(FRESH_PERIODS / profile.state_rate))

    def is_fresh(self, now: int) -> bool:
        return self._trusted_at is not None and now - self._trusted_at <= self._oldest

    def take(self, reading: Array, wrench: Array, configuration: Array, position: Array, now: int) -> str:
        """Take a sample, as the sensor read it and as a wrench. Say so if the sensor has saturated, which is final."""
        last, self._reading = self._reading, reading.tolist()
        if self._reading == last:
            # A slow sensor behind a fast broadcaster repeats itself, which tells nothing new.
            return ""
        if last:
            self._interval += (min(now - self._changed_at, LONGEST_SENSOR_INTERVAL) - self._interval) // 4
        self._changed_at = now
        force = length(wrench[:3])
        stuck = self._stuck_for(last, force, position, now)
        self._saturated |= stuck > nanoseconds(self._profile.limits.input_age)
        if self._saturated or stuck > self._oldest:
            return SATURATED if self._saturated else ""
        self._suspicious = not self._suspicious and magnitude(wrench - self.contact.wrench) > SPIKE_N
        if not self._suspicious:
            limits = self._profile.limits
            if force > limits.force or length(wrench[3:]) > limits.torque:
                wrench = np.concatenate([shorten(wrench[:3], limits.force), shorten(wrench[3:], limits.torque)])
            deflection = self._deflection.update(position, wrench[:3])
            self.contact, self._trusted_at = Contact(configuration, wrench, deflection), now
        return ""

    @property
    def _oldest(self) -> float:
        return max(self._freshness, FRESH_SENSOR_INTERVALS * self._interval)

    def _stuck_for(self, last: list[float], force: float, position: Array, now: int) -> int:
        stuck, loaded = 0, force > self._profile.wrench.contact_force
        for axis in range(3):
            # Some drivers give exactly zero for an axis that they do not measure.
            if not (loaded and last and last[axis] == self._reading[axis] != 0):
                self._axes[axis] = now, position
            elif length(position - self._axes[axis][1]) > SATURATED_TRAVEL_M:
                stuck = max(stuck, now - self._axes[axis][0])
        return stuck
