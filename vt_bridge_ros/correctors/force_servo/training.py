"""Training `force-servo`: quantiles of the demonstrated force along the plans, and where the tool touches."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from vt_bridge_ros.core.arrays import Array, Vector3
from vt_bridge_ros.core.geometry import rotations
from vt_bridge_ros.correctors.force_servo.band import features
from vt_bridge_ros.correctors.force_servo.settings import ForceServoSettings
from vt_bridge_ros.correctors.mlp.network import Mlp
from vt_bridge_ros.correctors.mlp.training import Examples, MlpDesign, fit, root_mean_square
from vt_bridge_ros.correctors.trainable import TrainingJob, TrainingResult
from vt_bridge_ros.data.datasets.residuals import ResidualEpisode

HIDDEN_UNITS = (128, 128)
LEARNING_RATE = 3e-3
INPUT_NOISE = 0.1
# Of the band's middle and of its upper edge.
QUANTILES = (0.5, 0.95)
# The band runs this far ahead of the plan, since the loop takes about as long to follow.
LEAD_S = 0.15
# The upper edge is that of the highest force within this long, so that a stiff object gets the time that it needs.
PEAK_SPAN_S = 0.6
# A tool slides when it moves faster than this, and the cosine between its motion and its force is under this.
SLIDING_SPEED_M_S = 0.01
SLIDING_COSINE = 0.6
# The direction's error is weighted by the normalised force, plus this much wherever there is any.
LIGHT_CONTACT_WEIGHT = 0.05


def train(job: TrainingJob[ForceServoSettings]) -> TrainingResult:
    """Fit the band's network and the contact point. The errors are those of the band's middle, in N."""
    training = _examples(job.training, job)
    validation = _examples(job.validation, job)
    force_scale = np.quantile(training.targets[:, 0], 0.99)
    design = MlpDesign(
        HIDDEN_UNITS,
        input_scale=np.ones(training.inputs.shape[1]),
        output_scale=np.array([force_scale, force_scale, 1, 1, 1]),
        loss=_loss,
        learning_rate=LEARNING_RATE,
        input_noise=INPUT_NOISE,
    )
    weights = fit(design, training, validation, job.steps, job.seed, job.curves)
    point, scatter = _contact_point(job.training)
    weights["contact_point"] = point.astype(np.float32)
    weights["contact_scatter"] = np.array([scatter], np.float32)
    forces = validation.targets[:, :1]
    error = root_mean_square(Mlp(weights)(validation.inputs)[:, :1] - forces)
    return TrainingResult(weights, error, root_mean_square(forces))


def normal_force(episode: ResidualEpisode, rate: float) -> tuple[Array, Vector3]:
    """Return for each frame the size and the direction of the force into the surface. Both are zero in the air.

    While the tool slides, the force along its motion is friction, and is taken out.
    """
    force = -episode.load[:, :3]
    velocity = rate * np.gradient(episode.executed[:, :3], axis=0)
    speed = np.linalg.norm(velocity, axis=1, keepdims=True) + 1e-9
    along = (force * velocity).sum(1, keepdims=True) / speed
    sliding = (speed > SLIDING_SPEED_M_S) & (abs(along) < SLIDING_COSINE * np.linalg.norm(force, axis=1, keepdims=True))
    friction = np.where(sliding, along * velocity / speed, 0.0)
    force = np.where(episode.contact[:, None], force - friction, 0.0)
    size = np.linalg.norm(force, axis=1, keepdims=True)
    return size, force / (size + 1e-9)


def _examples(episodes: Sequence[ResidualEpisode], job: TrainingJob[ForceServoSettings]) -> Examples:
    """Return one example for each row of each chunk. Its targets are the force, its coming peak and its direction."""
    rate = job.data.setting.rate
    rows = np.arange(job.data.horizon) + round(LEAD_S * rate)
    parts = []
    for episode in episodes:
        size, direction = normal_force(episode, rate)
        coming = size.take(np.arange(len(size))[:, None] + np.arange(round(PEAK_SPAN_S * rate) + 1), mode="clip")
        labels = np.hstack([size, coming.max(1, keepdims=True), direction])
        for start, plan in zip(episode.starts, episode.chunks, strict=True):
            parts.append(Examples(features(job.scales, plan), labels.take(start + rows, axis=0, mode="clip")))
    return Examples.joined(parts)


def _loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """The pinball losses of the two quantiles, plus the direction's squared error."""
    errors = targets[:, :2] - outputs[:, :2]
    quantiles = torch.tensor(QUANTILES)
    pinball = torch.maximum(quantiles * errors, (quantiles - 1) * errors).sum(1)
    force = targets[:, 0]
    weight = torch.where(force > 0, force + LIGHT_CONTACT_WEIGHT, force)
    return (pinball + weight * (targets[:, 2:] - outputs[:, 2:]).square().sum(1)).mean()


def _contact_point(episodes: Sequence[ResidualEpisode]) -> tuple[Vector3, float]:
    """Return the point r in the tool's frame that best fits torque = r x force, and the median distance from it."""
    to_tool = rotations.inverse(np.concatenate([episode.executed[episode.contact, 3:] for episode in episodes]))
    loads = np.concatenate([episode.load[episode.contact] for episode in episodes])
    force = rotations.rotate(to_tool, loads[:, :3])
    torque = rotations.rotate(to_tool, loads[:, 3:])
    cross_matrix = np.cross(np.eye(3)[:, None], force).reshape(3, -1).T
    point: Array = np.linalg.lstsq(cross_matrix, torque.ravel())[0]
    distances = np.linalg.norm(torque - np.cross(point, force), axis=1) / np.linalg.norm(force, axis=1)
    return point, float(np.median(distances))
