"""Correctors that learn from a residual dataset: their base class, and what their trainer gets and returns."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from numpy.typing import ArrayLike
from pydantic import ValidationError

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.policy.corrector import Corrector, Settings
from vt_bridge_ros.correctors.checkpoint import Checkpoint
from vt_bridge_ros.correctors.curves import Curves
from vt_bridge_ros.correctors.normalisation import Normalisation
from vt_bridge_ros.data.datasets.residuals import ResidualEpisode
from vt_bridge_ros.data.provenance import Poses, ResidualRecord


@dataclass(frozen=True)
class TrainingJob[S: Settings]:
    """What `vt-bridge train` gives a method's trainer."""

    # The method's defaults, with the changes from `--set`.
    settings: S
    # The episodes to learn from, and the tenth of them that is held out.
    training: list[ResidualEpisode]
    validation: list[ResidualEpisode]
    # The robot, rate, horizon, stiffness and contact force that the episodes were made with.
    data: ResidualRecord
    # The typical sizes of the training episodes' plans, loads and residuals.
    scales: Normalisation
    steps: int
    seed: int
    # `curves.add(step, training_loss, validation_loss)` adds a row to curves.csv.
    curves: Curves
    # Where the checkpoint will be. A trainer may keep a snapshot beside it.
    out: Path


class TrainingResult(NamedTuple):
    """What a trainer returns: named arrays of numbers, and optionally its errors on the held-out episodes."""

    weights: Mapping[str, ArrayLike]
    # The root mean square error of the model, and of a model that always answers zero.
    error: float | None = None
    zero_error: float | None = None


class TrainableCorrector(Corrector, ABC):
    """A corrector with a trainer. An instance has the trainer's arrays in `weights`, and corrector.json in `record`."""

    # The default of `--steps`.
    training_steps: ClassVar[int] = 2000
    # Which of the demonstrations' poses `ResidualEpisode.wanted` holds.
    target: ClassVar[Poses] = Poses.DESIRED
    # The unit of a `TrainingResult`'s errors, if they are not those of an offset.
    error_unit: ClassVar[str | None] = None
    # For a shipped method: whether `benchmark` runs it when no method is named.
    benchmarked_by_default: ClassVar[bool] = True
    # Whether its checkpoint also holds the plan, and so is its own backbone.
    has_fixed_target: ClassVar[bool] = False

    def __init__(self, profile: Profile, checkpoint: Checkpoint) -> None:
        super().__init__(profile, settings_of(type(self), checkpoint.record.settings))
        self.record = checkpoint.record
        self.weights = checkpoint.weights

    @classmethod
    @abstractmethod
    def train(cls, job: TrainingJob[Any]) -> TrainingResult:
        """Learn from the job's episodes. Import torch in here, if at all, so that the adapter never loads it."""


def settings_of(kind: type[Corrector], changes: Mapping[str, object]) -> Settings:
    """Return a method's default settings with these changes, or say which of them it does not take."""
    defaults = kind.settings.model_dump()
    if unknown := [name for name in changes if name not in defaults]:
        choices = f"its settings are {', '.join(defaults)}" if defaults else "it has none"
        raise UserError(f"{kind.method} has no setting {unknown[0]!r}; {choices}")
    try:
        return type(kind.settings).model_validate(defaults | dict(changes))
    except ValidationError as error:
        first = error.errors()[0]
        if not first["loc"]:
            raise UserError(f"{kind.method} refuses its settings ({first['msg']}); give other values") from None
        name = str(first["loc"][0])
        example = json.dumps(kind.settings.model_dump(mode="json").get(name), separators=(",", ":"))
        raise UserError(f"{kind.method} refuses its {name} ({first['msg']}); give a value like {example}") from None
