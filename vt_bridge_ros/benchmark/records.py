"""What is kept of a benchmark's trial. A bag of each would take a hundred times the room, and twice the time."""

from pathlib import Path

import numpy as np

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.data.labels import Labels, trial_outcome_labels
from vt_bridge_ros.evaluation.report.results import Rollout
from vt_bridge_ros.evaluation.trials.plans import Trial
from vt_bridge_ros.sim import rollout
from vt_bridge_ros.system.records import Record, read_record


class TrialRecord(Record):
    """One trial's outcome, and the curves that the report plots."""

    labels: Labels
    # When the episode began, in ns.
    start: int
    peak_force_n: float
    # Rows of time, desired height, executed height and true force.
    curves: list[tuple[float, float, float, float]]


def path_of(trial: Trial) -> Path:
    return trial.path.with_suffix(".json")


def write(trial: Trial, profile: Profile, run: rollout.Rollout) -> None:
    start = run.status.start
    labels = Labels.of_trial(run.trial, trial.path.name, profile.robot, trial.method).as_strings()
    labels |= trial_outcome_labels(run.trial, start + nanoseconds(profile.time_limit), run.trip)
    curves = np.column_stack([run.times, run.desired_heights, run.executed_heights, run.forces]).round(4).tolist()
    record = TrialRecord(
        labels=Labels.model_validate(labels), start=start, peak_force_n=run.peak_force, curves=curves or [(0, 0, 0, 0)]
    )
    record.write(path_of(trial))


def read(trial: Trial) -> Rollout:
    record = read_record(TrialRecord, path_of(trial), "run the benchmark again")
    time, desired, executed, force = np.array(record.curves).T
    return Rollout(trial.path, record.labels, record.start, time, desired, executed, force, record.peak_force_n)
