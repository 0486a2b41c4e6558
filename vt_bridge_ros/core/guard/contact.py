"""The last wrench that can be trusted, and the estimate of how far the tool has pressed into what it touches.

Wrenches here are tared, act on the robot, and are in base axes, in N and Nm.
"""

import math
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Configuration, Vector3, Wrench, zeros
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.geometry.poses import clip_norm, length
from vt_bridge_ros.core.units import nanoseconds

# To compare it with a force, a torque counts as the force that would cause it at this lever.
LEVER_M = 0.15
# A smaller downward force is never taken for a weight.
MIN_WEIGHT_N = 2.0

# A sample that differs this much from the last trusted one is trusted only if the next one differs too.
SPIKE_N = 20.0
# The wrench is fresh for the longest of these three: a time, state periods, and intervals between new readings.
MIN_FRESH_NS = nanoseconds(0.01)
FRESH_PERIODS = 3
FRESH_SENSOR_INTERVALS = 1.5
# A longer gap between two readings counts as this long in the estimate of the sensor's interval.
MAX_SENSOR_INTERVAL_NS = nanoseconds(0.025)
# That estimate is a moving average over about this many readings.
INTERVAL_AVERAGE_READINGS = 4
# An axis under load is stuck if it keeps its exact value while the tool moves this far.
STUCK_TRAVEL_M = 0.0002
SATURATED = "one axis of the wrench keeps its value under load, so the sensor has saturated; lower limits.force"

# The deflection is measured each time the force has risen by this much.
FORCE_STEP_N = 2.0
# Motion against a lower stiffness is sliding, not deflection.
MIN_CONTACT_STIFFNESS_N_M = 300.0
# Two directions count as aligned if their cosine is larger.
ALIGNED_COSINE = 0.8
# The limit on the part of the deflection that is extrapolated instead of measured.
MAX_EXTRAPOLATION_M = 0.008

_NO_DEFLECTION = zeros(3)


class Contact(NamedTuple):
    """One trusted wrench, and the arm's configuration at that time.

    `deflection` is the translation that leads the tool back to where the force began, in m and base axes.
    """

    configuration: Configuration
    wrench: Wrench
    deflection: Vector3


def wrench_magnitude(wrench: Wrench) -> float:
    """Return the size of a wrench in N: max(|force|, |torque| / LEVER_M)."""
    x, y, z, *torque = wrench.tolist()
    return max(math.hypot(x, y, z), math.hypot(*torque) / LEVER_M)


def possible_weight(wrench: Wrench) -> Wrench:
    """Return the part of a wrench that a carried object could cause: a downward force, and torque about x and y."""
    if wrench[2] < -MIN_WEIGHT_N:
        return wrench * (0, 0, 1, 1, 1, 0)
    return zeros(6)


class DeflectionEstimator:
    """Estimates how far the tool has pressed into what it touches.

    Only motion during which the force rose counts. Sliding, pulling a drawer and carrying leave the force as it is,
    so undoing that motion would unload nothing.
    """

    def __init__(self, contact_force: float, position: Vector3, initial_deflection: Vector3) -> None:
        self._threshold = contact_force
        # Entry i is the deflection at which the force was i steps above the threshold.
        self._by_step = [_NO_DEFLECTION]
        self._last_step_position = position + initial_deflection
        self._deflection = _NO_DEFLECTION

    def update(self, position: Vector3, force: Vector3) -> Vector3:
        """Take the force at a position of the tool, and return the translation back to where the force began, in m."""
        by_step = self._by_step
        size = length(force)
        level = (size - self._threshold) / FORCE_STEP_N
        if level <= 0:
            del by_step[1:]
            self._last_step_position = position
            self._deflection = _NO_DEFLECTION
            return self._deflection

        top = len(by_step) - 1
        if level >= top + 1:
            steps = int(level) - top
            added = _elastic_part(self._last_step_position - position, force / size, steps * FORCE_STEP_N)
            by_step += [by_step[top] + added * (step + 1) / steps for step in range(steps)]
        elif level <= top - 1:
            del by_step[math.ceil(level) + 1 :]
        else:
            return self._deflection

        # The force under the threshold, and what it may rise until the next step, is taken to have the same stiffness.
        unmeasured_ratio = (self._threshold + FORCE_STEP_N / 2) / (FORCE_STEP_N * (len(by_step) - 1))
        measured_depth = max(float(by_step[-1] @ force) / size, 0)
        extrapolated = min(unmeasured_ratio * measured_depth, MAX_EXTRAPOLATION_M)
        self._last_step_position = position
        self._deflection = by_step[-1] + extrapolated * force / size
        return self._deflection


