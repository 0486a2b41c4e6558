"""What a benchmark compares, and where each part of it is kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from zlib import crc32

from vt_bridge_ros.core.config.profile import CARTESIAN, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import BACKBONE
from vt_bridge_ros.correctors import methods
from vt_bridge_ros.data.provenance import Poses
from vt_bridge_ros.evaluation.trials.plans import Trial, demonstration_plan, trial_plan
from vt_bridge_ros.sim.task import SHIPPED, find_task, task_file
from vt_bridge_ros.system.profiles import with_simulation
from vt_bridge_ros.system.records import Record

BACKBONE_DESIRED = "backbone-desired"
METHODS = (*methods.CORRECTORS, BACKBONE, BACKBONE_DESIRED)
NO_FORCE = "no-force"
FEWER = {"10-demonstrations": 10, "25-demonstrations": 25}
# Changes of the profile's `sim` section, which only the trials meet.
UNSEEN = {"soft": {"stiffness_share": 0.8}, "drift": {"drift": 4.0}, "delay": {"wrench_delay": 0.02}}
CONDITIONS = (NO_FORCE, *FEWER, *UNSEEN)


class TaskRecord(Record):
    """All that decides what is kept for a task, besides what the folders' names say."""

    profile: str
    task_source: str
    backbone_steps: int
    corrector_steps: int | None


@dataclass(frozen=True)
class Study:
    out: Path
    demonstrations: int
    trials: int
    backbone_steps: int
    corrector_steps: int | None


@dataclass(frozen=True)
class Cell:
    """One method on one task, from one training seed, under one condition or none."""

    study: Study
    profile: Profile
    task: str
    method: str
    seed: int
    condition: str

    @property
    def folder(self) -> Path:
        return self.study.out / self.profile.robot / self.task

    @property
    def demonstrations(self) -> list[Trial]:
        """All seeds learn from the same ones."""
        return demonstration_plan(
            self.folder / "demonstrations", FEWER.get(self.condition, self.study.demonstrations), 0
        )

    @property
    def poses(self) -> Poses:
        return Poses.DESIRED if self.method == BACKBONE_DESIRED else Poses.EXECUTED

    @property
    def backbone(self) -> Path:
        return self._models / f"backbone-{self.poses}"

    @property
    def residuals(self) -> Path:
        return self._models / "residuals"

    @property
    def corrector(self) -> Path | None:
        return self._models / self.method if self.method in methods.CORRECTORS else None

    @property
    def trials(self) -> list[Trial]:
        folder = self._models / "trials" / ("plain" if self.condition in ("", *FEWER) else self.condition)
        return trial_plan(folder, [self.method], self.study.trials, self.seed)

    def claim(self) -> None:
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
    names: Sequence[str],
    seeds: Sequence[int],
    conditions: Sequence[str],
) -> list[Cell]:
    """Without tasks or methods, all. The dual-rate presets and vt-bridge-streaming run only when they are named."""
    if not profile.sim:
        raise UserError("the benchmark runs only on mocks; give a profile that has a `sim` section, or use `evaluate`")
    anywhere = (*methods.TRANSFORMERS, BACKBONE, BACKBONE_DESIRED)
    possible = METHODS if profile.action_space == CARTESIAN else anywhere
    usual = [each for each in possible if each not in (methods.AGGRESSIVE, methods.CONSERVATIVE, methods.STREAMING)]
    chosen = dict.fromkeys(methods.choose("method", each, possible) for each in names or usual)
    varied = dict.fromkeys(["", *(methods.choose("condition", each, CONDITIONS) for each in conditions)])
    files = {task_file(each): find_task(each).name for each in tasks or SHIPPED}
    if len(set(files.values())) < len(files):
        raise UserError("two tasks have the same name; give each its own")
    return [
        Cell(study, with_simulation(profile, task=str(path)), task, method, seed, condition)
        for (path, task), seed, condition, method in product(files.items(), dict.fromkeys(seeds), varied, chosen)
        if condition != NO_FORCE or method in methods.CORRECTORS
    ]
