"""Paired comparisons of methods, on the object placements that both were tried on."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

from vt_bridge_ros.evaluation.report.results import Row
from vt_bridge_ros.evaluation.report.statistics import Paired, round_interval


class Comparison(NamedTuple):
    """The strict successes of two rows. `one` is the better method, or the one under no condition."""

    one: Row
    other: Row
    paired: Paired

    def as_json(self) -> dict[str, Any]:
        return {
            "task": self.one.task,
            "robot": self.one.robot,
            "one": self.one.name,
            "other": self.other.name,
            "pairs": self.paired.pairs,
            "only_one": self.paired.only_one,
            "only_other": self.paired.only_other,
            "interval": round_interval(self.paired.interval),
            "p": self.paired.p,
        }


def compare(rows: Sequence[Row]) -> list[Comparison]:
    """Compare each two methods of a task, and each method with itself under each condition."""
    ranked = sorted(rows, key=lambda row: (row.task, bool(row.condition), -row.strict.fraction))
    comparisons = []
    for one, other in combinations(ranked, 2):
        if _are_comparable(one, other):
            paired = _pair_trials(one, other)
            if paired.pairs:
                comparisons.append(Comparison(one, other, paired))
    return comparisons


def _are_comparable(one: Row, other: Row) -> bool:
    same_setup = (one.task, one.robot, one.simulated) == (other.task, other.robot, other.simulated)
    if not same_setup or one.condition:
        return False
    return not other.condition or other.method == one.method


def _pair_trials(one: Row, other: Row) -> Paired:
    one_succeeded = {rollout.placement: rollout.strict for rollout in one.rollouts}
    other_succeeded = {rollout.placement: rollout.strict for rollout in other.rollouts}
    shared = one_succeeded.keys() & other_succeeded.keys()
    outcomes = [(one_succeeded[placement], other_succeeded[placement]) for placement in shared]
    return Paired(pairs=len(outcomes), only_one=outcomes.count((True, False)), only_other=outcomes.count((False, True)))
