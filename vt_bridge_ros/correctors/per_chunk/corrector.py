"""In the style of VLA-Touch: a chunk is refined once, from the force at its start, toward executed poses."""

from collections.abc import Mapping

import numpy as np

from vt_bridge_ros.core.arrays import Array, Floats
from vt_bridge_ros.core.policy.corrector import Corrector
from vt_bridge_ros.correctors.checkpoint import CorrectorRecord, Normalisation
from vt_bridge_ros.correctors.mlp import Mlp

# It sees so many rows of the plan and of the force window, and gives the residual at as many rows.
KNOTS = 10


def knots(horizon: int) -> Array:
    return np.linspace(0, horizon - 1, KNOTS).round()


def features(scales: Normalisation, plan: Array, window: Array) -> Floats:
    return np.concatenate([scales.plan(plan[knots(len(plan)).astype(int)]), scales.load(window[-KNOTS:])]).ravel()


class PerChunk(Corrector):
    def __init__(self, record: CorrectorRecord, weights: Mapping[str, Floats]) -> None:
        horizon = record.data.horizon
        self.method, self.window_length = record.method, horizon + KNOTS
        self._scales, self._mlp = record.normalisation, Mlp(weights)
        self._spread = np.array([np.interp(np.arange(horizon), knots(horizon), each) for each in np.eye(KNOTS)]).T

    def begin_chunk(self, plan: Array) -> None:
        self._plan = plan
        self._residuals: Array | None = None

    def correct(self, window: Array, index: int) -> Array:
        if self._residuals is None:
            inputs = features(self._scales, self._plan, window[: len(window) - index])
            self._residuals = self._spread @ self._mlp(inputs.astype(float)).reshape(KNOTS, -1)
        return np.asarray(self._residuals[index])
