"""Which episodes to run, where their bags go, and the seeds of their scenes."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.messages import TELEOP
from vt_bridge_ros.data.bags.folders import discard, make_way
from vt_bridge_ros.data.labels import Outcome, read_labels

MAX_EPISODES = 10_000


class Trial(NamedTuple):
    path: Path
    method: str
    seed: int


def demonstration_plan(out: Path, count: int, seed: int) -> list[Trial]:
    """Demonstrations get the even scene seeds and trials the odd ones, so no trial's placement was ever shown."""
    return [Trial(out / f"scripted_{seed}_{n:04d}", TELEOP, 2 * (seed * MAX_EPISODES + n)) for n in range(count)]


def trial_plan(out: Path, methods: Sequence[str], count: int, seed: int) -> list[Trial]:
    """Every method meets each placement, in shuffled order, so that an evaluation cut short is still a fair one."""
    names = sorted(set(methods))
    return [
        Trial(out / f"{names[index]}_{n:04d}", names[index], 2 * (seed * MAX_EPISODES + n) + 1)
        for n in range(count)
        for index in np.random.default_rng([seed, n]).permutation(len(names))
    ]


def set_aside(trial: Trial) -> None:
    """Make way for a repetition. A demonstration is discarded; a policy's trial stays, to be reported as voided."""
    (discard if trial.method == TELEOP else make_way)(trial.path)


def remaining(trials: Sequence[Trial]) -> list[Trial]:
    """The trials without a bag. One that was interrupted or voided is set aside, and run again."""
    for trial in trials:
        if trial.path.exists() and read_labels(trial.path).outcome in (Outcome.INTERRUPTED, Outcome.VOID):
            set_aside(trial)
    return [trial for trial in trials if not trial.path.exists()]
