"""The fast half of `force-servo`: it moves the target until the felt force is the wanted one.

Along the band's direction and in contact, target speed = GAIN * (wanted - felt) / stiffness, whatever the plan does.
Across it, and wherever no force is called for, the plan rules.
"""

from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core import rotations
from vt_bridge_ros.core.corrector import Touch
from vt_bridge_ros.core.poses import across, cross, length, shorten
from vt_bridge_ros.core.units import Array
from vt_bridge_ros.correctors.force_band import Band

# Per second. By a linear estimate, an arm on a hard surface would ring at about four times this.
GAIN = 6.0
# The force rises to the demonstrations' peak in no less than this, s. So a delicate task is approached gently.
RISE_S = 0.8
# Metres a second: toward a surface that has not been found yet, and away from any.
SEARCH_SPEED, RETURN_SPEED = 0.025, 0.15
# The offset stays within SEARCH metres, plus SLACK times the spring's stretch that the felt force explains.
SEARCH, SLACK = 0.012, 1.5
# A tool that has come back this far from its deepest point has finished pushing, m.
EASED = 0.003
# Time constants, s: of moving within the band, of smoothing, and of following the sensor's drift in the air.
EFFORT_S, SMOOTHING_S, ZEROING_S = 0.3, 0.05, 0.4
# A tool that is slower than STALLED, m/s, and touches OFF_CENTRE, m, from its usual point has landed on an edge.
STALLED, OFF_CENTRE = 0.005, 0.003
# It then slides off under this share of the peak force: so fast, m/s, so far, m, and so long in an episode, s.
LIGHT, STEER_SPEED, STEER, STEER_S = 0.15, 0.02, 0.008, 2.0


class Tuning(NamedTuple):
    """From the profile and the demonstrations. `contact_point` is in the tool's frame."""

    stiffness: float
    contact_force: float
    peak_force: float
    contact_point: Array
    contact_scatter: float


class ForceLoop:
    def __init__(self, tuning: Tuning) -> None:
        self._tuning = tuning
        self._offset, self._aside, self._velocity = np.zeros((3, 3))
        self._zero, self._smooth = np.zeros((2, 6))
        self._last: Touch | None = None
        self._effort = self._pushed = self._steered = self._eased = 0.0

    def step(self, touch: Touch, band: Band) -> Array:
        """The translation to add to the plan."""
        last, self._last = self._last or touch, touch
        duration, threshold = touch.duration, self._tuning.contact_force
        wrench, moved = touch.load - self._zero, touch.measured[:3] - last.measured[:3]
        self._velocity += (moved - duration * self._velocity) / SMOOTHING_S
        self._smooth += duration / SMOOTHING_S * (wrench - self._smooth)
        if band.upper < threshold and length(wrench[:3]) < threshold:
            self._zero += duration / ZEROING_S * wrench

        if band.middle < threshold:
            self._effort = self._pushed = self._eased = 0.0
            for each in (self._offset, self._aside):
                each -= shorten(2 * GAIN * duration * each, RETURN_SPEED * duration)
        else:
            wanted = self._wanted(band, float(moved @ band.direction), duration)
            if not band.sliding and self._steer(touch, band.direction):
                wanted = min(wanted, max(LIGHT * self._tuning.peak_force, 3 * threshold))
            planned = float((touch.planned[:3] - last.planned[:3]) @ band.direction)
            self._press(band.direction, wanted, -float(wrench[:3] @ band.direction), planned, duration)
        return self._offset + self._aside

    def _wanted(self, band: Band, advanced: float, duration: float) -> float:
        """The upper edge pushes through what is stiffer than usual. A sliding tool holds the middle."""
        if band.sliding:
            self._eased = 0.0
        elif self._eased <= EASED:
            self._eased = max(self._eased - advanced, 0)
        pushing = not band.sliding and self._eased <= EASED
        self._effort += duration / EFFORT_S * (pushing - self._effort)
        # What still gives way is not through yet, although the backbone may think so.
        least = self._pushed * (pushing and float(self._velocity @ band.direction) > STALLED)
        self._pushed = min(max(band.middle + self._effort * (band.upper - band.middle), least), self._tuning.peak_force)
        return self._pushed

    def _press(self, direction: Array, wanted: float, felt: float, planned: float, duration: float) -> None:
        """`planned` is how far the plan itself has just moved in that direction."""
        tuning, depth = self._tuning, float(self._offset @ direction)
        if felt > tuning.contact_force / 2:
            speed = min(GAIN * (wanted - felt), tuning.peak_force / RISE_S) / tuning.stiffness
            change = max(speed, -RETURN_SPEED) * duration - planned
        else:
            change = max(SEARCH_SPEED * duration - planned, 0)
        deepest = SEARCH + SLACK * min(max(felt, 0), tuning.peak_force) / tuning.stiffness
        depth = min(max(depth + change, -SEARCH), max(deepest, depth - RETURN_SPEED * duration))
        self._offset = depth * direction + (1 - GAIN * duration) * across(self._offset, direction)

    def _steer(self, touch: Touch, direction: Array) -> bool:
        """Move away from an edge that blocks the tool, such as a socket's rim. The torque says on which side it is."""
        tuning, force, torque = self._tuning, self._smooth[:3], self._smooth[3:]
        size, stalled = length(force), abs(self._velocity @ direction) < STALLED
        if not (stalled and size > 2 * tuning.contact_force and self._steered < STEER_S):
            return False
        lever = rotations.rotate(touch.measured[3:], tuning.contact_point)
        away = across(cross(torque - cross(lever, force), force) / size**2, direction)
        if length(away) < max(OFF_CENTRE, 3 * tuning.contact_scatter):
            return False
        self._steered += touch.duration
        self._aside = shorten(self._aside + STEER_SPEED * touch.duration * away / length(away), STEER)
        return True
