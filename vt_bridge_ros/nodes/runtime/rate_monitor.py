"""How regularly a control loop really runs."""

from vt_bridge_ros.core.units import SECOND, seconds


class RateMonitor:
    """A loop that falls behind takes the newest sample and skips the rest, which shows as a gap between stamps."""

    def __init__(self, rate: int) -> None:
        self._overrun = 1.5 * SECOND / rate
        self._first = self._last = self._ticks = self._overruns = self._worst = 0

    def tick(self, stamp: int) -> bool:
        """Count a tick, unless its sample is no newer than the last."""
        if stamp <= self._last:
            return False
        gap = stamp - self._last if self._ticks else 0
        self._first, self._last, self._worst = self._first or stamp, stamp, max(self._worst, gap)
        self._ticks += 1
        self._overruns += gap > self._overrun
        return True

    def summary(self) -> dict[str, str]:
        if self._ticks < 2:
            return {}
        rate = (self._ticks - 1) / seconds(self._last - self._first)
        return {"rate_hz": f"{rate:.0f}", "worst_gap_ms": f"{self._worst / 1e6:.1f}", "overruns": str(self._overruns)}
