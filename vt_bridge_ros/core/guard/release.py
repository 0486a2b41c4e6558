"""Taking the force off: the targets that bring the tool to its anchor, under each kind of controller."""

import math
from typing import Self

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import JOINT, ControllerKind, Profile
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.guard.anchors import (
    LIGHT_N,
    RELEASED_N,
    STILL_M_S,
    Retracing,
    Senses,
    WeightTrial,
    Yielding,
    direction,
    shifted,
)
from vt_bridge_ros.core.guard.contact import magnitude
from vt_bridge_ros.core.robot.spaces import Space

# The target ends so far beyond the anchor that it draws the tool away with this force, or else this far.
# Under impedance that has to overcome the joints' friction.
CLEARANCE_N = {ControllerKind.IMPEDANCE: 2.5, ControllerKind.ADMITTANCE: 1.0}
CLEARANCE_M = 0.003
# A rigid arm has arrived when it is this close.
ARRIVED_M = 0.0002
# An impedance controller's pull falls at this rate, and more slowly as the tool gains speed.
UNLOADING_N_S = 280.0
# Joint dampers hold the tool back more. Once it backs off, the pull follows its speed at this rate, also below zero.
DAMPED_UNLOADING_N_S = 500.0
# Without a wrench, it falls faster where the target would otherwise be slower than this.
RETRACING_M_S = 0.4
# It stays within this of the felt force, which is harmless as a step if the controller hears only later.
LONGEST_LEAD_N = 18.0
# A tool that backs off this fast shows that its controller hears, which is then trusted for this long.
SIGN_OF_LIFE_M_S = 0.02
TRUSTED_S = 0.25
# An admittance controller lags by 0.7 s at 900 N/m. It is hurried with this stiffness more, and at most this pull.
SERVO_N_M = 4500.0
STRONGEST_SERVO_N = 115.0
# An old wrench and the pull that cancels it fade together at this rate. If that moves the arm, this much comes back.
FADING_N_S = 20.0
RESTORED_N = 4.0


