"""Running what a benchmark's cells still lack, stage by stage, and adding up their trials."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from vt_bridge_ros.benchmark import records, stages
from vt_bridge_ros.benchmark.cells import Cell
from vt_bridge_ros.data.datasets.residuals import INDEX
from vt_bridge_ros.evaluation.report.results import Row
from vt_bridge_ros.evaluation.trials.offline import recording_jobs
from vt_bridge_ros.system.workers import Job, workers


def run_benchmark(cells: Sequence[Cell]) -> list[Row]:
    groups: dict[tuple[str, str, str], list[Cell]] = {}
    for cell in cells:
        cell.claim()
        groups.setdefault((cell.task, cell.condition, cell.method), []).append(cell)
    longest = {cell.folder: cell for cell in sorted(cells, key=lambda cell: len(cell.demonstrations))}
    corrected = [cell for cell in cells if cell.corrector]
    # The report shows the first trial of each method.
    shown = {group[0].trials[0] for group in groups.values() if not group[0].condition}
    with workers(abrupt=True) as run:
        run([job for cell in longest.values() for job in recording_jobs(cell.profile, cell.demonstrations)], "record")
        run(_missing(stages.train_backbone, cells, lambda cell: cell.backbone), "backbones")
        run(_missing(stages.replay_backbone, corrected, lambda cell: cell.residuals / INDEX), "residuals")
        run(_missing(stages.train_corrector, corrected, lambda cell: cell.corrector), "correctors")
        trials: dict[Path, Job] = {
            trial.path: partial(stages.run_trial, cell, trial, filmed=trial in shown)
            for cell in cells
            for trial in cell.trials
            if not records.path_of(trial).exists() or (trial in shown and not trial.path.exists())
        }
        run([*trials.values()], "trials")
    robot = cells[0].profile.robot
    return [
        Row(task, robot, method, True, [records.read(trial) for cell in group for trial in cell.trials], 0, condition)
        for (task, condition, method), group in groups.items()
    ]


def _missing(stage: Callable[[Cell], None], cells: Sequence[Cell], output: Callable[[Cell], Path | None]) -> list[Job]:
    """One job for each output that is not there, however many cells share it."""
    return [
        partial(stage, cell)
        for path, cell in {output(each): each for each in cells}.items()
        if path and not path.exists()
    ]
