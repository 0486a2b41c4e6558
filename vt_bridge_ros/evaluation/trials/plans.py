"""Which episodes to run, where their bags go, and the seeds of their scenes."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.messages import TELEOP
from vt_bridge_ros.data.bags.folders import discard, rename_void_bag
from vt_bridge_ros.data.labels import Outcome, read_labels

# The longest plan. Each value of --seed has this many scenes to itself.
MAX_EPISODES = 10_000


class Trial(NamedTuple):
    """One episode to run: its bag, the method that moves the arm, and the seed of its simulated scene."""

    path: Path
    method: str
    seed: int


def demonstration_plan(out: Path, count: int, seed: int) -> list[Trial]:
    """Plan `count` scripted demonstrations.

    Demonstrations get the even scene seeds and trials the odd ones, so no trial's placement was ever demonstrated.
    """
    return [Trial(out / f"scripted_{seed}_{number:04d}", TELEOP, _even_seed(seed, number)) for number in range(count)]


def trial_plan(out: Path, methods: Sequence[str], count: int, seed: int) -> list[Trial]:
    """Plan `count` trials of each method.

    All methods run on one placement before the next, in shuffled order, so an evaluation cut short is still fair.
    """
    names = sorted(set(methods))
    trials = []
    for number in range(count):
        scene_seed = _even_seed(seed, number) + 1
        for index in np.random.default_rng([seed, number]).permutation(len(names)):
            trials.append(Trial(out / f"{names[index]}_{number:04d}", names[index], scene_seed))
    return trials


def _even_seed(seed: int, number: int) -> int:
    return 2 * (seed * MAX_EPISODES + number)


def set_aside(trial: Trial) -> None:
    """Move a trial's bag away, so that it can be run again.

    A demonstration is discarded. A policy's trial is only renamed, so that the report counts it as voided.
    """
    if trial.method == TELEOP:
        discard(trial.path)
    else:
        rename_void_bag(trial.path)


def remaining_trials(trials: Sequence[Trial]) -> list[Trial]:
    """Set aside the bags of interrupted and voided trials, then return the trials that have no bag."""
    for trial in trials:
        if trial.path.exists() and read_labels(trial.path).outcome in (Outcome.INTERRUPTED, Outcome.VOID):
            set_aside(trial)
    return [trial for trial in trials if not trial.path.exists()]
