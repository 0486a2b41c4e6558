"""The course of a stop: how long its release goes on, and whether the user is warned that force remains."""

from vt_bridge_ros.core.arrays import Configuration, Wrench, zeros
from vt_bridge_ros.core.config.profile import ControllerKind, Profile
from vt_bridge_ros.core.guard.contact import wrench_magnitude
from vt_bridge_ros.core.guard.feedback import STILL_M_S, Feedback
from vt_bridge_ros.core.guard.outage import Outage
from vt_bridge_ros.core.guard.release import RELEASED_N, Release, start_release
from vt_bridge_ros.core.robot.spaces import space_of
from vt_bridge_ros.core.units import Now, nanoseconds, seconds

FORCE_REMAINS = "Force remains on the tool; free it with `vt-bridge arm guide`"
FORCE_MAY_REMAIN = "Force may remain on the tool; look before you reach in"
# The arm lags its target, so a stop goes on after its release until the tool has been still for this long.
STILL_NS = nanoseconds(0.1)
# The bounds on that wait.
MIN_SETTLING_NS = nanoseconds(0.2)
MAX_SETTLING_NS = nanoseconds(2.0)
# A load that has not fallen for this long is reported. Targets go on, in case the controller begins to receive them.
OVERDUE_NS = nanoseconds(1.0)
RELEASE_TIMEOUT_NS = nanoseconds(10.0)
# Some middleware counts a lost guard's publisher for 20 s, and until then CRISP takes no target from its successor.
NEW_GUARD_RELEASE_TIMEOUT_NS = nanoseconds(40.0)
# With our own DDS settings, a controller accepts a new guard within this time. Any guard sends for this long where
# nothing shows that its targets arrive.
HANDOVER_NS = nanoseconds(3.5)


class Stop:
    """Runs releases from the end of a motion until the arm is at rest, a new one whenever the feedback changes."""

    def __init__(self, profile: Profile, outage: Outage | None, now: Now, *, after_guiding: bool) -> None:
        """Begin the stop. With `after_guiding`, a measured load is the user's hand, and is not reported."""
        self.is_over = False
        # FORCE_REMAINS, FORCE_MAY_REMAIN or empty.
        self.warning = ""
        # The wrench of what the arm carries.
        self.weight: Wrench = zeros(6)
        self._profile = profile
        self._space = space_of(profile)
        self._after_guiding = after_guiding
        self._new_guard = outage is not None and outage.new_guard
        self._is_impedance = profile.controller_kind == ControllerKind.IMPEDANCE
        self._release: Release | None = None
        # Whether the tool was loaded when the present release began.
        self._was_loaded = False
        self._started_at = now.steady
        self._releasing_at = now.steady
        self._moved_at = now.steady

    @property
    def wrench_scale(self) -> float:
        """The fraction of the last trusted wrench that an admittance controller is to be fed."""
        return self._release.wrench_scale if self._release else 1.0

    @property
    def was_ignored(self) -> bool:
        """Whether force is left because the arm has not followed the release's targets."""
        return bool(self.warning) and self._release is not None and not self._release.is_done

    def next_target(self, target: Configuration, feedback: Feedback, duration: float, now: Now) -> Configuration:
        """Return the target `duration` seconds after `target`, and update `is_over`, `warning` and `weight`."""
        if self._release is None or not self._release.is_valid_for(feedback):
            self._release = start_release(self._profile, self._space, target, feedback, self._release)
            self._was_loaded = wrench_magnitude(feedback.contact.wrench) > RELEASED_N
        release = self._release
        elapsed = now.steady - self._started_at
        in_handover = self._new_guard and elapsed < HANDOVER_NS
        target = release.step(feedback, duration, in_handover=in_handover)
        self.weight = release.weight

        # A load that the sensor's drift may explain does not count as force that remains.
        is_loaded = release.measured_load > self._profile.wrench.max_bias and not self._after_guiding
        if self._was_loaded and elapsed > OVERDUE_NS and not release.is_closed_loop and not release.is_done:
            self.warning = FORCE_MAY_REMAIN
        elif is_loaded and release.stalled_s > seconds(OVERDUE_NS):
            self.warning = FORCE_REMAINS
        else:
            self.warning = ""

        # Without a wrench, only the tool's motion shows that the controller receives the targets.
        awaits_response = (
            self._is_impedance
            and self._was_loaded
            and feedback.has_pose
            and not feedback.has_wrench
            and not release.has_responded
        )
        is_releasing = not release.is_done and elapsed < self._timeout(release, is_loaded=is_loaded)
        if in_handover or (awaits_response and elapsed < HANDOVER_NS) or is_releasing:
            self._releasing_at = now.steady
        if feedback.speed >= STILL_M_S:
            self._moved_at = now.steady
        settling = now.steady - self._releasing_at
        has_settled = settling > MIN_SETTLING_NS and now.steady - self._moved_at > STILL_NS
        if has_settled or settling > MAX_SETTLING_NS:
            self._finish(feedback, is_loaded=is_loaded, awaits_response=awaits_response)
        return target

    def _timeout(self, release: Release, *, is_loaded: bool) -> int:
        """Return the time from the stop's start after which an unfinished release is given up."""
        if release.is_closed_loop and not is_loaded:
            return OVERDUE_NS
        return NEW_GUARD_RELEASE_TIMEOUT_NS if self._new_guard else RELEASE_TIMEOUT_NS

    def _finish(self, feedback: Feedback, *, is_loaded: bool, awaits_response: bool) -> None:
        self.is_over = True
        if feedback.is_complete:
            self.warning = FORCE_REMAINS if is_loaded else ""
            return
        # Under impedance, the pull of a controller that responds shows without a wrench that the force is off.
        pull_shows_force = self._is_impedance and feedback.has_pose and not awaits_response
        if self._was_loaded and (self.weight.any() or not pull_shows_force):
            self.warning = FORCE_MAY_REMAIN
