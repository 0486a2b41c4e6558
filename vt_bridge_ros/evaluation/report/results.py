"""Reading judged bags into the report's rows, one for each task, robot and method."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.data.episodes import read_episode
from vt_bridge_ros.data.labels import Labels, Outcome, read_labels
from vt_bridge_ros.evaluation.report.statistics import Rate, round_interval
from vt_bridge_ros.system.progress import print_line, progress

JUDGED_OUTCOMES = (Outcome.STRICT, Outcome.LOOSE, Outcome.FAILED)
HEADINGS = ("Task", "Method", "Strict", "Loose", "Strict once loose", "Peak force", "Trips", "Voided")


@dataclass(frozen=True)
class Rollout:
    """One judged trial, with its curves from the start to the end of the motion."""

    path: Path
    labels: Labels
    # The stamp of the episode's start, ns.
    start: int
    # Seconds from the start.
    time: Array
    # The z of the target and of the tool in the base frame, m.
    desired_height: Array
    executed_height: Array
    # The magnitude of the contact force, N.
    force: Array
    # The highest force in any sensor sample, the retreat included, N.
    peak_force: float

    @property
    def strict(self) -> bool:
        """Whether the task was finished without a trip."""
        return self.labels.outcome == Outcome.STRICT and not self.labels.trip

    @property
    def loose(self) -> bool:
        """Whether the object was at least reached, without a trip."""
        return self.labels.outcome != Outcome.FAILED and not self.labels.trip

    @property
    def placement(self) -> str:
        """A key that is the same for trials of different methods with the object in the same place.

        It is the seed of a simulated scene, or else the folder and the number that `evaluate` gave the bag.
        """
        if self.labels.seed is not None:
            return str(self.labels.seed)
        number = self.path.name.rpartition("_")[2]
        return f"{self.path.parent}/{number}"


@dataclass(frozen=True)
class Row:
    """The trials of one method on one task and robot: a row of the report's table."""

    task: str
    robot: str
    method: str
    simulated: bool
    rollouts: list[Rollout]
    # How many trials were voided or interrupted. They are not among `rollouts`.
    voided: int
    # The benchmark's change to the usual setup, such as "drift".
    condition: str = ""

    @property
    def name(self) -> str:
        return f"{self.method}, {self.condition}" if self.condition else self.method

    @property
    def strict(self) -> Rate:
        return Rate(sum(rollout.strict for rollout in self.rollouts), len(self.rollouts))

    @property
    def loose(self) -> Rate:
        return Rate(sum(rollout.loose for rollout in self.rollouts), len(self.rollouts))

    @property
    def completion(self) -> Rate:
        """The paper's conditional completion: strict successes among the loose ones."""
        return Rate(self.strict.successes, self.loose.successes)

    @property
    def peak_forces_n(self) -> list[float]:
        """Each trial's peak force, N."""
        return [round(rollout.peak_force, 1) for rollout in self.rollouts]

    @property
    def trips(self) -> int:
        return sum(bool(rollout.labels.trip) for rollout in self.rollouts)

    @property
    def aim_errors_m(self) -> list[float]:
        """How far from the object's centre the first touch was, for each simulated trial that touched it."""
        errors = [rollout.labels.aim_error_m for rollout in self.rollouts]
        return [error for error in errors if error is not None]

    def cells(self) -> tuple[str, ...]:
        """Return the row's text under each of the `HEADINGS`."""
        return (
            self.task,
            self.name,
            str(self.strict),
            str(self.loose),
            str(self.completion),
            f"{min(self.peak_forces_n):.0f} to {max(self.peak_forces_n):.0f} N",
            str(self.trips),
            str(self.voided),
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
            "peak_force_n": max(self.peak_forces_n),
            "trial_peaks_n": self.peak_forces_n,
            "aim_errors_m": self.aim_errors_m,
            "intervals": {name: round_interval(rate.interval) for name, rate in rates.items()},
        }


class _RowKey(NamedTuple):
    task: str
    robot: str
    method: str
    simulated: bool


def collect_rows(bags: Sequence[Path], profile: Profile) -> tuple[list[Row], list[str]]:
    """Return the sorted rows, and a line of text for each bag that was left out for lack of a verdict.

    A judged bag that cannot be read is an error.
    """
    rollouts: dict[_RowKey, list[Rollout]] = {}
    voided: Counter[_RowKey] = Counter()
    left_out = []
    for bag in progress(bags, "report"):
        labels = read_labels(bag)
        key = _row_key(labels, profile)
        if labels.outcome in JUDGED_OUTCOMES:
            rollouts.setdefault(key, []).append(_read_rollout(bag, profile))
            continue
        if labels.outcome in (Outcome.VOID, Outcome.INTERRUPTED):
            voided[key] += 1
        line = f"{bag.name}: its outcome is {labels.outcome}"
        if labels.trip:
            line += f", after a trip ({labels.trip})"
        left_out.append(line)
        print_line(f"left out {line}")
    if not rollouts:
        raise UserError("no bag has an outcome; run `vt-bridge evaluate`, or judge them with `vt-bridge episode mark`")
    rows = [Row(key.task, key.robot, key.method, key.simulated, rollouts[key], voided[key]) for key in sorted(rollouts)]
    return rows, left_out


def format_table(rows: Sequence[Row]) -> str:
    """Return the rows as plain text in aligned columns."""
    lines = [HEADINGS, *(row.cells() for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def _row_key(labels: Labels, profile: Profile) -> _RowKey:
    # The commissioning modes get rows of their own.
    method = labels.method
    if labels.shadow:
        method += " (shadow)"
    if labels.reduced:
        method += " (reduced)"
    return _RowKey(labels.task or labels.instruction, labels.robot or profile.robot, method, labels.simulated)


def _read_rollout(bag: Path, profile: Profile) -> Rollout:
    try:
        episode = read_episode(bag, profile, images=False)
    except UserError as error:
        raise UserError(f"{bag}: {error}") from None
    step = profile.policy.step
    times = np.arange(episode.start, max(episode.end, episode.start) + step, step)
    return Rollout(
        path=bag,
        labels=episode.labels,
        start=episode.start,
        time=(times - episode.start) / SECOND,
        desired_height=np.array([episode.sensors.space.pose(target)[2] for target in episode.desired.at(times)]),
        executed_height=episode.sensors.pose.at(times)[:, 2],
        force=np.linalg.norm(episode.wrenches(times, step)[:, :3], axis=1),
        peak_force=episode.peak_force,
    )
