"""The trial protocol: home, a new placement, tare, one recorded episode within the time limit, a verdict."""

from collections.abc import Sequence
from pathlib import Path

from vt_bridge_ros.data.provenance import Setting
from vt_bridge_ros.evaluation.trials import live
from vt_bridge_ros.evaluation.trials.plans import Trial, remaining_trials, set_aside
from vt_bridge_ros.evaluation.trials.referees import Referee
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.system.progress import progress
from vt_bridge_ros.system.records import Record


class EvaluationRecord(Record):
    """The contents of evaluate.json, which keeps a resumed evaluation from mixing the trials of different policies."""

    setting: Setting
    backbone: str
    corrector: str
    seed: int
    task: str
    instruction: str


def claim_folder(client: Client, out: Path, seed: int, task: str, instruction: str) -> None:
    """Record in `out` what is being evaluated, or refuse a folder that was begun with something else."""
    record = EvaluationRecord(
        setting=Setting.of(client.profile),
        backbone=client.health["backbone"].facts.get("checkpoint", ""),
        corrector=client.health["adapter"].facts.get("checkpoint", ""),
        seed=seed,
        task=task,
        instruction=instruction,
    )
    record.claim(out / "evaluate.json")


def run_trials(client: Client, referee: Referee, trials: Sequence[Trial], description: str) -> None:
    """Run the trials that have no bag yet, and repeat any that the referee voids. `description` labels the progress."""
    for trial in progress(remaining_trials(trials), description):
        while remaining_trials([trial]):
            _run_trial(client, referee, trial)


def _run_trial(client: Client, referee: Referee, trial: Trial) -> None:
    labels = referee.set_up(trial.method, trial.seed)
    live.begin_episode(client, trial.path, labels)
    try:
        referee.watch()
        live.come_to_rest(client)
        verdict = referee.judge()
    except BaseException:
        live.abandon_episode(client, lambda _: set_aside(trial))
        raise
    live.close_bag(client, verdict)
