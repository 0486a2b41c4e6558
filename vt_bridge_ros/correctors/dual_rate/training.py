"""Training `dual-rate`, `corrector-only` and `per-chunk`."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.correctors import dual_rate, per_chunk
from vt_bridge_ros.correctors.mlp import Mlp
from vt_bridge_ros.data.datasets.residuals import ResidualEpisode
from vt_bridge_ros.training.job import Job, Trained
from vt_bridge_ros.training.mlp import Design, Pairs, fit, root_mean_square

# Metres a second, toward the fixed target.
FIXED_SPEED = 0.05
type Plans = Callable[[ResidualEpisode], Iterator[tuple[int, Array]]]


def train_dual_rate(job: Job) -> Trained:
    return _train_around(job, lambda episode: zip(episode.starts.tolist(), episode.chunks, strict=True))


def train_corrector_only(job: Job) -> Trained:
    """The fixed target is the mean of the poses that the demonstrations commanded at their highest force."""
    first = job.training[0].executed[0]
    places = [
        (each.executed[0], each.wanted[np.linalg.norm(each.load[:, :3], axis=1).argmax()]) for each in job.training
    ]
    start, end = (poses.difference(np.array(each), first).mean(0) for each in zip(*places, strict=True))
    count = round(poses.length((end - start)[:3]) / FIXED_SPEED * job.data.setting.rate) + 2
    plan = poses.displace(first, np.linspace(start, end, count))
    trained = _train_around(job, lambda each: iter([(0, plan.take(np.arange(len(each.load)), axis=0, mode="clip"))]))
    trained.weights["plan"] = plan.astype(np.float32)
    return trained


def train_per_chunk(job: Job) -> Trained:
    rows, length = per_chunk.knots(job.data.horizon).astype(int), per_chunk.KNOTS

    def pairs(episodes: Sequence[ResidualEpisode]) -> Pairs:
        inputs, targets = [], []
        for episode in episodes:
            loads = np.pad(episode.load, ((length - 1, 0), (0, 0)))
            for start, plan in zip(episode.starts, episode.chunks, strict=True):
                inputs.append(per_chunk.features(job.scales, plan, loads[start : start + length]))
                targets.append(poses.difference(episode.executed.take(start + rows, axis=0, mode="clip"), plan[rows]))
        return Pairs(np.array(inputs), np.reshape(targets, (len(targets), -1)))

    design = Design((256, 256), np.ones(12 * length), np.tile(np.repeat([0.005, 0.05], 3), length), noise=0.03)
    return _fitted(job, design, pairs(job.training), pairs(job.validation))


def _train_around(job: Job, plans: Plans) -> Trained:
    """The source names no target. Ours is the desired pose minus the plan, wherever the tool touches."""

    def pairs(episodes: Sequence[ResidualEpisode]) -> Pairs:
        inputs, targets = [], []
        for episode in episodes:
            for start, plan in plans(episode):
                rows = np.flatnonzero(episode.contact[start : start + len(plan)])
                inputs.append(
                    dual_rate.features(episode.load[start + rows], plan[rows], episode.executed[start + rows])
                )
                targets.append(poses.difference(episode.wanted[start + rows], plan[rows]))
        if not sum(map(len, inputs)):
            raise UserError("the held-out episodes have no contact; give another --seed, or more demonstrations")
        return Pairs(np.concatenate(inputs), np.concatenate(targets))

    scales = job.scales
    design = Design((64, 64), np.array([*scales.load_scale, *scales.residual_scale]), np.array(scales.residual_scale))
    return _fitted(job, design, pairs(job.training), pairs(job.validation))


def _fitted(job: Job, design: Design, training: Pairs, validation: Pairs) -> Trained:
    weights = fit(design, training, validation, job.steps, job.seed, job.curves)
    misses = Mlp(weights)(validation.inputs) - validation.targets
    return Trained(weights, *(root_mean_square(each.reshape(-1, 6)[:, :3]) for each in (misses, validation.targets)))
