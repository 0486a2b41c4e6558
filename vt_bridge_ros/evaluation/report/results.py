"""What a set of judged bags adds up to."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.data.episodes import read_episode
from vt_bridge_ros.data.labels import Labels, Outcome, read_labels
from vt_bridge_ros.evaluation.report.statistics import Rate
from vt_bridge_ros.system.progress import progress, say

JUDGED = (Outcome.STRICT, Outcome.LOOSE, Outcome.FAILED)
HEADINGS = ("Task", "Method", "Strict", "Loose", "Strict once loose", "Peak force", "Trips", "Voided")


@dataclass(frozen=True)
class Rollout:
    """Curves over `time`, in seconds from `start` to the end of the motion."""

    path: Path
    labels: Labels
    start: int
    time: Array
    desired_height: Array
    executed_height: Array
    force: Array
    # From every sample, the retreat included.
    peak_force: float

    @property
    def strict(self) -> bool:
        return self.labels.outcome == Outcome.STRICT and not self.labels.trip

    @property
    def placement(self) -> str:
        """Trials of different methods that share it are a pair: a simulated scene, or a number of `evaluate`."""
        return (
            f"{self.path.parent}/{self.path.name.rpartition('_')[2]}"
            if self.labels.seed is None
            else str(self.labels.seed)
        )


@dataclass(frozen=True)
class Row:
    task: str
    robot: str
    method: str
    simulated: bool
    rollouts: list[Rollout]
    voided: int
    condition: str = ""

    @property
    def name(self) -> str:
        return f"{self.method}, {self.condition}" if self.condition else self.method

    @property
    def strict(self) -> Rate:
        return Rate(sum(rollout.strict for rollout in self.rollouts), len(self.rollouts))

    @property
    def loose(self) -> Rate:
        return Rate(
            sum(r.labels.outcome != Outcome.FAILED and not r.labels.trip for r in self.rollouts), len(self.rollouts)
        )

    @property
    def completion(self) -> Rate:
        """The paper's conditional completion: strict successes among the loose ones."""
        return Rate(self.strict.successes, self.loose.successes)

    @property
    def peaks(self) -> list[float]:
        return [round(rollout.peak_force, 1) for rollout in self.rollouts]

    @property
    def trips(self) -> int:
        return sum(bool(rollout.labels.trip) for rollout in self.rollouts)

    @property
    def aim_errors(self) -> list[float]:
        return [r.labels.aim_error_m for r in self.rollouts if r.labels.aim_error_m is not None]

    def cells(self) -> tuple[str, ...]:
        peaks = f"{min(self.peaks):.0f} to {max(self.peaks):.0f} N"
        return (
            self.task,
            self.name,
            *map(str, (self.strict, self.loose, self.completion, peaks, self.trips, self.voided)),
        )

    def as_json(self) -> dict[str, Any]:
        rates = {"strict": self.strict, "loose": self.loose, "completion": self.completion}
        return {
            "task": self.task,
            "robot": self.robot,
            "method": self.method,
            "condition": self.condition,
            "simulated": self.simulated,
            "trials": len(self.rollouts),
            "strict": self.strict.successes,
            "loose": self.loose.successes,
            "trips": self.trips,
            "voided": self.voided,
            "peak_force_n": max(self.peaks),
            "trial_peaks_n": self.peaks,
            "aim_errors_m": self.aim_errors,
            "intervals": {name: [round(bound, 4) for bound in rate.interval] for name, rate in rates.items()},
        }


def collect(bags: Sequence[Path], profile: Profile) -> tuple[list[Row], list[str]]:
    """The rows, and a line for each bag that has no verdict. A judged bag that cannot be read is an error."""
    groups: dict[tuple[str, str, str, bool], list[Rollout]] = {}
    voided: Counter[tuple[str, str, str, bool]] = Counter()
    left_out = []
    for bag in progress(bags, "report"):
        labels = read_labels(bag)
        method = labels.method + " (shadow)" * labels.shadow + " (reduced)" * labels.reduced
        key = (labels.task or labels.instruction, labels.robot or profile.robot, method, labels.simulated)
        if labels.outcome in JUDGED:
            groups.setdefault(key, []).append(_rollout(bag, profile))
        else:
            voided[key] += labels.outcome in (Outcome.VOID, Outcome.INTERRUPTED)
            trip = f", after a trip ({labels.trip})" if labels.trip else ""
            left_out.append(f"{bag.name}: its outcome is {labels.outcome}{trip}")
            say(f"left out {left_out[-1]}")
    if not groups:
        raise UserError("no bag has an outcome; run `vt-bridge evaluate`, or judge them with `vt-bridge episode mark`")
    return [Row(*key, rollouts, voided[key]) for key, rollouts in sorted(groups.items())], left_out


def table(rows: Sequence[Row]) -> str:
    lines = [HEADINGS, *(row.cells() for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def _rollout(bag: Path, profile: Profile) -> Rollout:
    try:
        episode = read_episode(bag, profile, images=False)
    except UserError as error:
        raise UserError(f"{bag}: {error}") from None
    step = profile.policy.step
    times = np.arange(episode.start, max(episode.end, episode.start) + step, step)
    desired = np.array([episode.sensors.space.pose(target)[2] for target in episode.desired.at(times)])
    force = np.linalg.norm(episode.wrenches(times, step)[:, :3], axis=1)
    curves = ((times - episode.start) / SECOND, desired, episode.sensors.pose.at(times)[:, 2], force)
    return Rollout(bag, episode.labels, episode.start, *curves, episode.peak_force)
