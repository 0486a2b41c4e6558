"""Training the dual-rate network. Its source names no target; ours is desired minus planned pose, in contact."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from vt_bridge_ros.core.arrays import Pose
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.correctors.dual_rate.corrector import DualRateSettings, features
from vt_bridge_ros.correctors.mlp.training import Examples, MlpDesign, fit, with_position_errors
from vt_bridge_ros.correctors.normalisation import Normalisation
from vt_bridge_ros.correctors.trainable import TrainingJob, TrainingResult
from vt_bridge_ros.data.datasets.residuals import ResidualEpisode

HIDDEN_UNITS = (64, 64)
FIXED_TARGET_SPEED_M_S = 0.05
# Gives an episode's plans, each with the frame at which it starts.
type PlansOf = Callable[[ResidualEpisode], Iterable[tuple[int, Pose]]]


def network_design(scales: Normalisation, input_noise: float = 0.0) -> MlpDesign:
    """Return the network from `features` to an offset, whichever data it learns from."""
    input_scale = np.array([*scales.load_scale, *scales.residual_scale])
    return MlpDesign(HIDDEN_UNITS, input_scale, np.array(scales.residual_scale), input_noise=input_noise)


def train_on_backbone(job: TrainingJob[DualRateSettings]) -> TrainingResult:
    return _train(job, lambda episode: zip(episode.starts.tolist(), episode.chunks, strict=True))


def train_on_fixed_target(job: TrainingJob[DualRateSettings]) -> TrainingResult:
    """Train around one straight plan for all episodes, which is stored with the weights.

    It leads from the demonstrations' mean start to the mean of the poses that they commanded at their highest force.
    """
    reference = job.training[0].executed[0]
    starts = np.array([episode.executed[0] for episode in job.training])
    ends = np.array([episode.wanted[np.linalg.norm(episode.load[:, :3], axis=1).argmax()] for episode in job.training])
    start = poses.difference(starts, reference).mean(0)
    end = poses.difference(ends, reference).mean(0)
    count = round(poses.length((end - start)[:3]) / FIXED_TARGET_SPEED_M_S * job.data.setting.rate) + 2
    plan = poses.displace(reference, np.linspace(start, end, count))
    result = _train(job, lambda episode: [(0, plan.take(np.arange(len(episode.load)), axis=0, mode="clip"))])
    return result._replace(weights={**result.weights, "plan": plan.astype(np.float32)})


def _train(job: TrainingJob[DualRateSettings], plans_of: PlansOf) -> TrainingResult:
    training = _examples(job.training, plans_of)
    validation = _examples(job.validation, plans_of)
    if not len(validation.inputs):
        raise UserError("the held-out episodes have no contact; give another --seed, or more demonstrations")
    weights = fit(network_design(job.scales), training, validation, job.steps, job.seed, job.curves)
    return with_position_errors(weights, validation)


def _examples(episodes: Sequence[ResidualEpisode], plans_of: PlansOf) -> Examples:
    """Return one example for each row of a plan at which the tool touches."""
    parts = []
    for episode in episodes:
        for start, plan in plans_of(episode):
            rows = np.flatnonzero(episode.contact[start : start + len(plan)])
            inputs = features(episode.load[start + rows], plan[rows], episode.executed[start + rows])
            parts.append(Examples(inputs, poses.difference(episode.wanted[start + rows], plan[rows])))
    return Examples.joined(parts)
