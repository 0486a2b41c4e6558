"""The paper's residual adapter, compiled for one CPU core."""

from collections.abc import Mapping

import numpy as np

from vt_bridge_ros.core.corrector import Corrector
from vt_bridge_ros.core.units import Array, Floats
from vt_bridge_ros.correctors import onnx_graphs
from vt_bridge_ros.correctors.checkpoint import CorrectorRecord


class VtBridge(Corrector):
    def __init__(self, record: CorrectorRecord, weights: Mapping[str, Floats]) -> None:
        assert record.architecture
        sizes, horizon = record.architecture, record.data.horizon
        self.method, self.window_length = record.method, sizes.window
        self._scales = record.normalisation
        freedom = len(self._scales.residual_scale)
        self._encode = onnx_graphs.chunk_graph(weights, sizes, horizon, freedom)
        self._step = onnx_graphs.step_graph(weights, sizes, freedom)
        self._steps = weights["steps"] if sizes.step_index else np.zeros((horizon, sizes.width), np.float32)

    def begin_chunk(self, plan: Array) -> None:
        (intent,) = self._encode.run(None, {"plan": self._scales.plan(plan)})
        self._intents = (intent + self._steps)[:, None]

    def correct(self, window: Array, index: int) -> Array:
        (residual,) = self._step.run(None, {"intent": self._intents[index], "window": self._scales.load(window)})
        return np.asarray(residual[0] * self._scales.residual_scale)
