"""From a residual dataset to a corrector's checkpoint, by any method."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from vt_bridge_ros.core.arrays import Floats
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.policy.checked_corrector import describe_exception
from vt_bridge_ros.correctors import user_file
from vt_bridge_ros.correctors.checkpoint import Checkpoint, CorrectorRecord, write_checkpoint
from vt_bridge_ros.correctors.curves import logged
from vt_bridge_ros.correctors.loading import Method, find_method
from vt_bridge_ros.correctors.methods import DEFAULT_METHODS
from vt_bridge_ros.correctors.normalisation import Normalisation
from vt_bridge_ros.correctors.trainable import TrainableCorrector, TrainingJob, TrainingResult, settings_of
from vt_bridge_ros.data.datasets import residuals
from vt_bridge_ros.data.provenance import Poses
from vt_bridge_ros.system.files import refuse_existing

VALIDATION_FRACTION = 0.1


def split(names: list[str], seed: int) -> tuple[list[str], list[str]]:
    """Return the episodes to train on, and those to hold out. Samples of one episode cannot test each other."""
    shuffled = [names[i] for i in np.random.default_rng(seed).permutation(len(names))]
    count = max(1, round(VALIDATION_FRACTION * len(names)))
    return shuffled[count:], shuffled[:count]


def train(
    folder: Path,
    out: Path,
    method: Method | None = None,
    *,
    steps: int | None = None,
    seed: int = 0,
    changes: Mapping[str, object] | None = None,
    wandb: str = "",
) -> CorrectorRecord:
    """Train on the output of `vt-bridge residuals`, by this method or the action space's default, and write `out`.

    `changes` are to the method's settings. A user's corrector without a trainer gets a checkpoint of its settings.
    """
    refuse_existing(out)
    target = method.kind.target if method and issubclass(method.kind, TrainableCorrector) else Poses.DESIRED
    data, episodes = residuals.load(folder, target)
    space = data.setting.action_space
    method = method or find_method(DEFAULT_METHODS[space])
    method.require_action_space(space)
    kind = method.kind
    settings = settings_of(kind, changes or {})

    training_names, validation_names = split(list(episodes), seed)
    training = [episodes[name] for name in training_names]
    validation = [episodes[name] for name in validation_names]
    if not training:
        raise UserError(f"{folder} holds one episode; training needs a second to validate on")
    if not any(episode.contact.any() for episode in training):
        raise UserError(f"no training episode in {folder} has contact; check the wrench topic and wrench.contact_force")
    scales = Normalisation.of(training, space)

    steps = (steps or kind.training_steps) if issubclass(kind, TrainableCorrector) else 0
    with logged(wandb, {"method": kind.method, "steps": steps, "seed": seed}) as curves:
        result = _run_trainer(
            method, TrainingJob(settings, training, validation, data, scales, steps, seed, curves, out)
        )
    record = CorrectorRecord(
        method=kind.method,
        settings=settings.model_dump(mode="json"),
        data=data,
        normalisation=scales,
        seed=seed,
        steps=steps,
        validation_episodes=validation_names,
        validation_error=result.error,
        zero_error=result.zero_error,
        demonstrated_peak_n=max(float(episode.peak_force[0]) for episode in episodes.values()),
    )
    if method.source is not None:
        user_file.trust(method.source)
    write_checkpoint(out, Checkpoint(record, _as_arrays(result.weights)), curves, method.source)
    return record


def _run_trainer(method: Method, job: TrainingJob[Any]) -> TrainingResult:
    kind = method.kind
    if not issubclass(kind, TrainableCorrector):
        return TrainingResult({})
    if method.source is None:
        return kind.train(job)
    try:
        result = kind.train(job)
        if not isinstance(result, TrainingResult):
            raise UserError(f"the trainer of {kind.method} returned no TrainingResult; return TrainingResult(weights)")
        errors = (None if error is None else float(error) for error in (result.error, result.zero_error))
        return TrainingResult(_as_arrays(result.weights), *errors)
    except UserError:
        raise
    except Exception as error:  # A user's code raises anything.
        raise UserError(
            f"the trainer of {kind.method} failed: {describe_exception(error, kind)}; correct it"
        ) from error


def _as_arrays(weights: Mapping[str, Any]) -> dict[str, Floats]:
    arrays = {name: np.asarray(values) for name, values in weights.items()}
    for name, array in arrays.items():
        if not (isinstance(name, str) and array.dtype.kind in "biuf"):
            raise UserError(f"the trainer's weight {name!r} cannot be stored; give arrays of numbers, named by strings")
    return arrays
