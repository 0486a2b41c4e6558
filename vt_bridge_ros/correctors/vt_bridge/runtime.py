"""The trained network in ONNX Runtime: one graph for a chunk, one for a step, and if causal one for a sample."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from vt_bridge_ros.core.arrays import Configuration, Floats, Load, Offset
from vt_bridge_ros.correctors.checkpoint import Checkpoint
from vt_bridge_ros.correctors.vt_bridge.network import KeysAndValues, Network
from vt_bridge_ros.correctors.vt_bridge.onnx_ops import OnnxOps, Value
from vt_bridge_ros.correctors.vt_bridge.settings import VtBridgeSettings


class Runtime:
    """Plans and loads go in, and offsets come out, in SI units.

    The graphs pass their results to each other in arrays that are allocated once, here.
    """

    def __init__(self, checkpoint: Checkpoint, settings: VtBridgeSettings, *, causal: bool) -> None:
        self._scales = checkpoint.record.normalisation
        self._load_scale = np.array(self._scales.load_scale)
        self._residual_scale: Offset = np.array(self._scales.residual_scale)
        horizon = checkpoint.record.data.horizon
        dof = len(self._load_scale)
        self._plan = _buffer(horizon, dof)
        self._plan_features = _buffer(1, settings.width)
        self._index = np.zeros(1, np.int64)
        self._window = _buffer(settings.window, dof)
        self._token = _buffer(1, dof)
        self._residual = _buffer(1, dof)
        self._cache = [
            KeysAndValues(_buffer(settings.span - 1, settings.width), _buffer(settings.span - 1, settings.width))
            for _ in range(settings.layers if causal else 0)
        ]

        network = partial(Network[Value], settings=settings, horizon=horizon, dof=dof, causal=causal)

        def record(describe: Callable[[OnnxOps, Network[Value]], list[tuple[Value, Floats]]]) -> Callable[[], None]:
            ops = OnnxOps(checkpoint.weights)
            return ops.compile(describe(ops, network(ops)))

        self._run_chunk = record(self._chunk_graph)
        self._run_step = record(self._step_graph)
        if causal:
            self._run_token = record(self._token_graph)

    def set_plan(self, plan: Configuration) -> None:
        self._plan[:] = self._scales.plan(plan)
        self._run_chunk()

    def step(self, window: Load, index: int) -> Offset:
        """Return the residual for row `index` of the plan, from the whole window."""
        self._window[:] = window / self._load_scale
        self._index[0] = index
        self._run_step()
        return self._residual.ravel() * self._residual_scale

    def next_token(self, load: ArrayLike) -> Offset:
        """Return the last step's residual as it would be with its window moved on by this load. Only if causal."""
        np.divide(load, self._load_scale, out=self._token)
        self._run_token()
        return self._residual.ravel() * self._residual_scale

    def _chunk_graph(self, ops: OnnxOps, network: Network[Value]) -> list[tuple[Value, Floats]]:
        return [(network.encode_plan(ops.input(self._plan)), self._plan_features)]

    def _step_graph(self, ops: OnnxOps, network: Network[Value]) -> list[tuple[Value, Floats]]:
        features, cache = network.encode_window(ops.input(self._window))
        outputs = [self._head(ops, network, features)]
        for computed, kept in zip(cache, self._cache, strict=True):
            outputs += [(computed.keys, kept.keys), (computed.values, kept.values)]
        return outputs

    def _token_graph(self, ops: OnnxOps, network: Network[Value]) -> list[tuple[Value, Floats]]:
        cache = [KeysAndValues(ops.input(kept.keys), ops.input(kept.values)) for kept in self._cache]
        return [self._head(ops, network, network.encode_next_token(ops.input(self._token), cache))]

    def _head(self, ops: OnnxOps, network: Network[Value], load_features: Value) -> tuple[Value, Floats]:
        return network.residual(ops.input(self._plan_features), load_features, ops.input(self._index)), self._residual


def _buffer(rows: int, columns: int) -> Floats:
    return np.zeros((rows, columns), np.float32)
