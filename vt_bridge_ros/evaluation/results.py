"""What a set of judged bags adds up to."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.core.units import SECOND, Array
from vt_bridge_ros.data.episodes import read_episode
from vt_bridge_ros.data.labels import Labels, Outcome, read_labels
from vt_bridge_ros.evaluation.statistics import Rate
from vt_bridge_ros.system.progress import progress, say

JUDGED = (Outcome.STRICT, Outcome.LOOSE, Outcome.FAILED)
HEADINGS = ("Task", "Method", "Strict", "Loose", "Strict once loose", "Peak force", "Trips")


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


@dataclass(frozen=True)
class Row:
    task: str
    robot: str
    method: str
    simulated: bool
    rollouts: list[Rollout]

    @property
    def strict(self) -> Rate:
        return Rate(
            sum(r.labels.outcome == Outcome.STRICT and not r.labels.trip for r in self.rollouts), len(self.rollouts)
        )

    @property
    def loose(self) -> Rate:
        return Rate(sum(r.labels.outcome != Outcome.FAILED for r in self.rollouts), len(self.rollouts))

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
        return self.task, self.method, *map(str, (self.strict, self.loose, self.completion, peaks, self.trips))

    def as_json(self) -> dict[str, Any]:
        rates = {"strict": self.strict, "loose": self.loose, "completion": self.completion}
        return {
            "task": self.task,
            "robot": self.robot,
            "method": self.method,
            "simulated": self.simulated,
            "trials": len(self.rollouts),
            "strict": self.strict.successes,
            "loose": self.loose.successes,
            "trips": self.trips,
            "peak_force_n": max(self.peaks),
            "trial_peaks_n": self.peaks,
            "aim_errors_m": self.aim_errors,
            "intervals": {name: [round(bound, 4) for bound in rate.interval] for name, rate in rates.items()},
        }


def collect(bags: Sequence[Path], profile: Profile) -> tuple[list[Row], list[str]]:
    """The rows, and a line for each bag that has no verdict. A judged bag that cannot be read is an error."""
    groups: dict[tuple[str, str, str, bool], list[Rollout]] = {}
    left_out = []
    for bag in progress(bags, "report"):
        labels = read_labels(bag)
        if labels.outcome in JUDGED:
            key = (labels.task or labels.instruction, labels.robot or profile.robot, labels.method, labels.simulated)
            groups.setdefault(key, []).append(_rollout(bag, labels, profile))
        else:
            left_out.append(f"{bag.name}: its outcome is {labels.outcome}")
            say(f"left out {left_out[-1]}")
    if not groups:
        raise UserError("no bag has an outcome; run `vt-bridge evaluate`, or judge them with `vt-bridge episode mark`")
    return [Row(*key, rollouts) for key, rollouts in sorted(groups.items())], left_out


def table(rows: Sequence[Row]) -> str:
    lines = [HEADINGS, *(row.cells() for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def _rollout(bag: Path, labels: Labels, profile: Profile) -> Rollout:
    try:
        episode = read_episode(bag, profile, images=False, labels=labels)
    except UserError as error:
        raise UserError(f"{bag}: {error}") from None
    wrench, step = episode.sensors.wrench, profile.policy.step
    forces = np.linalg.norm(wrench.values[wrench.stamps >= episode.start, :3] - episode.bias[:3], axis=1)
    times = np.arange(episode.start, max(episode.end, episode.start) + step, step)
    desired, executed = (stream.at(times)[:, 2] for stream in (episode.desired, episode.sensors.pose))
    force = np.linalg.norm(episode.wrenches(times, step)[:, :3], axis=1)
    peak = float(forces[np.isfinite(forces)].max(initial=0))
    return Rollout(bag, episode.labels, episode.start, (times - episode.start) / SECOND, desired, executed, force, peak)