class Release:
    """One release, for as long as it `suits` the guard's senses. It goes `by_feel` if the guard both sees and feels."""

    def __init__(self, profile: Profile, space: Space, target: Array, senses: Senses, earlier: Self | None) -> None:
        """It takes over what the `earlier` release of the same stop has found out about the sign and the weight."""
        self.by_feel = senses.seen and senses.felt
        self._profile, self._space, self._senses = profile, space, (senses.seen, senses.felt)
        self._is_impedance = profile.controller_kind == ControllerKind.IMPEDANCE
        self._is_well_damped = profile.action_space == JOINT
        self._clearance = min(CLEARANCE_N[profile.controller_kind], CLEARANCE_M * profile.controller.stiffness)
        self._target = target
        # The share of the last trusted wrench that an admittance controller is to be fed.
        self.fed_share, self._fades = 1.0, not (self._is_impedance or senses.felt) and senses.seen
        self._flipped: bool = earlier._flipped if earlier else False
        # Each new trial would let a weight sink a little further.
        self._trial: WeightTrial | None = earlier._trial if earlier else None
        if (earlier and earlier._is_contradicted) or self._has_wrong_sign(self._signed(senses), RELEASED_N):
            self._flipped, self._trial = not self._flipped, None
        signed = self._signed(senses)
        self._plan: Yielding | Retracing
        if self.by_feel:
            self._trial = self._trial or WeightTrial(signed.contact.wrench, space.pose(senses.configuration)[2])
            self._plan = Yielding(space, signed, profile.limits.retreat, self._trial)
        else:
            self._plan = Retracing(space, signed, profile.limits.retreat, rigid=not self._is_impedance)
        # The seconds since the tool last showed that its controller hears.
        self._silent_s, self._arrived = math.inf, True
        # The spring that is to be unloaded, its force in N, and how much of that is left.
        self._lead = space.difference(target, goal := self._goal())
        self._pull = self._left = max(magnitude(space.pull(target, goal)), 1e-9)
        distance = max(length(space.pose(target)[:3] - space.pose(goal)[:3]), CLEARANCE_M)
        self._stiffness = self._pull / distance
        if not self._is_impedance:
            # An admittance controller's damping makes a step of its target harmless.
            self._left = 0.0

    @property
    def weight(self) -> Array:
        return self._plan.weight

    @property
    def is_done(self) -> bool:
        if self._left > 0 or (self._fades and self.fed_share):
            return False
        return self._arrived if isinstance(self._plan, Retracing) else self._plan.is_done

    @property
    def felt_load(self) -> float:
        """In N, beside the weight. Zero if nothing is felt."""
        return magnitude(self._plan.load) if isinstance(self._plan, Yielding) else 0.0

    @property
    def stalled_s(self) -> float:
        """For how long the felt load has not fallen."""
        return self._plan.stalled_s if isinstance(self._plan, Yielding) else 0.0

    @property
    def was_heard(self) -> bool:
        """Whether the tool has shown, by backing off, that an impedance controller hears."""
        return self._silent_s < math.inf

    @property
    def _is_contradicted(self) -> bool:
        """Whether the tool's motion shows a wrong sign, under a load too light for the pull to show it."""
        return (
            self._is_impedance and not self._flipped and isinstance(self._plan, Yielding) and self._plan.is_contradicted
        )

    def suits(self, senses: Senses) -> bool:
        """False once the guard has lost or regained a sense, or the wrench has turned round."""
        if self._senses != (senses.seen, senses.felt) or self._is_contradicted:
            return False
        return not (self.by_feel and self._left >= 0 and self._has_wrong_sign(self._signed(senses), LIGHT_N))

    def step(self, senses: Senses, duration: float, *, may_be_deaf: bool) -> Array:
        """The next target. `may_be_deaf` says that the controller may not be hearing this guard yet."""
        if isinstance(self._plan, Yielding):
            self._plan.update(self._signed(senses), duration, may_be_deaf=may_be_deaf)
        elif self._is_impedance and senses.seen:
            self._arrived = not self._plan.untwist(senses)
        if self._is_impedance:
            self._target = self._unload_spring(senses, duration, may_be_deaf)
        else:
            had_arrived = self._arrived
            self._target = self._drive_back(senses)
            if self._fades:
                self._fade(magnitude(senses.contact.wrench), duration, had_arrived=had_arrived)
        return self._target

    def _has_wrong_sign(self, senses: Senses, least: float) -> bool:
        """Under impedance, a wrench above `least` newtons that equals the pull, instead of cancelling it."""
        wrench = senses.contact.wrench
        if not self._is_impedance or (size := magnitude(wrench)) <= least:
            return False
        return magnitude(self._space.pull(self._target, senses.configuration) - wrench) < size / 2

    def _signed(self, senses: Senses) -> Senses:
        if not self._flipped:
            return senses
        return senses._replace(contact=senses.contact._replace(wrench=-senses.contact.wrench))

    def _goal(self) -> Array:
        plan = self._plan
        return self._space.balancing(plan.weight - self._clearance * plan.away, plan.anchor)

    def _unload_spring(self, senses: Senses, duration: float, may_be_deaf: bool) -> Array:
        space, fastest = self._space, self._profile.limits.release_speed
        rate = UNLOADING_N_S if self.by_feel else max(UNLOADING_N_S, RETRACING_M_S * self._stiffness)
        rate = rate * max(1 - senses.speed / (1.2 * fastest), 0) if senses.seen else fastest * self._stiffness
        left = self._left if self._must_wait(senses, duration, may_be_deaf) else max(self._left - rate * duration, 0)
        if self._is_well_damped and self.by_feel and self._silent_s < TRUSTED_S:
            left = self._left - DAMPED_UNLOADING_N_S * (1 - senses.speed / fastest) * duration
            left = min(max(left, -self.felt_load / 2), self._pull)
        if self.by_feel:
            # A pull beyond the load only presses harder, so that part goes at once.
            left = min(left, self.felt_load + self._clearance)
        self._left = left
        if not (self.by_feel or left) and senses.seen and senses.speed < STILL_M_S and not may_be_deaf:
            # The pull is then the only measure of the force, as where a socket holds its plug.
            pull = space.pull(self._goal(), senses.configuration) + self.weight
            if magnitude(pull) > self._clearance + RELEASED_N:
                self._plan.anchor, self._plan.away = senses.configuration, direction(-pull)
        return space.normalised(space.displace(self._goal(), self._lead * (left / self._pull)))

    def _must_wait(self, senses: Senses, duration: float, may_be_deaf: bool) -> bool:
        """Whether the target is so far ahead that it would come as a blow to a controller that hears late."""
        away = self._plan.away
        self._silent_s = 0.0 if senses.twist @ away > SIGN_OF_LIFE_M_S else self._silent_s + duration
        hears = self._silent_s < TRUSTED_S
        # An old wrench says nothing of a tool that may be on its way out.
        if not self.by_feel and (self.was_heard or not may_be_deaf):
            return False
        # A well damped arm needs more lead to get going.
        if hears and senses.speed < 0.7 * self._profile.limits.release_speed:
            return False
        unanswered = self._space.pull(self._target, senses.configuration) + self._signed(senses).contact.wrench
        return bool(unanswered[:3] @ away[:3] > LONGEST_LEAD_N)

    def _fade(self, load: float, duration: float, *, had_arrived: bool) -> None:
        """Slowly, since a controller that hears no target keeps its pull, and would drive rigidly into the contact."""
        if self._arrived:
            self.fed_share = max(self.fed_share - FADING_N_S * duration / max(load, 1), 0)
        elif had_arrived:
            self.fed_share = min(self.fed_share + RESTORED_N / max(load, 1), 1)

    def _drive_back(self, senses: Senses) -> Array:
        """The controller moves at a speed in proportion to pull plus wrench. With an old wrench it is rigid."""
        space, plan, contact = self._space, self._plan, senses.contact
        stiffness, way = self._profile.controller.stiffness, np.zeros(3)
        if isinstance(plan, Yielding):
            goal = self._goal() if plan.active else space.balancing(contact.wrench, senses.configuration)
            if plan.active and contact.deflection @ plan.away[:3] > 0 and not plan.weight.any():
                way = contact.deflection
            most = STRONGEST_SERVO_N - self.felt_load
        else:
            goal = space.balancing(plan.weight if senses.felt else self.fed_share * contact.wrench, plan.anchor)
            if senses.seen:
                way = space.pose(plan.anchor)[:3] - space.pose(senses.configuration)[:3]
            most, self._arrived = STRONGEST_SERVO_N - stiffness * length(way), length(way) < ARRIVED_M
        if senses.speed > self._profile.limits.release_speed:
            return goal
        return shifted(space, goal, poses.shorten(SERVO_N_M * way, max(most, 0)) / stiffness)
