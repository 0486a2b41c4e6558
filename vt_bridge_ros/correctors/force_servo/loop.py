"""The fast half of `force-servo`: it moves the target until the felt force is the wanted one.

In contact and along the band's direction, whatever the plan does there:

    target speed = gain * (wanted force - felt force) / stiffness

Across that direction, and wherever no force is called for, the target follows the plan.
The vectors here are lists of floats in base axes, which are several times quicker than numpy at this size.
"""

from math import hypot, sumprod
from operator import add, sub
from typing import NamedTuple

from vt_bridge_ros.core.arrays import Vector3
from vt_bridge_ros.core.geometry import rotations
from vt_bridge_ros.core.geometry.poses import FloatVector, clip_norm_floats, cross_floats
from vt_bridge_ros.core.policy.corrector import SensorSample
from vt_bridge_ros.correctors.force_servo.band import Band
from vt_bridge_ros.correctors.force_servo.settings import ForceServoSettings

# Multiples of the contact force: below the first, the torque says nothing of where the tool touches,
# and the second is the least force on an edge, which so stays above the first.
EDGE_SENSING_RATIO = 2
EDGE_MIN_FORCE_RATIO = 3
# A contact is on an edge only if it is this many times further from the usual point than the demonstrations were.
EDGE_SCATTER_RATIO = 3


class Plant(NamedTuple):
    """What the loop knows of the robot and the task, from the profile and the demonstrations."""

    stiffness_n_m: float
    contact_force_n: float
    peak_force_n: float
    # Where the tool usually touches, in its own frame, and the median distance of the force's line from there.
    contact_point: Vector3
    contact_scatter_m: float


