"""Recording the simulator's scripted demonstrations without a ROS graph, on all cores."""

from collections.abc import Sequence
from functools import partial

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.evaluation.trials.plans import Trial, remaining_trials
from vt_bridge_ros.sim.rig import record_demonstration
from vt_bridge_ros.system.workers import Job, workers


def recording_jobs(profile: Profile, trials: Sequence[Trial]) -> list[Job]:
    """Return a job for each demonstration that has no bag yet."""
    return [partial(record_demonstration, profile, trial.seed, trial.path) for trial in remaining_trials(trials)]


def record_in_process(profile: Profile, trials: Sequence[Trial]) -> None:
    with workers() as run:
        run(recording_jobs(profile, trials), "record")
