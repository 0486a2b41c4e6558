"""The timeout on each of the guard's inputs."""

import math

from vt_bridge_ros.core.units import SECOND, Now, nanoseconds, seconds


class Watchdog:
    """Detects a stale input: nothing has arrived for `max_age` seconds, or its stamp is that far from the clock."""

    def __init__(self, name: str, max_age: float) -> None:
        self.name = name
        self._max_age = nanoseconds(max_age)
        # The stamp of the last message, and the steady time of its arrival.
        self._last: Now | None = None

    def feed(self, stamp: int, now: Now) -> None:
        self._last = Now(stamp, now.steady)

    def silence(self, now: Now) -> float:
        """Return the nanoseconds since the last message arrived, or infinity before the first."""
        return math.inf if self._last is None else now.steady - self._last.steady

    def silence_report(self, now: Now) -> str:
        return f"the {self.name} has been silent for {self.silence(now) / SECOND:.2f} s; check its publisher"

    def problem(self, now: Now) -> str:
        """Return a reason to trip if the input is missing or stale."""
        if self._last is None:
            return f"no {self.name}; check that its publisher runs and that the profile names the right topic"
        age = now.ros - self._last.ros
        silence = self.silence(now)
        # Messages take time to arrive, so the last stamp of a silent stream expires just before the silence does.
        if silence > self._max_age or (age > self._max_age and silence > age / 2):
            return self.silence_report(now)
        if abs(age) > self._max_age:
            offset = f"{seconds(abs(age)):.2f} s in the {'past' if age > 0 else 'future'}"
            return f"the {self.name} is stamped {offset}; check delays and the clocks"
        return ""
