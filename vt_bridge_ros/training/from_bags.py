"""Training `dual-rate` from bags alone, which need no cameras: desired minus measured pose, from the wrench.

With no backbone there is no plan. The measured pose stands in for one, so the network's second input, planned minus
measured pose, is zero. Its weights are set to zero too, and the corrector then suits any backbone.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Floats
from vt_bridge_ros.core.config.profile import CARTESIAN, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.robot.stamps import overlaps_any
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.correctors.checkpoint import Checkpoint, CorrectorRecord, write_checkpoint
from vt_bridge_ros.correctors.curves import Curves, logged
from vt_bridge_ros.correctors.dual_rate.corrector import DualRate
from vt_bridge_ros.correctors.dual_rate.training import network_design
from vt_bridge_ros.correctors.loading import Method
from vt_bridge_ros.correctors.methods import ANY_BACKBONE
from vt_bridge_ros.correctors.mlp.network import Mlp
from vt_bridge_ros.correctors.mlp.training import BATCH_SIZE, Examples, fit, position_error
from vt_bridge_ros.correctors.normalisation import MINIMUM_SCALES, Normalisation, column_scales
from vt_bridge_ros.correctors.trainable import settings_of
from vt_bridge_ros.data.episodes import Episode
from vt_bridge_ros.data.provenance import ResidualRecord
from vt_bridge_ros.data.quality.fitness import CERTAIN_CONTACT_FACTOR, demonstrations
from vt_bridge_ros.data.quality.problems import Use
from vt_bridge_ros.system.files import refuse_existing
from vt_bridge_ros.training.corrector import split

# Samples that lie closer together than this teach the same.
SPACING_NS = nanoseconds(0.01)
INPUT_NOISE = 0.1
# By default a sample is drawn about so often at most, since a few short episodes are soon learned by heart.
MAX_DRAWS = 100


class Errors(NamedTuple):
    """Root mean square errors of the position on held-out episodes, in m."""

    network: float
    no_correction: float
    linear_fit: float


def train_from_bags(
    bags: Sequence[Path],
    profile: Profile,
    out: Path,
    method: Method,
    *,
    steps: int | None,
    seed: int,
    changes: Mapping[str, object],
    wandb: str = "",
) -> CorrectorRecord:
    """Train one of the `dual-rate` presets on the contacts in these bags, and write `out`."""
    refuse_existing(out)
    kind = method.kind
    if method.source or not issubclass(kind, DualRate) or kind.has_fixed_target or profile.action_space != CARTESIAN:
        raise UserError(
            f"only {DualRate.method}, on poses, learns from bags; give the output of `vt-bridge residuals` instead"
        )
    settings = settings_of(kind, changes)
    examples: dict[str, Examples] = {}
    peak_force = 0.0
    for episode in demonstrations(bags, profile, "read", Use.DUAL_RATE):
        found = contacts(episode, profile)
        if len(found.inputs):
            examples[str(episode.path)] = found
            peak_force = max(peak_force, episode.peak_force)
    if len(examples) < 2:
        raise UserError(f"{len(examples)} episodes are fit and have contact; training needs two, one to validate on")

    training_names, validation_names = split(list(examples), seed)
    training = Examples.joined([examples[name] for name in training_names])
    validation = Examples.joined([examples[name] for name in validation_names])
    steps = steps or default_steps(training)
    with logged(wandb, {"method": kind.method, "steps": steps, "seed": seed}) as curves:
        weights, scales = learn(training, validation, steps, seed, curves)
    errors = validation_errors(weights, training, validation)
    record = CorrectorRecord(
        method=kind.method,
        settings=settings.model_dump(mode="json"),
        data=ResidualRecord.of(profile, ANY_BACKBONE),
        normalisation=scales,
        seed=seed,
        steps=steps,
        validation_episodes=[Path(name).name for name in validation_names],
        validation_error=errors.network,
        zero_error=errors.no_correction,
        linear_error=errors.linear_fit,
        demonstrated_peak_n=peak_force,
    )
    write_checkpoint(out, Checkpoint(record, weights), curves)
    return record


def contacts(episode: Episode, profile: Profile) -> Examples:
    """Return the network's inputs and the desired minus the measured pose, wherever the tool touches."""
    sensors = episode.sensors
    stamps = sensors.wrench.stamps
    times = stamps[np.unique(stamps // SPACING_NS, return_index=True)[1]]
    times = times[
        (times >= episode.start) & (times < episode.end) & ~overlaps_any(episode.wrench_gaps, times - 1, times + 1)
    ]
    measured = sensors.pose.at(times)
    wrench = sensors.tared(sensors.wrench.at(times), measured, episode.bias)
    force = np.linalg.norm(wrench[:, :3], axis=1)
    threshold = profile.wrench.contact_force
    touching = (force > threshold) & (force.max(initial=0) >= CERTAIN_CONTACT_FACTOR * threshold)
    inputs = np.hstack([wrench, np.zeros_like(wrench)])
    return Examples(inputs[touching], poses.difference(episode.desired.at(times), measured)[touching])


def default_steps(training: Examples) -> int:
    return min(DualRate.training_steps, MAX_DRAWS * len(training.inputs) // BATCH_SIZE + 1)


def learn(
    training: Examples, validation: Examples, steps: int, seed: int, curves: Curves
) -> tuple[dict[str, Floats], Normalisation]:
    """Return the network's weights, and the scales that it was trained with."""
    minimum = MINIMUM_SCALES[CARTESIAN]
    residual_scale = column_scales(training.targets, minimum.residual)
    scales = Normalisation(
        action_space=CARTESIAN,
        origin=tuple(poses.IDENTITY.tolist()),
        offset_scale=residual_scale,
        load_scale=column_scales(training.inputs[:, :6], minimum.load),
        residual_scale=residual_scale,
    )
    weights = fit(network_design(scales, INPUT_NOISE), training, validation, steps, seed, curves)
    weights["0.weight"][:, 6:] = 0
    return weights, scales


def validation_errors(weights: dict[str, Floats], training: Examples, validation: Examples) -> Errors:
    """Compare the network with no correction, and with a least-squares fit to the same training data."""

    def wrench_and_one(examples: Examples) -> np.ndarray:
        return np.column_stack([examples.inputs[:, :6], np.ones(len(examples.inputs))])

    line = np.linalg.lstsq(wrench_and_one(training), training.targets)[0]
    return Errors(
        network=position_error(validation.targets - Mlp(weights)(validation.inputs)),
        no_correction=position_error(validation.targets),
        linear_fit=position_error(validation.targets - wrench_and_one(validation) @ line),
    )
