"""The fast half of `force-servo`."""

from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core import rotations
from vt_bridge_ros.core.corrector import Touch
from vt_bridge_ros.core.poses import across, length, shorten
from vt_bridge_ros.core.units import Array
from vt_bridge_ros.correctors.force_band import Band

GAIN = 6.0
PRESS_SPEED, SEARCH_SPEED, RETURN_SPEED = 0.08, 0.025, 0.12
SEARCH = 0.012
SLIDING = 0.012
EFFORT_S = 0.3
SMOOTHING_S, ZEROING_S = 0.05, 0.4
OFF_CENTRE, STEER_SPEED, STEER, STEER_S, LIGHT = 0.003, 0.02, 0.008, 2.0, 0.15


class Tuning(NamedTuple):
    stiffness: float
    contact_force: float
    peak_force: float
    contact_point: Array
    contact_scatter: float


class ForceLoop:
    def __init__(self, tuning: Tuning) -> None:
        self._tuning = tuning
        self._offset, self._aside = np.zeros(3), np.zeros(3)
        self._zero, self._smooth = np.zeros(6), np.zeros(6)
        self._velocity, self._plan_velocity = np.zeros(3), np.zeros(3)
        self._last: Touch | None = None
        self._effort = self._steered = 0.0

    def step(self, touch: Touch, band: Band) -> Array:
        tuning, duration, direction = self._tuning, touch.duration, band.direction
        last, self._last = self._last or touch, touch
        if not duration:
            return self._offset + self._aside
        share = min(duration / SMOOTHING_S, 1)
        planned = touch.planned[:3] - last.planned[:3]
        self._plan_velocity += share * (planned / duration - self._plan_velocity)
        self._velocity += share * ((touch.measured[:3] - last.measured[:3]) / duration - self._velocity)
        wrench = touch.load - self._zero
        self._smooth += share * (wrench - self._smooth)
        force = -float(wrench[:3] @ direction)
        if band.upper < tuning.contact_force and length(wrench[:3]) < tuning.contact_force:
            self._zero += duration / ZEROING_S * wrench
        if band.middle < tuning.contact_force:
            self._effort = 0.0
            self._offset -= shorten(min(2 * GAIN * duration, 1) * self._offset, RETURN_SPEED * duration)
            self._aside *= 1 - min(GAIN * duration, 1)
            return self._offset + self._aside

        sliding = length(across(self._plan_velocity, direction)) > SLIDING
        self._effort += duration / EFFORT_S * ((not sliding) - self._effort)
        wanted = min(band.middle + self._effort * (band.upper - band.middle), tuning.peak_force)
        if not sliding and self._steer(touch, direction):
            wanted = min(wanted, max(LIGHT * tuning.peak_force, 3 * tuning.contact_force))
        depth, onward = float(self._offset @ direction), float(planned @ direction)
        if force > tuning.contact_force / 2:
            speed = min(max(GAIN * (wanted - force) / tuning.stiffness, -RETURN_SPEED), PRESS_SPEED)
            depth += speed * duration - onward
        else:
            depth += min(max(SEARCH_SPEED * duration - onward, 0), max(SEARCH - depth, -RETURN_SPEED * duration))
        most = tuning.peak_force / tuning.stiffness + 2 * SEARCH
        depth = min(max(depth, -SEARCH), most)
        self._offset = depth * direction + (1 - min(GAIN * duration, 1)) * across(self._offset, direction)
        return self._offset + self._aside

    def _steer(self, touch: Touch, direction: Array) -> bool:
        tuning, force = self._tuning, self._smooth[:3]
        size = length(force)
        if size > 2 * tuning.contact_force and self._steered < STEER_S:
            lever = rotations.rotate(touch.measured[3:], tuning.contact_point)
            away = across(np.cross(self._smooth[3:] - np.cross(lever, force), force) / size**2, direction)
            if length(away) > max(OFF_CENTRE, 3 * tuning.contact_scatter) and abs(self._velocity @ direction) < 0.005:
                self._steered += touch.duration
                self._aside = shorten(self._aside + STEER_SPEED * touch.duration * away / length(away), STEER)
                return True
        return False
