"""The benchmark's jobs. Each runs in a worker, and its output appears whole or not at all."""

import io
from contextlib import redirect_stdout
from functools import lru_cache, partial
from pathlib import Path

from vt_bridge_ros.backbones.loading import load_backbone
from vt_bridge_ros.benchmark import records
from vt_bridge_ros.benchmark.cells import NO_FORCE, UNSEEN, Cell
from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.policy.chunk import Backbone
from vt_bridge_ros.core.policy.corrector import Corrector, SensorSample
from vt_bridge_ros.correctors.checkpoint import has_fixed_target
from vt_bridge_ros.correctors.dual_rate import load_fixed_target
from vt_bridge_ros.correctors.loading import load_corrector
from vt_bridge_ros.data.bags.folders import make_way
from vt_bridge_ros.evaluation.trials.plans import Trial
from vt_bridge_ros.sim.rollout import roll_out
from vt_bridge_ros.system.profiles import with_simulation


class Numb(Corrector):
    """A corrector whose force input is zero."""

    def __init__(self, corrector: Corrector) -> None:
        self.method, self.window_length, self._corrector = corrector.method, corrector.window_length, corrector

    def begin_episode(self) -> None:
        self._corrector.begin_episode()

    def begin_chunk(self, plan: Array) -> None:
        self._corrector.begin_chunk(plan)

    def correct(self, window: Array, index: int) -> Array:
        return self._corrector.correct(0 * window, index)

    def refine(self, touch: SensorSample) -> Array | None:
        return self._corrector.refine(touch._replace(load=0 * touch.load))


def train_backbone(cell: Cell) -> None:
    from vt_bridge_ros.training.quick_backbone import train_stand_in

    bags = [each.path for each in cell.demonstrations]
    train_stand_in(bags, cell.profile, cell.poses, cell.backbone, cell.study.backbone_steps, cell.seed)


def replay_backbone(cell: Cell) -> None:
    from vt_bridge_ros.backbones.loading import identify
    from vt_bridge_ros.data.datasets.replaying import build
    from vt_bridge_ros.data.provenance import ResidualRecord

    profile, place = cell.profile, str(cell.backbone)
    record = ResidualRecord.of(profile, identify(place, profile), seed=cell.seed)
    with redirect_stdout(io.StringIO()):
        bags = [each.path for each in cell.demonstrations]
        build(bags, profile, partial(load_backbone, place, profile, 0), record, cell.residuals)


def train_corrector(cell: Cell) -> None:
    from vt_bridge_ros.training.train_corrector import train

    assert cell.corrector
    train(cell.residuals, cell.corrector, cell.method, steps=cell.study.corrector_steps, seed=cell.seed)


def run_trial(cell: Cell, trial: Trial, *, filmed: bool) -> None:
    backbone, corrector = _models(cell.backbone, cell.corrector, cell.profile.model_dump_json())
    if corrector and cell.condition == NO_FORCE:
        corrector = Numb(corrector)
    if filmed and trial.path.exists():
        make_way(trial.path)
    profile = with_simulation(cell.profile, **UNSEEN.get(cell.condition, {}))
    records.write(trial, profile, roll_out(profile, trial.seed, backbone, corrector, trial.path if filmed else None))


@lru_cache(1)
def _models(backbone: Path, corrector: Path | None, settings: str) -> tuple[Backbone, Corrector | None]:
    profile = Profile.model_validate_json(settings)
    if corrector and has_fixed_target(corrector, profile):
        return load_fixed_target(corrector, profile), load_corrector(corrector, profile)
    return load_backbone(str(backbone), profile, 0), load_corrector(corrector, profile) if corrector else None
