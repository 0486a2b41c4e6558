"""Running what a benchmark's cells still lack, stage by stage, and adding up their trials."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from vt_bridge_ros.benchmark import records, stages
from vt_bridge_ros.benchmark.cells import Cell
from vt_bridge_ros.data.datasets.residuals import INDEX_FILE
from vt_bridge_ros.evaluation.report.results import Row
from vt_bridge_ros.evaluation.trials.offline import recording_jobs
from vt_bridge_ros.evaluation.trials.plans import Trial
from vt_bridge_ros.system.workers import Job, workers


def run_benchmark(cells: Sequence[Cell]) -> list[Row]:
    """Return a row for each task, condition and method, in which the trials of all seeds are pooled."""
    groups: dict[tuple[str, str, str], list[Cell]] = {}
    for cell in cells:
        cell.claim()
        groups.setdefault((cell.task, cell.condition, cell.method.name), []).append(cell)
    # For each task, the cell with the most demonstrations. The others use the first of them.
    largest = {cell.folder: cell for cell in sorted(cells, key=lambda cell: len(cell.demonstrations))}
    untrained = [cell for cell in cells if not cell.backbone.exists()]
    corrected = [cell for cell in cells if cell.corrector]
    # The report shows the first trial of each method.
    filmed = {group[0].trials[0] for group in groups.values() if not group[0].condition}
    with workers(abrupt=True) as run:
        run([job for cell in largest.values() for job in recording_jobs(cell.profile, cell.demonstrations)], "record")
        run(_missing(stages.dataset, untrained, lambda cell: cell.dataset), "datasets")
        run(_missing(stages.finetune, untrained, lambda cell: cell.backbone), "backbones")
        run(_missing(stages.residuals, corrected, lambda cell: cell.residuals / INDEX_FILE), "residuals")
        run(_missing(stages.train, corrected, lambda cell: cell.corrector), "correctors")
        run(_missing_trials(cells, filmed), "trials")
    robot = cells[0].profile.robot
    return [
        Row(task, robot, method, True, [records.read(trial) for cell in group for trial in cell.trials], 0, condition)
        for (task, condition, method), group in groups.items()
    ]


def _missing(stage: Callable[[Cell], None], cells: Sequence[Cell], output: Callable[[Cell], Path | None]) -> list[Job]:
    """Return one job for each output that is not there, however many cells share it."""
    by_output = {output(cell): cell for cell in cells}
    return [partial(stage, cell) for path, cell in by_output.items() if path and not path.exists()]


def _missing_trials(cells: Sequence[Cell], filmed: set[Trial]) -> list[Job]:
    """Return one job for each trial that has no record, or that is to be filmed and has no bag."""
    jobs: dict[Path, Job] = {}
    for cell in cells:
        for trial in cell.trials:
            if not records.path_of(trial).exists() or (trial in filmed and not trial.path.exists()):
                jobs[trial.path] = partial(stages.run_trial, cell, trial, filmed=trial in filmed)
    return list(jobs.values())
