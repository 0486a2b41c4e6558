"""The benchmark's jobs, which do what the commands of the same names do.

Each runs in a worker process, and its output appears whole or not at all.
"""

import io
import shutil
from contextlib import redirect_stdout
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from vt_bridge_ros.backbones.checkpoints import MODEL_FOLDER
from vt_bridge_ros.backbones.loading import identify, load_backbone
from vt_bridge_ros.benchmark import records
from vt_bridge_ros.benchmark.cells import DISTURBANCES, NO_FORCE, Cell
from vt_bridge_ros.core.arrays import Configuration, Load
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.policy.checked_corrector import BROKEN
from vt_bridge_ros.core.policy.chunk import Backbone
from vt_bridge_ros.core.policy.corrector import Corrector, SensorSample
from vt_bridge_ros.correctors import user_file
from vt_bridge_ros.correctors.dual_rate.fixed_target import FixedTarget, has_fixed_target
from vt_bridge_ros.correctors.loading import Method, find_method, load_corrector
from vt_bridge_ros.data.bags.folders import rename_void_bag
from vt_bridge_ros.data.datasets.lerobot_export import export
from vt_bridge_ros.data.datasets.replaying import build_residuals
from vt_bridge_ros.data.provenance import ResidualRecord
from vt_bridge_ros.evaluation.trials.plans import Trial
from vt_bridge_ros.sim.rollout import roll_out
from vt_bridge_ros.system.files import new_folder
from vt_bridge_ros.system.profiles import with_simulation
from vt_bridge_ros.training import corrector as corrector_training

# That of `vt-bridge finetune`.
BATCH_SIZE = 32


class WithoutForce(Corrector):
    """Another corrector, with zeros in place of every load that it is given."""

    def __init__(self, corrector: Corrector) -> None:
        super().__init__(corrector.profile)
        self.method = corrector.method
        self.window_length = corrector.window_length
        self._corrector = corrector

    def begin_episode(self) -> None:
        self._corrector.begin_episode()

    def begin_chunk(self, plan: Configuration) -> None:
        self._corrector.begin_chunk(plan)

    def correct(self, window: Load, index: int) -> ArrayLike:
        return self._corrector.correct(np.zeros_like(window), index)

    def refine(self, sample: SensorSample) -> ArrayLike | None:
        return self._corrector.refine(sample._replace(load=np.zeros_like(sample.load)))


def dataset(cell: Cell) -> None:
    with redirect_stdout(io.StringIO()):
        export(_bags(cell), cell.profile, cell.dataset, cell.poses, "")


def finetune(cell: Cell) -> None:
    """Train the stand-in with lerobot's trainer, and keep only the finished model."""
    # Only here, since a worker that imports torch takes seconds to start.
    from vt_bridge_ros.training import finetune as trainer
    from vt_bridge_ros.training.recipes import STAND_IN, choose_recipe

    run = cell.backbone.with_name(f"{cell.backbone.name}-training")
    if not (run / MODEL_FOLDER).exists():
        # The workers would share one GPU, on which the same seed would not give the same result either.
        options = ["--policy.device=cpu"]
        recipe = choose_recipe(STAND_IN, cell.study.backbone_steps, BATCH_SIZE, cell.seed, options, lora=False, gpus=1)
        trainer.finetune(cell.dataset, run, recipe)
    with new_folder(cell.backbone) as folder:
        shutil.copytree(run / MODEL_FOLDER, folder)
    shutil.rmtree(run)


def residuals(cell: Cell) -> None:
    record = ResidualRecord.of(cell.profile, identify(str(cell.backbone), cell.profile), seed=cell.seed)
    with redirect_stdout(io.StringIO()):
        build_residuals(
            _bags(cell), cell.profile, partial(load_backbone, cell.backbone, cell.profile), record, cell.residuals
        )


def train(cell: Cell) -> None:
    assert cell.corrector
    name, file, source = cell.method
    method = Method(user_file.corrector_class(file, source), source) if file and source else find_method(name)
    corrector_training.train(cell.residuals, cell.corrector, method, steps=cell.study.corrector_steps, seed=cell.seed)


def run_trial(cell: Cell, trial: Trial, *, filmed: bool) -> None:
    """Run one trial and write its record. A `filmed` one also gets a bag, for the report's clip."""
    if cell.method.source:
        # The user has named this code, even if the folder was begun on another computer.
        user_file.trust(cell.method.source)
    backbone, corrector = _load_models(cell.backbone, cell.corrector, cell.profile.model_dump_json())
    if corrector and cell.condition == NO_FORCE:
        corrector = WithoutForce(corrector)
    if filmed and trial.path.exists():
        rename_void_bag(trial.path)
    profile = with_simulation(cell.profile, **DISTURBANCES.get(cell.condition, {}))
    rollout = roll_out(profile, trial.seed, backbone, corrector, trial.path if filmed else None)
    if BROKEN in rollout.trip:
        raise UserError(f"{cell.method.file or cell.method.name}, on {cell.task}: {rollout.trip}")
    records.write(trial, profile, rollout)


def _bags(cell: Cell) -> list[Path]:
    return [demonstration.path for demonstration in cell.demonstrations]


@lru_cache(1)
def _load_models(backbone: Path, corrector: Path | None, profile_json: str) -> tuple[Backbone, Corrector | None]:
    """A worker keeps its last models, since it runs one cell's trials one after another."""
    profile = Profile.model_validate_json(profile_json)
    if corrector is None:
        return load_backbone(backbone, profile), None
    if has_fixed_target(corrector, profile):
        return FixedTarget(corrector, profile), load_corrector(corrector, profile)
    return load_backbone(backbone, profile), load_corrector(corrector, profile)
