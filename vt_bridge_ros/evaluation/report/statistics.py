"""Success rates, and how sure they are."""

from math import comb, sqrt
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


class Paired(NamedTuple):
    """Of so many pairs of trials, those that only the one method won, and only the other."""

    pairs: int
    only_one: int
    only_other: int

    @property
    def interval(self) -> tuple[float, float]:
        """Agresti and Min's 95% interval of the difference between the two rates."""
        n, ahead, behind = self.pairs + 2, self.only_one + 0.5, self.only_other + 0.5
        centre, spread = (ahead - behind) / n, Z_95 * sqrt(ahead + behind - (ahead - behind) ** 2 / n) / n
        return max(centre - spread, -1.0), min(centre + spread, 1.0)

    @property
    def p(self) -> float:
        """McNemar's exact test, two-sided."""
        unequal = self.only_one + self.only_other
        tail = sum(comb(unequal, k) for k in range(min(self.only_one, self.only_other) + 1))
        return min(2 * tail / (1 << unequal), 1.0)

    def __str__(self) -> str:
        low, high = self.interval
        return f"{100 * (self.only_one - self.only_other) / self.pairs:+.0f} [{100 * low:+.0f}, {100 * high:+.0f}]"
