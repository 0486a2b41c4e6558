"""Measuring how regularly a control loop runs."""

from vt_bridge_ros.core.units import SECOND, seconds

# A gap of more than this many periods between two ticks is an overrun.
OVERRUN_PERIODS = 1.5


class RateMonitor:
    """Measures a loop's rate, longest gap and overruns from the stamps of the samples that it answers.

    A loop that falls behind takes the newest sample and skips the rest, which shows as a gap between stamps.
    """

    def __init__(self, rate_hz: int) -> None:
        self._overrun_gap_ns = OVERRUN_PERIODS * SECOND / rate_hz
        self._first_stamp = 0
        self._last_stamp = 0
        self._ticks = 0
        self._overruns = 0
        self._max_gap_ns = 0

    def tick(self, stamp: int) -> bool:
        """Count a tick and return True, unless its sample is no newer than the last one."""
        if stamp <= self._last_stamp:
            return False
        if self._ticks == 0:
            self._first_stamp = stamp
        else:
            gap_ns = stamp - self._last_stamp
            self._max_gap_ns = max(self._max_gap_ns, gap_ns)
            if gap_ns > self._overrun_gap_ns:
                self._overruns += 1
        self._last_stamp = stamp
        self._ticks += 1
        return True

    def summary(self) -> dict[str, str]:
        """Return the figures as entries for a heartbeat. There are none before the second tick."""
        if self._ticks < 2:
            return {}
        rate_hz = (self._ticks - 1) / seconds(self._last_stamp - self._first_stamp)
        return {
            "rate_hz": f"{rate_hz:.0f}",
            "worst_gap_ms": f"{self._max_gap_ns / 1e6:.1f}",
            "overruns": str(self._overruns),
        }
