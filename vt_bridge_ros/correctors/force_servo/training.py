"""Training `force-servo`: quantiles of the demonstrated force along the plans, and where the tool touches."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.geometry import rotations
from vt_bridge_ros.correctors import force_band
from vt_bridge_ros.correctors.mlp import Mlp
from vt_bridge_ros.data.datasets.residuals import ResidualEpisode
from vt_bridge_ros.training.job import Job, Trained
from vt_bridge_ros.training.mlp import Design, Pairs, fit, root_mean_square

HIDDEN, QUANTILES = (128, 128), (0.5, 0.95)
# The band runs this far ahead of the plan, s, since the loop takes about as long to follow.
LEAD = 0.15
# Its upper edge is that of the highest force within this long, s, so that a stiff object gets the time it needs.
PEAK_S = 0.6
# A tool slides when it moves faster than this, m/s, and at a cosine to its force under this.
SLIDING, ACROSS = 0.01, 0.6


def train_force_servo(job: Job) -> Trained:
    training, validation = (_pairs(each, job) for each in (job.training, job.validation))
    force_scale = np.quantile(training.targets[:, 0], 0.99)
    output_scale = np.array([force_scale, force_scale, 1, 1, 1])
    design = Design(HIDDEN, np.ones(training.inputs.shape[1]), output_scale, _loss, learning_rate=3e-3, noise=0.1)
    weights = fit(design, training, validation, job.steps, job.seed, job.curves)
    point, scatter = _contact_point(job.training)
    weights |= {"contact_point": point.astype(np.float32), "contact_scatter": np.array([scatter], np.float32)}
    forces = validation.targets[:, :1]
    return Trained(weights, root_mean_square(Mlp(weights)(validation.inputs)[:, :1] - forces), root_mean_square(forces))


def pressing(episode: ResidualEpisode, rate: float) -> tuple[Array, Array]:
    """For each frame the force into the surface, and its direction. Friction is taken out. Both are zero in the air."""
    force, velocity = -episode.load[:, :3], rate * np.gradient(episode.executed[:, :3], axis=0)
    speed = np.linalg.norm(velocity, axis=1, keepdims=True) + 1e-9
    along = (force * velocity).sum(1, keepdims=True) / speed
    sliding = (speed > SLIDING) & (abs(along) < ACROSS * np.linalg.norm(force, axis=1, keepdims=True))
    force = (force - sliding * along * velocity / speed) * episode.contact[:, None]
    size = np.linalg.norm(force, axis=1, keepdims=True)
    return size, force / (size + 1e-9)


def _pairs(episodes: Sequence[ResidualEpisode], job: Job) -> Pairs:
    rate, inputs, targets = job.data.setting.rate, [], []
    rows = np.arange(job.data.horizon) + round(LEAD * rate)
    for episode in episodes:
        size, direction = pressing(episode, rate)
        coming = size.take(np.arange(len(size))[:, None] + np.arange(round(PEAK_S * rate) + 1), mode="clip")
        labels = np.hstack([size, coming.max(1, keepdims=True), direction])
        for start, plan in zip(episode.starts, episode.chunks, strict=True):
            inputs.append(force_band.features(job.scales, plan))
            targets.append(labels.take(start + rows, axis=0, mode="clip"))
    return Pairs(np.concatenate(inputs), np.concatenate(targets))


def _loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """Pinball losses, and the direction's square error, weighted by the force."""
    miss, quantiles = targets[:, :2] - outputs[:, :2], torch.tensor(QUANTILES)
    pinball = torch.maximum(quantiles * miss, (quantiles - 1) * miss).sum(1)
    return (
        pinball + (targets[:, 0] + 0.05 * (targets[:, 0] > 0)) * (targets[:, 2:] - outputs[:, 2:]).square().sum(1)
    ).mean()


def _contact_point(episodes: Sequence[ResidualEpisode]) -> tuple[Array, float]:
    """The point r of the tool with torque = r x force, and the median distance of the force's line from it."""
    turns = rotations.inverse(np.concatenate([each.executed[each.contact, 3:] for each in episodes]))
    loads = np.concatenate([each.load[each.contact] for each in episodes])
    force, torque = rotations.rotate(turns, loads[:, :3]), rotations.rotate(turns, loads[:, 3:])
    crossed = np.cross(np.eye(3)[:, None], force).reshape(3, -1).T
    point = np.linalg.lstsq(crossed, torque.ravel())[0]
    distances = np.linalg.norm(torque - np.cross(point, force), axis=1) / np.linalg.norm(force, axis=1)
    return point, float(np.median(distances))
