"""The trial protocol: home, a new placement, tare, one recorded episode within the time limit, a verdict."""

from collections.abc import Sequence
from pathlib import Path

from vt_bridge_ros.data.provenance import Setting
from vt_bridge_ros.evaluation.trials import live
from vt_bridge_ros.evaluation.trials.plans import Trial, remaining, set_aside
from vt_bridge_ros.evaluation.trials.referees import Referee
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.system.progress import progress
from vt_bridge_ros.system.records import Record


class EvaluationRecord(Record):
    """So that a resumed evaluation never mixes the trials of different policies."""

    setting: Setting
    backbone: str
    corrector: str
    seed: int
    task: str
    instruction: str


def claim_folder(client: Client, out: Path, seed: int, task: str, instruction: str) -> None:
    backbone, corrector = (client.health[node].facts.get("checkpoint", "") for node in ("backbone", "adapter"))
    setting = Setting.of(client.profile)
    record = EvaluationRecord(
        setting=setting, backbone=backbone, corrector=corrector, seed=seed, task=task, instruction=instruction
    )
    record.claim(out / "evaluate.json")


def run_trials(client: Client, referee: Referee, trials: Sequence[Trial], description: str) -> None:
    """Run those that have no bag yet, each until it is not voided."""
    for trial in progress(remaining(trials), description):
        while remaining([trial]):
            _run_trial(client, referee, trial)


def _run_trial(client: Client, referee: Referee, trial: Trial) -> None:
    live.begin_episode(client, trial.path, referee.set_up(trial.method, trial.seed))
    try:
        referee.watch()
        live.come_to_rest(client)
        verdict = referee.judge()
    except BaseException:
        live.abandon_episode(client, lambda _: set_aside(trial))
        raise
    live.close_bag(client, verdict)
