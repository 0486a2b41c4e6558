"""The way back out of a contact.

Holding the measured pose does not unload a spring, and following it drifts under sensor bias. So the
guard remembers how the target got where it is, and a retreat needs neither pose nor wrench.
"""

import numpy as np

from vt_bridge_ros.core.poses import across, length
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.core.units import Array

SPACING = 0.001
# The wrench lags, so the last place that felt free may already touch.
CLEARANCE = 0.003
# Beyond this distance along a surface, retracing would drag the tool over it under load.
SLIDE = 0.02


class Trail:
    """The targets sent since the tool was last out of contact."""

    def __init__(self, profile: Profile, position: Array) -> None:
        self._profile = profile
        self._points = [position]
        self._force: Array | None = None

    def extend(self, target: Array, measured: Array, force: Array) -> None:
        if length(force) < self._profile.wrench.contact_force:
            # A moving target leads the tool, and may be inside the surface already: remember the tool.
            self._points, self._force = [measured], None
            return
        self._force = force
        # Where the target has eased off, forget the deeper part: a retreat must never press again.
        anchor = self._points[0]
        depth = length(target - anchor)
        while len(self._points) > 1 and length(self._points[-1] - anchor) > depth:
            self._points.pop()
        if length(target - self._points[-1]) > SPACING:
            self._points.append(target)

    def way_back(self, target: Array) -> "Retreat":
        waypoints = self._points[::-1]
        if self._force is not None:
            away = self._force / length(self._force)
            if length(across(target - waypoints[-1], away)) > SLIDE:
                waypoints = [target + self._force / self._profile.controller.stiffness]
            waypoints.append(waypoints[-1] + CLEARANCE * away)
        return Retreat(np.array([target, *waypoints]), self._profile)


class Retreat:
    """A path, followed at the retreat speed and for no more than the longest retreat."""

    def __init__(self, path: Array, profile: Profile) -> None:
        self._path = path
        self._marks = np.concatenate([[0.0], np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()])
        self._end = min(float(self._marks[-1]), profile.limits.retreat)
        self._speed = profile.limits.retreat_speed
        self._covered = 0.0

    @property
    def finished(self) -> bool:
        return self._covered >= self._end

    def advance(self, duration: float) -> Array:
        self._covered = min(self._covered + self._speed * duration, self._end)
        return np.array([np.interp(self._covered, self._marks, axis) for axis in self._path.T])
