"""`dual-rate` from bags alone, which need no cameras: desired minus measured pose, from the wrench.

With no backbone there is no plan. The measured pose stands in for one, so the network's second input, plan minus
measured pose, is zero. Its weights are set to zero too, and the corrector then suits any backbone.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vt_bridge_ros.core.arrays import Floats
from vt_bridge_ros.core.config.profile import CARTESIAN, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.robot.stamps import crosses
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.correctors import methods
from vt_bridge_ros.correctors.checkpoint import CorrectorRecord, Normalisation
from vt_bridge_ros.correctors.mlp import Mlp
from vt_bridge_ros.data.episodes import Episode
from vt_bridge_ros.data.provenance import ResidualRecord
from vt_bridge_ros.data.quality.fitness import TOUCHED, demonstrations
from vt_bridge_ros.data.quality.problems import Use
from vt_bridge_ros.system.files import refuse_existing
from vt_bridge_ros.training.curves import Curves, logged
from vt_bridge_ros.training.mlp import BATCH, Design, Pairs, fit, root_mean_square
from vt_bridge_ros.training.samples import FLOORS, scale
from vt_bridge_ros.training.train_corrector import TRAINERS, save, split

# Samples that lie closer together than this teach the same.
SPACING = nanoseconds(0.01)
NOISE = 0.1
# By default a sample is drawn about so often at most. A few short episodes are soon learnt by heart.
MOST_DRAWS = 100


def train_from_bags(
    bags: Sequence[Path], profile: Profile, out: Path, method: str, *, steps: int | None, seed: int, wandb: str = ""
) -> CorrectorRecord:
    refuse_existing(out)
    if method not in methods.DUAL_RATES or profile.action_space != CARTESIAN:
        raise UserError(
            f"only {methods.DUAL_RATE}, on poses, learns from bags; give the output of `vt-bridge residuals` instead"
        )
    pairs, peak = {}, 0.0
    for episode in demonstrations(bags, profile, "read", Use.DUAL_RATE):
        if len((found := contacts(episode, profile)).inputs):
            pairs[str(episode.path)], peak = found, max(peak, episode.peak_force)
    if len(pairs) < 2:
        raise UserError(f"{len(pairs)} episodes are fit and have contact; training needs two, one to validate on")
    names = split(list(pairs), seed)
    training, validation = (joined([pairs[name] for name in each]) for each in names)
    steps = steps or usual_steps(training)
    with logged(wandb, {"method": method, "steps": steps, "seed": seed}) as curves:
        weights, scales = learn(training, validation, steps, seed, curves)
    error, zero_error, linear_error = errors(weights, training, validation)
    record = CorrectorRecord(
        method=method,
        data=ResidualRecord.of(profile, methods.ANY_BACKBONE),
        architecture=None,
        normalisation=scales,
        seed=seed,
        steps=steps,
        validation_episodes=[Path(name).name for name in names[1]],
        validation_error=error,
        zero_error=zero_error,
        linear_error=linear_error,
        demonstrated_peak_n=peak,
    )
    save(out, record, weights, curves)
    return record


def contacts(episode: Episode, profile: Profile) -> Pairs:
    """The wrench and the desired minus the measured pose, wherever the tool touches."""
    sensors, stamps = episode.sensors, episode.sensors.wrench.stamps
    times = stamps[np.unique(stamps // SPACING, return_index=True)[1]]
    times = times[(times >= episode.start) & (times < episode.end) & ~crosses(episode.unfelt, times - 1, times + 1)]
    measured, threshold = sensors.pose.at(times), profile.wrench.contact_force
    wrench = sensors.tared(sensors.wrench.at(times), measured, episode.bias)
    force = np.linalg.norm(wrench[:, :3], axis=1)
    touching = (force > threshold) & (force.max(initial=0) >= TOUCHED * threshold)
    inputs = np.hstack([wrench, np.zeros_like(wrench)])
    return Pairs(inputs[touching], poses.difference(episode.desired.at(times), measured)[touching])


def joined(pairs: Sequence[Pairs]) -> Pairs:
    return Pairs(*map(np.concatenate, zip(*pairs, strict=True)))


def usual_steps(training: Pairs) -> int:
    return min(TRAINERS[methods.DUAL_RATE][1], MOST_DRAWS * len(training.inputs) // BATCH + 1)


def learn(
    training: Pairs, validation: Pairs, steps: int, seed: int, curves: Curves
) -> tuple[dict[str, Floats], Normalisation]:
    load, residual = map(scale, (training.inputs[:, :6], training.targets), FLOORS[CARTESIAN][1:])
    design = Design((64, 64), np.array([*load, *residual]), np.array(residual), noise=NOISE)
    weights = fit(design, training, validation, steps, seed, curves)
    weights["0.weight"][:, 6:] = 0
    origin = tuple(poses.IDENTITY.tolist())
    return weights, Normalisation(
        action_space=CARTESIAN, origin=origin, offset_scale=residual, load_scale=load, residual_scale=residual
    )


def errors(weights: dict[str, Floats], training: Pairs, validation: Pairs) -> list[float]:
    """Of the position: the network's, that of no correction, and that of a least-squares line through the same data."""
    known, unseen = (
        np.column_stack([each.inputs[:, :6], np.ones(len(each.inputs))]) for each in (training, validation)
    )
    guesses = (Mlp(weights)(validation.inputs), 0.0, unseen @ np.linalg.lstsq(known, training.targets)[0])
    return [root_mean_square((validation.targets - each)[:, :3]) for each in guesses]
