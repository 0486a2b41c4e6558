"""Methods against each other, on the placements that both met."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

from vt_bridge_ros.evaluation.report.results import Row
from vt_bridge_ros.evaluation.report.statistics import Paired


class Comparison(NamedTuple):
    one: Row
    other: Row
    paired: Paired

    def as_json(self) -> dict[str, Any]:
        names = {"task": self.one.task, "robot": self.one.robot, "one": self.one.name, "other": self.other.name}
        interval = [round(bound, 4) for bound in self.paired.interval]
        return {**names, **self.paired._asdict(), "interval": interval, "p": self.paired.p}


def compare(rows: Sequence[Row]) -> list[Comparison]:
    """Each two methods of a task, the better first, and each method with itself under each condition."""
    ranked = sorted(rows, key=lambda row: (row.task, bool(row.condition), -row.strict.successes / row.strict.trials))
    found = []
    for one, other in combinations(ranked, 2):
        alike = (one.task, one.robot, one.simulated) == (other.task, other.robot, other.simulated)
        if alike and not one.condition and (not other.condition or other.method == one.method):
            ours, theirs = ({each.placement: each.strict for each in row.rollouts} for row in (one, other))
            if pairs := [(ours[key], theirs[key]) for key in ours.keys() & theirs.keys()]:
                found.append(
                    Comparison(one, other, Paired(len(pairs), pairs.count((True, False)), pairs.count((False, True))))
                )
    return found
