"""Success rates, and how sure they are."""

from math import sqrt
from statistics import NormalDist
from typing import NamedTuple

Z_95 = NormalDist().inv_cdf(0.975)


class Rate(NamedTuple):
    successes: int
    trials: int

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% score interval, which stays sensible for few trials and at 0 or 100%."""
        k, n = self
        if not n:
            return 0.0, 1.0
        centre, spread = k + Z_95**2 / 2, Z_95 * sqrt(k * (n - k) / n + Z_95**2 / 4)
        return max((centre - spread) / (n + Z_95**2), 0.0), min((centre + spread) / (n + Z_95**2), 1.0)

    def __str__(self) -> str:
        if not self.trials:
            return "n/a"
        low, high = self.interval
        return (
            f"{self.successes}/{self.trials} = {self.successes / self.trials:.0%} [{100 * low:.0f}, {100 * high:.0f}]"
        )
