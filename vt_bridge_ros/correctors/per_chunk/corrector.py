"""A corrector that moves a whole chunk once, toward the poses that the arm reached in the demonstrations."""

import numpy as np

from vt_bridge_ros.core.arrays import Floats, Offset, Pose, Stamps, Wrench
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.policy.corrector import Settings
from vt_bridge_ros.correctors.checkpoint import Checkpoint
from vt_bridge_ros.correctors.methods import register
from vt_bridge_ros.correctors.mlp.network import Mlp
from vt_bridge_ros.correctors.normalisation import Normalisation
from vt_bridge_ros.correctors.trainable import TrainableCorrector, TrainingJob, TrainingResult
from vt_bridge_ros.data.provenance import Poses

# The network sees so many rows of the plan and so many wrenches, and gives a residual at as many rows.
KNOTS = 10


def knot_rows(horizon: int) -> Stamps:
    """Return the evenly spaced rows of a plan that the network reads and corrects."""
    return np.linspace(0, horizon - 1, KNOTS).round().astype(int)


def features(scales: Normalisation, plan: Pose, window: Wrench) -> Floats:
    """Return the network's inputs: the plan at its knots, and the newest wrenches of the window."""
    return np.concatenate([scales.plan(plan[knot_rows(len(plan))]), scales.load(window[-KNOTS:])]).ravel()


@register
class PerChunk(TrainableCorrector):
    """The network runs at a chunk's first step, on the wrenches up to the chunk's first row."""

    method = "per-chunk"
    target = Poses.EXECUTED
    training_steps = 1500

    def __init__(self, profile: Profile, checkpoint: Checkpoint) -> None:
        super().__init__(profile, checkpoint)
        horizon = profile.policy.horizon
        # A chunk may take over at any of its rows, and the window must reach back to its first.
        self.window_length = horizon + KNOTS
        self._mlp = Mlp(self.weights)
        # The matrix that interpolates linearly from the knots to all rows.
        self._interpolation = np.array(
            [np.interp(np.arange(horizon), knot_rows(horizon), unit) for unit in np.eye(KNOTS)]
        ).T

    @classmethod
    def train(cls, job: TrainingJob[Settings]) -> TrainingResult:
        from vt_bridge_ros.correctors.per_chunk.training import train

        return train(job)

    def begin_chunk(self, plan: Pose) -> None:
        self._plan = plan
        self._residuals: Offset | None = None

    def correct(self, window: Wrench, index: int) -> Offset:
        if self._residuals is None:
            inputs = features(self.record.normalisation, self._plan, window[: len(window) - index])
            self._residuals = self._interpolation @ self._mlp(inputs.astype(float)).reshape(KNOTS, -1)
        return np.asarray(self._residuals[index])
