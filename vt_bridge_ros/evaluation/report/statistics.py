"""Success rates and their differences, with confidence intervals and a significance test."""

from math import comb, sqrt
from statistics import NormalDist
from typing import NamedTuple

# 95% of a normal distribution lies within this many standard deviations of its mean.
Z_95 = NormalDist().inv_cdf(0.975)


class Rate(NamedTuple):
    """A success rate. It prints as "1/2 = 50% [9, 91]", with its confidence interval in percent."""

    successes: int
    trials: int

    @property
    def fraction(self) -> float:
        return self.successes / self.trials

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% score interval, which stays sensible for few trials and at 0 or 100%.

        For k successes in n trials it is (k + z²/2 ± z sqrt(k (n - k) / n + z²/4)) / (n + z²).
        """
        k = self.successes
        n = self.trials
        if n == 0:
            return 0.0, 1.0
        centre = k + Z_95**2 / 2
        half_width = Z_95 * sqrt(k * (n - k) / n + Z_95**2 / 4)
        denominator = n + Z_95**2
        return max((centre - half_width) / denominator, 0.0), min((centre + half_width) / denominator, 1.0)

    def __str__(self) -> str:
        if self.trials == 0:
            return "n/a"
        low, high = self.interval
        return f"{self.successes}/{self.trials} = {self.fraction:.0%} [{100 * low:.0f}, {100 * high:.0f}]"


class Paired(NamedTuple):
    """The outcomes of two methods in pairs of trials. It prints as the difference of their rates, in percent."""

    pairs: int
    # The pairs in which only the first method succeeded, and those in which only the second did.
    only_one: int
    only_other: int

    @property
    def interval(self) -> tuple[float, float]:
        """Agresti and Min's 95% interval of the first method's rate minus the second's.

        It is Wald's interval, (b - c ± z sqrt(b + c - (b - c)² / n)) / n, after adding 1/2 to each of the four counts.
        """
        n = self.pairs + 2
        b = self.only_one + 0.5
        c = self.only_other + 0.5
        centre = (b - c) / n
        half_width = Z_95 * sqrt(b + c - (b - c) ** 2 / n) / n
        return max(centre - half_width, -1.0), min(centre + half_width, 1.0)

    @property
    def p(self) -> float:
        """The two-sided p-value of McNemar's exact test: a binomial test on the pairs whose outcomes differ."""
        discordant = self.only_one + self.only_other
        tail = sum(comb(discordant, k) for k in range(min(self.only_one, self.only_other) + 1))
        all_outcomes: int = 2**discordant
        return min(2 * tail / all_outcomes, 1.0)

    def __str__(self) -> str:
        low, high = self.interval
        difference = 100 * (self.only_one - self.only_other) / self.pairs
        return f"{difference:+.0f} [{100 * low:+.0f}, {100 * high:+.0f}]"


def round_interval(interval: tuple[float, float]) -> list[float]:
    """Return an interval as results.json holds it."""
    return [round(bound, 4) for bound in interval]
