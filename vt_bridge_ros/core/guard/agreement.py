"""The check that the controller's spring force and the measured force agree.

The controller's pull, stiffness * (target - pose), is a second estimate of the force. Pull and measured force cancel,
except for what friction, damping and inertia take. If they do not, either the sensor is wrong or the controller does
not receive its targets.
"""

import math

from vt_bridge_ros.core.arrays import Vector3
from vt_bridge_ros.core.config.profile import CARTESIAN, ControllerKind, Profile
from vt_bridge_ros.core.geometry.poses import clip_norm, length
from vt_bridge_ros.core.guard.feedback import STILL_M_S
from vt_bridge_ros.core.units import nanoseconds, seconds

# The real stiffness may differ from the profile's by this fraction.
STIFFNESS_TOLERANCE = 0.25
# The force that damping and inertia may take for each m/s of the tool's recent speed.
CARTESIAN_DAMPING_N_S_M = {ControllerKind.IMPEDANCE: 150.0, ControllerKind.ADMITTANCE: 1500.0}
# Joint dampers add up to more at the tool, on an FR3 to 450 N s/m along the arm.
JOINT_SPACE_DAMPING_N_S_M = 600.0
# The recent speed is the peak speed, which decays with this time constant.
SPEED_DECAY_S = 0.1
# A disagreement that lasts this long trips the guard. Until then the target is held.
DISAGREEMENT_TIMEOUT_NS = nanoseconds(0.1)
# A tool has stalled once it has stood still for this long, with a force error of half the tolerance or more.
STALL_NS = nanoseconds(0.1)
# A stall counts as recent for this long.
RECENT_STALL_NS = nanoseconds(0.3)


class Agreement:
    """Compares the pull P with the measured force F throughout one motion. At a recent speed v, they agree while

    |P + F| <= limits.disagreement + STIFFNESS_TOLERANCE |P| + damping v
    """

    def __init__(self, profile: Profile, now: int) -> None:
        self._tolerance = profile.limits.disagreement
        if profile.action_space == CARTESIAN:
            self._damping = CARTESIAN_DAMPING_N_S_M[profile.controller_kind]
            self._max_pull = profile.controller.stiffness * profile.controller.error_clip
        else:
            self._damping = JOINT_SPACE_DAMPING_N_S_M
            self._max_pull = math.inf
        self._recent_speed = 0.0
        self._checked_at = now
        self._disagrees_since: int | None = None
        self._not_stalled_at = now
        self._stall_expires_at = now

    @property
    def agrees(self) -> bool:
        """Whether the two forces agreed at the last check."""
        return self._disagrees_since is None

    def has_stalled(self, now: int) -> bool:
        """Whether pull has recently built up behind a still tool. That causes an impact if the tool breaks free."""
        return now < self._stall_expires_at

    def check(self, pull: Vector3, force: Vector3, speed: float, now: int) -> str:
        """Compare pull and measured force, and return a reason to trip if they have disagreed for too long.

        Both are in N and base axes. `speed` is the tool's, in m/s.
        """
        decay = math.exp(-seconds(now - self._checked_at) / SPEED_DECAY_S)
        self._recent_speed = max(speed, self._recent_speed * decay)
        self._checked_at = now
        pull = clip_norm(pull, self._max_pull)
        error = length(pull + force)

        if error < self._tolerance / 2 or speed > STILL_M_S:
            self._not_stalled_at = now
        elif now - self._not_stalled_at > STALL_NS:
            self._stall_expires_at = now + RECENT_STALL_NS

        if error <= self._tolerance + STIFFNESS_TOLERANCE * length(pull) + self._damping * self._recent_speed:
            self._disagrees_since = None
        elif self._disagrees_since is None:
            self._disagrees_since = now
        elif now - self._disagrees_since > DISAGREEMENT_TIMEOUT_NS:
            return (
                f"the controller's pull of {length(pull):.0f} N and the felt {length(force):.0f} N do not cancel; "
                "check that the controller hears its targets, and the sensor with `vt-bridge doctor`"
            )
        return ""
