"""The age of the guard's inputs."""

import math

from vt_bridge_ros.core.units import SECOND, Now, nanoseconds, seconds


class Watchdog:
    """An input is stale when nothing new has arrived for a while, or when what arrives is already old."""

    def __init__(self, name: str, max_age: float) -> None:
        self.name = name
        self._max_age = nanoseconds(max_age)
        self._last: Now | None = None

    def feed(self, stamp: int, now: Now) -> None:
        self._last = Now(stamp, now.steady)

    def silence(self, now: Now) -> float:
        """In nanoseconds, and infinite before the first input."""
        return math.inf if self._last is None else now.steady - self._last.steady

    def silence_report(self, now: Now) -> str:
        return f"the {self.name} has been silent for {self.silence(now) / SECOND:.2f} s; check its publisher"

    def problem(self, now: Now) -> str:
        if self._last is None:
            return f"no {self.name}; check that its publisher runs and that the profile names the right topic"
        age, silence = now.ros - self._last.ros, self.silence(now)
        # Each message takes a while, so the last of a silent stream is too old just before the silence is too long.
        if silence > self._max_age or (age > self._max_age and silence > age / 2):
            return self.silence_report(now)
        if abs(age) > self._max_age:
            offset = f"{seconds(abs(age)):.2f} s in the {'past' if age > 0 else 'future'}"
            return f"the {self.name} is stamped {offset}; check delays and the clocks"
        return ""
