"""The paper's residual adapter, compiled for one CPU core."""

from collections.abc import Mapping

import numpy as np

from vt_bridge_ros.core.arrays import Array, Floats
from vt_bridge_ros.core.policy.corrector import Corrector, SensorSample
from vt_bridge_ros.correctors import onnx_graphs
from vt_bridge_ros.correctors.checkpoint import CorrectorRecord
from vt_bridge_ros.correctors.streaming import StreamingNetwork


class _TwoEncoders(Corrector):
    def __init__(self, record: CorrectorRecord, weights: Mapping[str, Floats]) -> None:
        assert record.architecture
        self._sizes, self._scales, horizon = record.architecture, record.normalisation, record.data.horizon
        self.method, self.window_length = record.method, self._sizes.window
        self._encode = onnx_graphs.chunk_graph(weights, self._sizes, horizon, len(self._scales.residual_scale))
        self._steps = weights["steps"] if self._sizes.step_index else np.zeros((horizon, self._sizes.width), np.float32)

    def begin_chunk(self, plan: Array) -> None:
        (intent,) = self._encode.run(None, {"plan": self._scales.plan(plan)})
        self._intents = intent + self._steps


class Windowed(_TwoEncoders):
    """As in the paper: the whole window, once in a step."""

    def __init__(self, record: CorrectorRecord, weights: Mapping[str, Floats]) -> None:
        super().__init__(record, weights)
        self._step = onnx_graphs.step_graph(weights, self._sizes, len(self._scales.residual_scale))

    def correct(self, window: Array, index: int) -> Array:
        (residual,) = self._step.run(None, {"intent": self._intents[index, None], "window": self._scales.load(window)})
        return np.asarray(residual[0] * self._scales.residual_scale)


class Streaming(_TwoEncoders):
    """One token for each step, and at each sample in between, the next token as far as it is known.

    That is the mean load of the last step's length. The answer to it takes over from the step's as the step goes on.
    """

    def __init__(self, record: CorrectorRecord, weights: Mapping[str, Floats]) -> None:
        super().__init__(record, weights)
        self.network, self._rate = StreamingNetwork(weights, self._sizes, self._scales), record.data.setting.rate

    def begin_episode(self) -> None:
        self._window = np.empty(0)
        self._refined = [0.0] * len(self._scales.residual_scale)

    def correct(self, window: Array, index: int) -> Array:
        # At an episode's start, and after a stall, the window has not just moved on by one row.
        if not np.array_equal(window[:-1], self._window[1:]):
            self.network.recall(window[:-1])
        self.network.intent[:] = self._intents[index]
        residual = self.network.push(window[-1]).copy()
        self._window, self._residual, self._carried = window, residual.tolist(), self._refined
        self._token = self._last = window[-1].tolist()
        self._done = 0.0
        return residual

    def refine(self, touch: SensorSample) -> Array:
        share = min(touch.duration * self._rate, 1 - self._done)
        self._done = done = self._done + share
        loads = zip(self._token, touch.load.tolist(), self._last, strict=True)
        self._token = [mean + share * (new - old) for mean, new, old in loads]
        offsets = zip(self._carried, self.network.peek(self._token).tolist(), self._residual, strict=True)
        self._refined = [(1 - done) * carried + done * (fresh - old) for carried, fresh, old in offsets]
        return np.array(self._refined)


def vt_bridge(record: CorrectorRecord, weights: Mapping[str, Floats]) -> Corrector:
    return (Streaming if record.architecture and record.architecture.causal else Windowed)(record, weights)
