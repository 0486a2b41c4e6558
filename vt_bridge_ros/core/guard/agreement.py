"""Whether the arm does what its target asks.

The controller's pull, stiffness times (target - pose), is a second estimate of the force. Pull and felt force cancel,
but for what friction, damping and inertia take. If they do not, the sensor lies or the controller does not hear.
"""

import math

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import CARTESIAN, ControllerKind, Profile
from vt_bridge_ros.core.geometry.poses import length, shorten
from vt_bridge_ros.core.units import nanoseconds, seconds

# The real stiffness may differ from the profile's by this share.
STIFFNESS_ERROR = 0.25
# What damping and inertia may take for each m/s of the tool's recent speed.
DRAG_N_S_M = {ControllerKind.IMPEDANCE: 150.0, ControllerKind.ADMITTANCE: 1500.0}
# Joint dampers add up to more at the tool, on an FR3 to 450 N s/m along the arm.
JOINT_SPACE_DRAG_N_S_M = 600.0
# A speed counts as recent for about this long.
SPEED_MEMORY_S = 0.1
# The target waits for this long before the guard trips.
LONGEST_DISAGREEMENT = nanoseconds(0.1)
# A tool that stays slower than this, for as long, under half the tolerated excess of pull has stalled.
STALLED_M_S = 0.005
# A stall counts as recent for this long.
STALL_MEMORY = nanoseconds(0.3)


class Agreement:
    def __init__(self, profile: Profile, now: int) -> None:
        self._tolerance, self._drag = profile.limits.disagreement, DRAG_N_S_M[profile.controller_kind]
        gains = profile.controller
        self._strongest_pull = gains.stiffness * gains.error_clip
        if profile.action_space != CARTESIAN:
            self._strongest_pull, self._drag = math.inf, JOINT_SPACE_DRAG_N_S_M
        self._speed, self._updated = 0.0, now
        self._since: int | None = None
        self._unstalled_at, self._stalled_until = now, now

    @property
    def holds(self) -> bool:
        return self._since is None

    def has_stalled(self, now: int) -> bool:
        """Whether pull has lately built up behind a still tool, which comes as a blow if the tool breaks free."""
        return now < self._stalled_until

    def check(self, pull: Array, force: Array, speed: float, now: int) -> str:
        """Compare two forces in base axes, at the tool's speed in m/s. Say so if they have disagreed for too long."""
        self._speed = max(speed, self._speed * math.exp(-seconds(now - self._updated) / SPEED_MEMORY_S))
        self._updated, pull = now, shorten(pull, self._strongest_pull)
        excess = length(pull + force)
        if excess < self._tolerance / 2 or speed > STALLED_M_S:
            self._unstalled_at = now
        elif now - self._unstalled_at > LONGEST_DISAGREEMENT:
            self._stalled_until = now + STALL_MEMORY
        if excess <= self._tolerance + STIFFNESS_ERROR * length(pull) + self._drag * self._speed:
            self._since = None
        elif self._since is None:
            self._since = now
        elif now - self._since > LONGEST_DISAGREEMENT:
            return (
                f"the controller's pull of {length(pull):.0f} N and the felt {length(force):.0f} N do not cancel; "
                "check that the controller hears its targets, and the sensor with `vt-bridge doctor`"
            )
        return ""
