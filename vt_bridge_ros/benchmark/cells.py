"""What a benchmark compares, and where each part of it is kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from vt_bridge_ros.core.config.profile import ActionSpace, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import BACKBONE
from vt_bridge_ros.correctors import user_file
from vt_bridge_ros.correctors.loading import find_method, load_corrector
from vt_bridge_ros.correctors.methods import BACKBONE_DESIRED, shipped_methods
from vt_bridge_ros.correctors.trainable import TrainableCorrector
from vt_bridge_ros.data.provenance import Poses
from vt_bridge_ros.evaluation.trials.plans import Trial, demonstration_plan, trial_plan
from vt_bridge_ros.sim.task import SHIPPED, find_task, task_file
from vt_bridge_ros.system.profiles import with_simulation
from vt_bridge_ros.system.records import Record

BACKBONES_ALONE = (BACKBONE, BACKBONE_DESIRED)
# The conditions: the corrector feels nothing, the models learn from fewer demonstrations, or the trials meet a
# change of the profile's `sim` section that the demonstrations did not.
NO_FORCE = "no-force"
FEWER_DEMONSTRATIONS = {"10-demonstrations": 10, "25-demonstrations": 25}
DISTURBANCES = {"soft": {"stiffness_share": 0.8}, "drift": {"drift": 4.0}, "delay": {"wrench_delay": 0.02}}
CONDITIONS = (NO_FORCE, *FEWER_DEMONSTRATIONS, *DISTURBANCES)


class TaskRecord(Record):
    """All that decides what is kept for a task, besides what the folders' names say."""

    # Checksums of the profile and of the task's file.
    profile: str
    task_source: str
    backbone_steps: int
    corrector_steps: int | None


@dataclass(frozen=True)
class Study:
    """The settings that all cells of a benchmark share."""

    out: Path
    demonstrations: int
    trials: int
    backbone_steps: int
    corrector_steps: int | None


class Candidate(NamedTuple):
    """A method to compare. A user's own has its file, and that file's contents when the benchmark began."""

    name: str
    file: Path | None = None
    source: bytes | None = None

    @property
    def folder_name(self) -> str:
        """It changes with a user's file, so that nothing of an earlier version is used again."""
        return self.name if self.source is None else f"{self.name}-{user_file.digest(self.source)[:8]}"


@dataclass(frozen=True)
class Cell:
    """One method on one task, from one training seed, under one condition or none."""

    study: Study
    profile: Profile
    task: str
    method: Candidate
    seed: int
    condition: str

    @property
    def folder(self) -> Path:
        return self.study.out / self.profile.robot / self.task

    @property
    def demonstrations(self) -> list[Trial]:
        """The demonstrations to learn from, which are the same for all seeds."""
        count = FEWER_DEMONSTRATIONS.get(self.condition, self.study.demonstrations)
        return demonstration_plan(self.folder / "demonstrations", count, 0)

    @property
    def poses(self) -> Poses:
        """Which poses the backbone learns."""
        return Poses.DESIRED if self.method.name == BACKBONE_DESIRED else Poses.EXECUTED

    @property
    def dataset(self) -> Path:
        return self.folder / f"dataset{len(self.demonstrations)}-{self.poses}"

    @property
    def backbone(self) -> Path:
        return self._models / f"backbone-{self.poses}"

    @property
    def residuals(self) -> Path:
        return self._models / "residuals"

    @property
    def corrector(self) -> Path | None:
        return None if self.method.name in BACKBONES_ALONE else self._models / self.method.folder_name

    @property
    def trials(self) -> list[Trial]:
        changes_trials = self.condition == NO_FORCE or self.condition in DISTURBANCES
        folder = self._models / "trials" / (self.condition if changes_trials else "plain")
        if self.method.source is not None:
            folder /= self.method.folder_name
        return trial_plan(folder, [self.method.name], self.study.trials, self.seed)

    def claim(self) -> None:
        """Mark the task's folder with these settings, or refuse it if it was begun with others."""
        assert self.profile.sim
        settings = self.profile.model_dump_json(exclude_defaults=True, exclude={"sim": {"task"}}).encode()
        record = TaskRecord(
            profile=f"{crc32(settings):08x}",
            task_source=f"{crc32(task_file(self.profile.sim.task).read_bytes()):08x}",
            backbone_steps=self.study.backbone_steps,
            corrector_steps=self.study.corrector_steps,
        )
        record.claim(self.folder / "benchmark.json")

    @property
    def _models(self) -> Path:
        return self.folder / f"demonstrations{len(self.demonstrations)}-seed{self.seed}"


def choose_cells(
    study: Study,
    profile: Profile,
    tasks: Sequence[str],
    methods: Sequence[str],
    seeds: Sequence[int],
    conditions: Sequence[str],
) -> list[Cell]:
    """Return a cell for each combination. No tasks means all shipped ones, and no methods the usual ones."""
    if not profile.sim:
        raise UserError("the benchmark runs only on mocks; give a profile that has a `sim` section, or use `evaluate`")
    references = methods or _usual_methods(profile.action_space)
    candidates = dict.fromkeys(_candidate(reference, profile) for reference in references)
    if len({candidate.name for candidate in candidates}) < len(candidates):
        raise UserError("two correctors have the same `method`; give each its own")
    for condition in conditions:
        if condition.lower() not in CONDITIONS:
            raise UserError(f"no condition {condition!r}; choose from {', '.join(CONDITIONS)}")
    chosen_conditions = dict.fromkeys(["", *map(str.lower, conditions)])
    task_names = {task_file(task): find_task(task).name for task in tasks or SHIPPED}
    if len(set(task_names.values())) < len(task_names):
        raise UserError("two tasks have the same name; give each its own")
    combinations = product(task_names.items(), dict.fromkeys(seeds), chosen_conditions, candidates)
    return [
        Cell(study, with_simulation(profile, task=str(path)), task, candidate, seed, condition)
        for (path, task), seed, condition, candidate in combinations
        if not (condition == NO_FORCE and candidate.name in BACKBONES_ALONE)
    ]


def _usual_methods(space: ActionSpace) -> list[str]:
    shipped = shipped_methods().values()
    usual = [kind.method for kind in shipped if kind.benchmarked_by_default and space in kind.action_spaces]
    return [*usual, *BACKBONES_ALONE]


def _candidate(reference: str, profile: Profile) -> Candidate:
    if reference.lower() in BACKBONES_ALONE:
        return Candidate(reference.lower())
    method = find_method(reference, also=BACKBONES_ALONE)
    method.require_action_space(profile.action_space)
    if method.source is None:
        return Candidate(method.kind.method)
    if not issubclass(method.kind, TrainableCorrector):
        # A mistake in it then shows now, and not after minutes of training.
        load_corrector(reference, profile)
    return Candidate(method.kind.method, Path(reference).expanduser().resolve(), method.source)
