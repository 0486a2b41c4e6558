"""From a residual dataset to a corrector's checkpoint, by any method."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy

from vt_bridge_ros.core.arrays import Floats
from vt_bridge_ros.core.config.profile import CARTESIAN
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.correctors import methods
from vt_bridge_ros.correctors.checkpoint import DESCRIPTION, WEIGHTS, Architecture, CorrectorRecord
from vt_bridge_ros.data.datasets import residuals
from vt_bridge_ros.data.provenance import Poses
from vt_bridge_ros.system.files import new_folder, refuse_existing
from vt_bridge_ros.training.curves import CURVES, Curves, logged
from vt_bridge_ros.training.job import Job, Trained
from vt_bridge_ros.training.samples import normalisation
from vt_bridge_ros.training.train_baselines import train_corrector_only, train_dual_rate, train_per_chunk
from vt_bridge_ros.training.train_force_servo import train_force_servo
from vt_bridge_ros.training.train_vt_bridge import train_vt_bridge

VALIDATION_SHARE = 0.1
# Each method's trainer, and its usual number of steps.
TRAINERS: dict[str, tuple[Callable[[Job], Trained], int]] = {
    methods.FORCE_SERVO: (train_force_servo, 4000),
    **dict.fromkeys((methods.VT_BRIDGE, methods.STREAMING), (train_vt_bridge, 2000)),
    methods.VT_BRIDGE_EXECUTED: (train_vt_bridge, 700),
    **dict.fromkeys(methods.DUAL_RATES, (train_dual_rate, 2000)),
    methods.CORRECTOR_ONLY: (train_corrector_only, 2000),
    methods.PER_CHUNK: (train_per_chunk, 1500),
}


def split(names: list[str], seed: int) -> tuple[list[str], list[str]]:
    """Whole episodes are held out: the samples of one are far too alike to test each other."""
    shuffled = [names[i] for i in np.random.default_rng(seed).permutation(len(names))]
    count = max(1, round(VALIDATION_SHARE * len(names)))
    return shuffled[count:], shuffled[:count]


def train(
    folder: Path,
    out: Path,
    method: str | None = None,
    *,
    steps: int | None = None,
    seed: int = 0,
    sizes: Architecture | None = None,
    wandb: str = "",
) -> CorrectorRecord:
    """`sizes` are for the paper's network. Without a method, it is the best one that the action space has."""
    refuse_existing(out)
    executed = method in (methods.VT_BRIDGE_EXECUTED, methods.PER_CHUNK)
    data, episodes = residuals.load(folder, Poses.EXECUTED if executed else Poses.DESIRED)
    space = data.setting.action_space
    method = method or methods.best(space)
    if method not in methods.TRANSFORMERS and space != CARTESIAN:
        raise UserError(
            f"{method} works on poses and {folder} holds joints; choose {' or '.join(methods.TRANSFORMERS)}"
        )
    if method not in methods.TRANSFORMERS and sizes:
        raise UserError(f"--step-index is for the paper's network; leave it out, or give --method {methods.VT_BRIDGE}")
    names = split(list(episodes), seed)
    training, validation = ([episodes[name] for name in each] for each in names)
    if not training:
        raise UserError(f"{folder} holds one episode; training needs a second to validate on")
    if not any(episode.contact.any() for episode in training):
        raise UserError(f"no training episode in {folder} has contact; check the wrench topic and wrench.contact_force")

    trainer, usual = TRAINERS[method]
    scales, steps = normalisation(training, space), steps or usual
    sizes = (sizes or Architecture()).model_copy(update={"causal": method == methods.STREAMING})
    with logged(wandb, {"method": method, "steps": steps, "seed": seed}) as curves:
        trained = trainer(Job(method, data, training, validation, scales, sizes, steps, seed, curves, out))
    record = CorrectorRecord(
        method=method,
        data=data,
        architecture=sizes if method in methods.TRANSFORMERS else None,
        normalisation=scales,
        seed=seed,
        steps=steps,
        validation_episodes=names[1],
        validation_error=trained.error,
        zero_error=trained.zero_error,
        demonstrated_peak_n=max(float(episode.peak_force[0]) for episode in episodes.values()),
    )
    save(out, record, trained.weights, curves)
    return record


def save(out: Path, record: CorrectorRecord, weights: Mapping[str, Floats], curves: Curves) -> None:
    with new_folder(out) as partial:
        record.write(partial / DESCRIPTION)
        tensors = {name: np.ascontiguousarray(each) for name, each in weights.items()}
        (partial / WEIGHTS).write_bytes(safetensors.numpy.save(tensors))
        (partial / CURVES).write_text(curves.csv())
