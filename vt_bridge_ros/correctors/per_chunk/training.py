"""Training `per-chunk`."""

from collections.abc import Sequence

import numpy as np

from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.policy.corrector import Settings
from vt_bridge_ros.correctors.mlp.training import Examples, MlpDesign, fit, with_position_errors
from vt_bridge_ros.correctors.per_chunk.corrector import KNOTS, features, knot_rows
from vt_bridge_ros.correctors.trainable import TrainingJob, TrainingResult
from vt_bridge_ros.data.datasets.residuals import ResidualEpisode

HIDDEN_UNITS = (256, 256)
INPUT_NOISE = 0.03
TYPICAL_RESIDUAL_M = 0.005
TYPICAL_RESIDUAL_RAD = 0.05


def train(job: TrainingJob[Settings]) -> TrainingResult:
    training = _examples(job.training, job)
    validation = _examples(job.validation, job)
    output_scale = np.tile(np.repeat([TYPICAL_RESIDUAL_M, TYPICAL_RESIDUAL_RAD], 3), KNOTS)
    design = MlpDesign(HIDDEN_UNITS, np.ones(training.inputs.shape[1]), output_scale, input_noise=INPUT_NOISE)
    return with_position_errors(fit(design, training, validation, job.steps, job.seed, job.curves), validation)


def _examples(episodes: Sequence[ResidualEpisode], job: TrainingJob[Settings]) -> Examples:
    """Return one example for each chunk. Its targets are the executed minus the planned poses at the knots."""
    rows = knot_rows(job.data.horizon)
    inputs, targets = [], []
    for episode in episodes:
        # As in the live adapter, a window is zero before the episode's start.
        loads = np.pad(episode.load, ((KNOTS - 1, 0), (0, 0)))
        for start, plan in zip(episode.starts, episode.chunks, strict=True):
            executed = episode.executed.take(start + rows, axis=0, mode="clip")
            inputs.append(features(job.scales, plan, loads[start : start + KNOTS]))
            targets.append(poses.difference(executed, plan[rows]).ravel())
    return Examples(np.array(inputs), np.array(targets))