def _elastic_part(translation: Vector3, force_direction: Vector3, force_rise: float) -> Vector3:
    """Return the part of a translation that is deflection, given that the force rose by `force_rise` N over it.

    `translation` points back to where the rise began. If it is not aligned with the force, it is mostly sliding, and
    only its component along the force counts.
    """
    distance = length(translation)
    along = float(translation @ force_direction)
    if distance > force_rise / MIN_CONTACT_STIFFNESS_N_M or along <= 0:
        return _NO_DEFLECTION
    if along > ALIGNED_COSINE * distance:
        return translation
    return along * force_direction


class WrenchMonitor:
    """Rejects spikes and saturated readings. `contact` holds the last sample that passed, clipped to the limits."""

    def __init__(self, profile: Profile, contact: Contact, position: Vector3, now: int | None) -> None:
        """Start from a known contact. `now` is its steady time, or None if it is from long ago."""
        self.contact = contact
        self._profile = profile
        self._deflection = DeflectionEstimator(profile.wrench.contact_force, position, contact.deflection)
        self._trusted_at = now
        self._reading: list[float] = []
        self._changed_at = 0
        self._sensor_interval = 0
        self._may_be_spike = False
        self._saturated = False
        # For each axis of the force, the time and the tool's position at which its reading last changed.
        self._last_changes = [(0, position)] * 3
        self._min_fresh = max(MIN_FRESH_NS, nanoseconds(FRESH_PERIODS / profile.state_rate))

    def is_fresh(self, now: int) -> bool:
        """Whether `contact` is recent enough to move by. This is much stricter than the timeout that trips."""
        return self._trusted_at is not None and now - self._trusted_at <= self._max_age

    def update(self, reading: Wrench, wrench: Wrench, configuration: Configuration, position: Vector3, now: int) -> str:
        """Take a sample, and return a reason to trip if the sensor has saturated. No later sample is then trusted.

        `reading` is the sample as the sensor gave it, and `wrench` is the same sample, tared and in base axes.
        """
        previous = self._reading
        self._reading = reading.tolist()
        if self._reading == previous:
            # A slow sensor behind a fast broadcaster repeats itself, which tells nothing new.
            return ""
        if previous:
            interval = min(now - self._changed_at, MAX_SENSOR_INTERVAL_NS)
            self._sensor_interval += (interval - self._sensor_interval) // INTERVAL_AVERAGE_READINGS
        self._changed_at = now

        force = length(wrench[:3])
        stuck_for = self._stuck_for(previous, force, position, now)
        if stuck_for > nanoseconds(self._profile.limits.input_age):
            self._saturated = True
        if self._saturated:
            return SATURATED
        if stuck_for > self._max_age:
            return ""

        self._may_be_spike = not self._may_be_spike and wrench_magnitude(wrench - self.contact.wrench) > SPIKE_N
        if self._may_be_spike:
            return ""

        limits = self._profile.limits
        if force > limits.force or length(wrench[3:]) > limits.torque:
            wrench = np.concatenate([clip_norm(wrench[:3], limits.force), clip_norm(wrench[3:], limits.torque)])
        self.contact = Contact(configuration, wrench, self._deflection.update(position, wrench[:3]))
        self._trusted_at = now
        return ""

    @property
    def _max_age(self) -> float:
        return max(self._min_fresh, FRESH_SENSOR_INTERVALS * self._sensor_interval)

    def _stuck_for(self, previous: list[float], force: float, position: Vector3, now: int) -> int:
        """Return the longest time for which an axis of the force has kept its value while the loaded tool moved."""
        longest = 0
        is_loaded = force > self._profile.wrench.contact_force
        for axis in range(3):
            value = self._reading[axis]
            # Some drivers give exactly zero for an axis that they do not measure.
            if is_loaded and previous and value == previous[axis] and value != 0:
                changed_at, changed_position = self._last_changes[axis]
                if length(position - changed_position) > STUCK_TRAVEL_M:
                    longest = max(longest, now - changed_at)
            else:
                self._last_changes[axis] = (now, position)
        return longest
