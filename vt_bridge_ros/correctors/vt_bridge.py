"""The paper's residual adapter, compiled for one CPU core."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.core.units import Array, Floats, nanoseconds
from vt_bridge_ros.correctors import onnx_graphs
from vt_bridge_ros.correctors.checkpoint import DESCRIPTION, WEIGHTS, CorrectorRecord, describe, read_weights


class VtBridge:
    def __init__(self, record: CorrectorRecord, weights: Mapping[str, Floats]) -> None:
        sizes, horizon = record.architecture, record.data.horizon
        self.method = record.method
        self.backbone = record.data.backbone
        self.demonstrated_peak_n = record.demonstrated_peak_n
        self.window_length = sizes.window
        self.window_step = nanoseconds(1 / record.data.setting.rate)
        self._scales = record.normalisation
        freedom = len(self._scales.residual_scale)
        self._encode = onnx_graphs.chunk_graph(weights, sizes, horizon, freedom)
        self._step = onnx_graphs.step_graph(weights, sizes, freedom)
        self._steps = weights["steps"] if sizes.step_index else np.zeros((horizon, sizes.width), np.float32)
        # The first run allocates; it must not happen in a control tick.
        self.begin_chunk(np.tile(self._scales.origin, (horizon, 1)))
        self.correct(np.zeros((sizes.window, freedom)), 0)

    def begin_chunk(self, plan: Array) -> None:
        (intent,) = self._encode.run(None, {"plan": self._scales.plan(plan)})
        self._intents = (intent + self._steps)[:, None]

    def correct(self, window: Array, index: int) -> Array:
        (residual,) = self._step.run(None, {"intent": self._intents[index], "window": self._scales.load(window)})
        return np.asarray(residual[0] * self._scales.residual_scale)


def load_corrector(folder: Path, profile: Profile) -> VtBridge:
    record, weights = describe(folder, profile), read_weights(folder)
    try:
        return VtBridge(record, weights)
    except Exception as error:  # A missing weight, or any of ONNX Runtime's errors about shapes.
        raise UserError(f"{folder}: {WEIGHTS} does not fit {DESCRIPTION}; restore both, or train again") from error