class ForceLoop:
    """The loop's state in one episode."""

    def __init__(self, settings: ForceServoSettings, plant: Plant) -> None:
        self._settings = settings
        self._plant = plant
        # The two parts of the offset, in m: the one that makes the force, and the one that leads off an edge.
        self._press_offset = [0.0] * 3
        self._edge_offset = [0.0] * 3
        self._drift = [0.0] * 6
        self._smooth_wrench = [0.0] * 6
        self._smooth_velocity = [0.0] * 3
        self._last_positions: tuple[FloatVector, FloatVector] | None = None
        # From 0 at the band's middle to 1 at its upper edge.
        self._effort = 0.0
        self._wanted_n = 0.0
        # How far the tool has come back from its deepest point.
        self._retreated_m = 0.0
        self._time_on_edges_s = 0.0

    def step(self, sample: SensorSample, band: Band) -> list[float]:
        """Return the translation to add to the plan at this sample."""
        settings, plant, duration = self._settings, self._plant, sample.duration
        tool_motion, plan_motion = self._motions(sample)
        wrench = list(map(sub, sample.load.tolist(), self._drift))
        self._filter(wrench, tool_motion, band, duration)

        if band.middle_n < plant.contact_force_n:
            self._let_go(duration)
        else:
            direction = band.direction.tolist()
            speed = sumprod(self._smooth_velocity, direction)
            wanted = self._wanted_force(band, sumprod(tool_motion, direction), speed, duration)
            stalled = not band.sliding and abs(speed) < settings.stall_speed_m_s
            if stalled and self._slide_off_edge(sample, direction):
                light = settings.edge_force_ratio * plant.peak_force_n
                wanted = min(wanted, max(light, EDGE_MIN_FORCE_RATIO * plant.contact_force_n))
            felt = -sumprod(wrench[:3], direction)
            self._press(direction, wanted, felt, sumprod(plan_motion, direction), duration)
        return list(map(add, self._press_offset, self._edge_offset))

    def _motions(self, sample: SensorSample) -> tuple[FloatVector, FloatVector]:
        """Return how the tool and the plan have moved since the last sample, in m."""
        tool = sample.measured.tolist()[:3]
        plan = sample.planned.tolist()[:3]
        last_tool, last_plan = self._last_positions or (tool, plan)
        self._last_positions = (tool, plan)
        return list(map(sub, tool, last_tool)), list(map(sub, plan, last_plan))

    def _filter(self, wrench: FloatVector, tool_motion: FloatVector, band: Band, duration: float) -> None:
        """Smooth velocity and wrench, and follow the sensor's drift while band and sensor both say that it is free."""
        settings, contact_force = self._settings, self._plant.contact_force_n
        new = duration / settings.smoothing_time_s
        self._smooth_velocity = _combine(1 - new, self._smooth_velocity, 1 / settings.smoothing_time_s, tool_motion)
        self._smooth_wrench = _combine(1 - new, self._smooth_wrench, new, wrench)
        if band.upper_n < contact_force and hypot(*wrench[:3]) < contact_force:
            self._drift = _combine(1, self._drift, duration / settings.drift_time_s, wrench)

    def _let_go(self, duration: float) -> None:
        self._effort = 0.0
        self._wanted_n = 0.0
        self._retreated_m = 0.0
        self._press_offset = self._decayed(self._press_offset, duration)
        self._edge_offset = self._decayed(self._edge_offset, duration)

    def _decayed(self, offset: list[float], duration: float) -> list[float]:
        """Shrink an offset at twice the loop's gain, but no faster than the return speed."""
        settings = self._settings
        rate = min(2 * settings.gain_per_s, settings.return_speed_m_s / (hypot(*offset) + 1e-300))
        return [(1 - duration * rate) * value for value in offset]

    def _wanted_force(self, band: Band, advance_m: float, speed_m_s: float, duration: float) -> float:
        """Return the force to hold: the band's middle while the tool slides, and its upper edge while it pushes.

        The upper edge gets through an object that is stiffer than usual. Advance and speed are along the force.
        """
        settings = self._settings
        if band.sliding:
            self._retreated_m = 0.0
        elif self._retreated_m <= settings.push_end_m:
            self._retreated_m = max(self._retreated_m - advance_m, 0)
        pushing = not band.sliding and self._retreated_m <= settings.push_end_m
        self._effort += duration / settings.push_time_s * (float(pushing) - self._effort)
        wanted = band.middle_n + self._effort * (band.upper_n - band.middle_n)
        if pushing and speed_m_s > settings.stall_speed_m_s:
            # What still gives way is not pushed through yet, although the backbone may think so.
            wanted = max(wanted, self._wanted_n)
        self._wanted_n = min(wanted, self._plant.peak_force_n)
        return self._wanted_n

    def _press(
        self, direction: FloatVector, wanted_n: float, felt_n: float, plan_advance_m: float, duration: float
    ) -> None:
        """Move the offset along `direction` toward the wanted force, and let its part across that direction fade."""
        settings, plant = self._settings, self._plant
        if felt_n > plant.contact_force_n / 2:
            force_rate = min(settings.gain_per_s * (wanted_n - felt_n), plant.peak_force_n / settings.rise_time_s)
            change = max(force_rate / plant.stiffness_n_m, -settings.return_speed_m_s) * duration - plan_advance_m
        else:
            change = max(settings.search_speed_m_s * duration - plan_advance_m, 0)

        # This bounds the energy in the controller's spring, should the surface give way.
        explained_n = min(max(felt_n, 0), plant.peak_force_n)
        max_depth = settings.search_depth_m + settings.stretch_ratio * explained_n / plant.stiffness_n_m
        depth = sumprod(self._press_offset, direction)
        max_depth = max(max_depth, depth - settings.return_speed_m_s * duration)
        new_depth = min(max(depth + change, -settings.search_depth_m), max_depth)

        kept = 1 - settings.gain_per_s * duration
        self._press_offset = _combine(kept, self._press_offset, new_depth - kept * depth, direction)

    def _slide_off_edge(self, sample: SensorSample, direction: FloatVector) -> bool:
        """Move a stalled tool away from an edge, such as a socket's rim. Return whether it is on one.

        With the torque t about the usual contact point, the way from the force's line to that point is t x f / |f|^2.
        """
        settings, plant = self._settings, self._plant
        force, torque = self._smooth_wrench[:3], self._smooth_wrench[3:]
        size = hypot(*force)
        if not (size > EDGE_SENSING_RATIO * plant.contact_force_n and self._time_on_edges_s < settings.edge_time_s):
            return False
        usual_point = rotations.rotate_components(sample.measured.tolist()[3:], plant.contact_point.tolist())
        to_point = cross_floats(_combine(size**-2, torque, -(size**-2), cross_floats(usual_point, force)), force)
        away = _combine(1, to_point, -sumprod(to_point, direction), direction)
        distance = hypot(*away)
        if distance < max(settings.edge_distance_m, EDGE_SCATTER_RATIO * plant.contact_scatter_m):
            return False
        self._time_on_edges_s += sample.duration
        moved = _combine(1, self._edge_offset, settings.edge_speed_m_s * sample.duration / distance, away)
        self._edge_offset = clip_norm_floats(moved, settings.edge_travel_m)
        return True


def _combine(a: float, x: FloatVector, b: float, y: FloatVector) -> list[float]:
    """Return a * x + b * y."""
    return [a * first + b * second for first, second in zip(x, y, strict=True)]
