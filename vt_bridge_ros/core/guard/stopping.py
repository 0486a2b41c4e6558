"""The course of a stop: how long its release goes on, what is said of the force, and how it resumes after an outage."""

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import ControllerKind, Profile
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.guard.anchors import RELEASED_N, STILL_M_S, Senses
from vt_bridge_ros.core.guard.contact import Contact, magnitude, possible_weight
from vt_bridge_ros.core.guard.release import CLEARANCE_M, Release
from vt_bridge_ros.core.robot.spaces import space_of
from vt_bridge_ros.core.units import Now, nanoseconds, seconds

REMAINS = "Force remains on the tool; free it with `vt-bridge arm guide`"
MAY_REMAIN = "Force may remain on the tool; look before you reach in"
# The arm lags its target. It is at rest once it has been still for the first of these times, between the other two.
STILLNESS = nanoseconds(0.1)
SHORTEST_SETTLING = nanoseconds(0.2)
LONGEST_SETTLING = nanoseconds(2.0)
# A load that has not fallen for this long is reported. Targets go on, in case the controller begins to hear.
OVERDUE = nanoseconds(1.0)
TIMEOUT = nanoseconds(10.0)
# Some middleware counts a lost guard's publisher for 20 s, and until then CRISP takes no target from its successor.
NEW_GUARD_TIMEOUT = nanoseconds(40.0)
# With our own settings, a new guard is heard by then. Where nothing shows that it is heard, a guard sends this long.
HANDOVER = nanoseconds(3.5)
# Once the arm is seen again, its wrench gets this long.
DISCOVERY = nanoseconds(0.5)
# An arm that has moved further during an outage is no longer in the contact that the guard remembers.
MOVED_M = 0.008


class Outage:
    """The robot or the guard dropped out while the arm could move. The arm may have been moved since."""

    def __init__(self, *, new_guard: bool) -> None:
        self.new_guard = new_guard
        self._seen: int | None = None
        self._over = False

    def prolong(self) -> None:
        """The robot is still out, or out again."""
        self._seen, self._over = None, False

    def end_if_over(self, senses: Senses, now: Now) -> bool:
        """True once, when the release can begin."""
        if self._over or not senses.seen:
            return False
        self._seen = now.steady if self._seen is None else self._seen
        # A robot that has restarted may be letting a weight drop, so only a new guard waits for the wrench.
        self._over = senses.felt or not self.new_guard or now.steady - self._seen > DISCOVERY
        return self._over

    def starting_point(self, profile: Profile, sent: Array | None, senses: Senses) -> tuple[Array, Contact]:
        """The target that the controller presumably has, and the contact that the tool is presumably in."""
        space, measured, contact = space_of(profile), senses.configuration, senses.contact
        if senses.felt:
            return space.balancing(contact.wrench, measured), contact
        position, before = space.pose(measured)[:3], space.pose(contact.configuration)[:3]
        weight = possible_weight(contact.wrench)
        # The release may have taken it part of the way back before the outage.
        way, moved = contact.deflection, position - before
        retraced = min(max(float(moved @ way), 0) / max(float(way @ way), 1e-12), 1)
        if length(moved - retraced * way) > MOVED_M:
            contact = Contact(measured, weight, np.zeros(3))
        if self.new_guard and sent is not None:
            # The lost guard's last target holds, unless the arm has since moved away from it.
            goal = space.pose(sent)[:3]
            if length(goal - position) < length(goal - before) + CLEARANCE_M:
                return sent, contact
        return space.balancing(weight, measured), contact


class Stop:
    """`remark` says whether force remains. `weight` is the wrench of what the arm holds up."""

    def __init__(self, profile: Profile, outage: Outage | None, now: Now, *, by_hand: bool) -> None:
        """After guiding, what is felt is `by_hand`, and no force of ours."""
        self.is_over, self.remark, self.weight = False, "", np.zeros(6)
        self._profile, self._space, self._by_hand = profile, space_of(profile), by_hand
        self._new_guard = outage is not None and outage.new_guard
        self._is_impedance = profile.controller_kind == ControllerKind.IMPEDANCE
        self._release: Release | None = None
        self._began = self._worked = self._moved = now.steady
        self._was_loaded = False

    @property
    def fed_share(self) -> float:
        """The share of the last trusted wrench that an admittance controller is to be fed."""
        return self._release.fed_share if self._release else 1.0

    @property
    def went_unheard(self) -> bool:
        """Whether force is left because the arm has not followed the release's targets."""
        return bool(self.remark) and self._release is not None and not self._release.is_done

    def next_target(self, target: Array, senses: Senses, duration: float, now: Now) -> Array:
        if self._release is None or not self._release.suits(senses):
            self._release = Release(self._profile, self._space, target, senses, self._release)
            self._was_loaded = magnitude(senses.contact.wrench) > RELEASED_N
        release, elapsed = self._release, now.steady - self._began
        handing_over = self._new_guard and elapsed < HANDOVER
        target = release.step(senses, duration, may_be_deaf=handing_over)
        self.weight = release.weight

        # What the sensor's drift may explain is no force that remains.
        loaded = release.felt_load > self._profile.wrench.max_bias and not self._by_hand
        self.remark = REMAINS if loaded and release.stalled_s > seconds(OVERDUE) else ""
        if self._was_loaded and elapsed > OVERDUE and not (release.by_feel or release.is_done):
            self.remark = MAY_REMAIN
        timeout = NEW_GUARD_TIMEOUT if self._new_guard else TIMEOUT
        if release.by_feel and not loaded:
            timeout = OVERDUE
        # Without a wrench, only the tool's motion shows that the controller has heard.
        unheard = self._is_impedance and self._was_loaded and senses.seen and not (senses.felt or release.was_heard)
        if handing_over or (unheard and elapsed < HANDOVER) or (not release.is_done and elapsed < timeout):
            self._worked = now.steady
        if senses.speed >= STILL_M_S:
            self._moved = now.steady
        waited = now.steady - self._worked
        still = waited > SHORTEST_SETTLING and now.steady - self._moved > STILLNESS
        if still or waited > LONGEST_SETTLING:
            self._finish(senses, loaded=loaded, unheard=unheard)
        return target

    def _finish(self, senses: Senses, *, loaded: bool, unheard: bool) -> None:
        self.is_over = True
        if senses.seen and senses.felt:
            self.remark = REMAINS if loaded else ""
        elif self._was_loaded and (unheard or self.weight.any() or not (self._is_impedance and senses.seen)):
            # Under impedance, the pull of a controller that hears shows without a wrench that the force is off.
            self.remark = MAY_REMAIN
