"""Telling a carried weight from a contact that presses down on the tool."""

from vt_bridge_ros.core.arrays import Wrench
from vt_bridge_ros.core.guard.contact import MIN_WEIGHT_N, possible_weight

# The arm at first carries this much less than it measures. The shortfall then grows at this rate, up to the maximum.
INITIAL_SHORTFALL_N = 4.0
SHORTFALL_RATE_N_S = 40.0
MAX_SHORTFALL_N = 8.0
# The load is a weight once the tool has sunk this much further than a contact of the minimum stiffness explains.
MAX_SINK_M = 0.0006
MIN_OVERHEAD_STIFFNESS_N_M = 4000.0
# A light load that has neither fallen nor sunk after this long is a weight too.
PROBE_TIMEOUT_S = 0.4
# A weight's inertia explains a fall of the force by up to this much.
MAX_INERTIAL_N = 4.0
# The arm carries at most this much more than it measured at first.
MAX_EXTRA_N = 1.0
# The time constant of the low-pass filter on the downward force.
FILTER_S = 0.015


class WeightProbe:
    """Finds out whether a downward force is a weight, by carrying a little less than is measured.

    The force of a contact then falls. That of a weight stays, and the tool begins to sink. `carried` is the wrench to
    hold up, in base axes. It stays valid after the probe, when `is_running` has become False.
    """

    def __init__(self, wrench: Wrench, height: float) -> None:
        self._initial = possible_weight(wrench)
        self._initial_height = height
        self.carried = self._initial
        self.is_running = bool(self._initial.any())
        # The filtered downward force, in N.
        self._downward = -float(self._initial[2])
        self._elapsed_s = 0.0
        # The height at which the load proved to be a weight, if it has.
        self._confirmed_height: float | None = None

    @property
    def force_is_falling(self) -> bool:
        """Whether the force has fallen by more than a weight's inertia explains, so that the tool may come down."""
        return self.is_running and -self._initial[2] - self._downward > MAX_INERTIAL_N

    def update(self, downward: float, height: float, duration: float, *, in_handover: bool) -> None:
        """Take the downward force in N and the tool's height in m, `duration` seconds after the last."""
        if not self.is_running and self._confirmed_height is None:
            return
        initial = -self._initial[2]
        carried = -self.carried[2]
        self._elapsed_s += duration
        self._downward += (downward - self._downward) * min(duration / FILTER_S, 1)
        weight = min(self._downward, initial + MAX_EXTRA_N)
        sink = self._initial_height - height - max(initial - self._downward, 0) / MIN_OVERHEAD_STIFFNESS_N_M
        # The joints' friction may hold up a light weight all by itself.
        is_stuck = self._elapsed_s > PROBE_TIMEOUT_S and initial < MAX_SHORTFALL_N and not in_handover

        if self._confirmed_height is not None:
            # A weight reads lighter while it gathers speed, so the estimate may rise. It does so only while the tool
            # is low, since a contact would grow with each newton that is carried.
            if height < self._confirmed_height:
                carried = max(carried, weight)
        elif self._downward < MIN_WEIGHT_N:
            self.is_running = False
            carried = 0.0
        elif sink > MAX_SINK_M or is_stuck:
            self.is_running = False
            self._confirmed_height = height
            carried = weight
        else:
            shortfall = min(INITIAL_SHORTFALL_N + SHORTFALL_RATE_N_S * self._elapsed_s, MAX_SHORTFALL_N)
            carried = min(carried, max(self._downward - shortfall, 0))
        self.carried = self._initial * (carried / initial)
