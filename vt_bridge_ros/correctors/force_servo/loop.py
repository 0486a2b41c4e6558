"""The fast half of `force-servo`: it moves the target until the felt force is the wanted one.

Along the band's direction and in contact, target speed = GAIN * (wanted - felt) / stiffness, whatever the plan does.
Across it, and wherever no force is called for, the plan rules.
"""

from math import hypot, sumprod
from operator import add, sub
from typing import NamedTuple

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.geometry import rotations
from vt_bridge_ros.core.geometry.poses import Plain, crossed, within
from vt_bridge_ros.core.policy.corrector import SensorSample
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
    """Its vectors are plain floats, which are several times quicker than numpy's at these sizes."""

    def __init__(self, tuning: Tuning) -> None:
        self._tuning = tuning
        self._offset = self._aside = self._velocity = [0.0] * 3
        self._zero = self._smooth = [0.0] * 6
        self._last: tuple[Plain, Plain] | None = None
        self._effort = self._pushed = self._steered = self._eased = 0.0

    def step(self, touch: SensorSample, band: Band) -> list[float]:
        """The translation to add to the plan."""
        tool, plan, direction = touch.measured.tolist()[:3], touch.planned.tolist()[:3], band.direction.tolist()
        (last_tool, last_plan), self._last = self._last or (tool, plan), (tool, plan)
        duration, threshold, share = touch.duration, self._tuning.contact_force, touch.duration / SMOOTHING_S
        wrench, moved = list(map(sub, touch.load.tolist(), self._zero)), list(map(sub, tool, last_tool))
        self._velocity = _mix(1 - share, self._velocity, 1 / SMOOTHING_S, moved)
        self._smooth = _mix(1 - share, self._smooth, share, wrench)
        if band.upper < threshold and hypot(*wrench[:3]) < threshold:
            self._zero = _mix(1, self._zero, duration / ZEROING_S, wrench)

        if band.middle < threshold:
            self._effort = self._pushed = self._eased = 0.0
            self._offset, self._aside = _taken_back(self._offset, duration), _taken_back(self._aside, duration)
        else:
            speed = sumprod(self._velocity, direction)
            wanted = self._wanted(band, sumprod(moved, direction), speed, duration)
            if not band.sliding and abs(speed) < STALLED and self._steer(touch, direction):
                wanted = min(wanted, max(LIGHT * self._tuning.peak_force, 3 * threshold))
            planned = sumprod(map(sub, plan, last_plan), direction)
            self._press(direction, wanted, -sumprod(wrench[:3], direction), planned, duration)
        return list(map(add, self._offset, self._aside))

    def _wanted(self, band: Band, advanced: float, speed: float, duration: float) -> float:
        """The upper edge pushes through what is stiffer than usual. A sliding tool holds the middle."""
        if band.sliding:
            self._eased = 0.0
        elif self._eased <= EASED:
            self._eased = max(self._eased - advanced, 0)
        pushing = not band.sliding and self._eased <= EASED
        self._effort += duration / EFFORT_S * (pushing - self._effort)
        # What still gives way is not through yet, although the backbone may think so.
        least = self._pushed * (pushing and speed > STALLED)
        self._pushed = min(max(band.middle + self._effort * (band.upper - band.middle), least), self._tuning.peak_force)
        return self._pushed

    def _press(self, direction: Plain, wanted: float, felt: float, planned: float, duration: float) -> None:
        """`planned` is how far the plan itself has just moved in that direction. An offset across it fades."""
        tuning, depth, kept = self._tuning, sumprod(self._offset, direction), 1 - GAIN * duration
        if felt > tuning.contact_force / 2:
            speed = min(GAIN * (wanted - felt), tuning.peak_force / RISE_S) / tuning.stiffness
            change = max(speed, -RETURN_SPEED) * duration - planned
        else:
            change = max(SEARCH_SPEED * duration - planned, 0)
        deepest = SEARCH + SLACK * min(max(felt, 0), tuning.peak_force) / tuning.stiffness
        reached = min(max(depth + change, -SEARCH), max(deepest, depth - RETURN_SPEED * duration))
        self._offset = _mix(kept, self._offset, reached - kept * depth, direction)

    def _steer(self, touch: SensorSample, direction: Plain) -> bool:
        """Move a stalled tool away from an edge, such as a socket's rim. The torque says on which side it is."""
        tuning, force, torque = self._tuning, self._smooth[:3], self._smooth[3:]
        if not ((size := hypot(*force)) > 2 * tuning.contact_force and self._steered < STEER_S):
            return False
        lever = rotations.turned(touch.measured.tolist()[3:], tuning.contact_point.tolist())
        arm = crossed(_mix(size**-2, torque, -(size**-2), crossed(lever, force)), force)
        away = _mix(1, arm, -sumprod(arm, direction), direction)
        if (distance := hypot(*away)) < max(OFF_CENTRE, 3 * tuning.contact_scatter):
            return False
        self._steered += touch.duration
        self._aside = within(_mix(1, self._aside, STEER_SPEED * touch.duration / distance, away), STEER)
        return True


def _mix(share: float, one: Plain, other_share: float, other: Plain) -> list[float]:
    return [share * a + other_share * b for a, b in zip(one, other, strict=True)]


def _taken_back(offset: list[float], duration: float) -> list[float]:
    kept = 1 - duration * min(2 * GAIN, RETURN_SPEED / (hypot(*offset) + 1e-300))
    return [kept * each for each in offset]
