"""The residual adapter of Wu et al. (arXiv 2609.22606): two transformer encoders, and an MLP on both.

This is the network's only definition. It is written in the few operations of `Ops`. `torch_ops.py` runs them for
training. `onnx_ops.py` records them as a graph for the adapter, which so needs only a checkpoint's weights, no torch.

A tensor has the shape (batch, rows, features). The names of the weights are part of the checkpoint's format.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from vt_bridge_ros.core.arrays import Array, Stamps
from vt_bridge_ros.correctors.vt_bridge.settings import VtBridgeSettings

ROWS = -2
FEATURES = -1


class Ops[Tensor](Protocol):
    """The operations that the network is made of. Those that take a `name` use the weights of that name."""

    def linear(self, x: Tensor, name: str, outputs: int) -> Tensor: ...

    def layer_norm(self, x: Tensor, name: str) -> Tensor: ...

    def parameter(self, name: str, initial: Callable[[], Array]) -> Tensor:
        """Return a learned table, whose values before training are `initial()`."""

    def constant(self, values: Array) -> Tensor: ...

    def take(self, x: Tensor, indices: Stamps | Tensor, axis: int) -> Tensor:
        """Select entries along an axis, as `numpy.take` does."""

    def last_rows(self, x: Tensor, count: int) -> Tensor: ...

    def row_count(self, x: Tensor) -> int: ...

    def concatenate(self, first: Tensor, second: Tensor, axis: int) -> Tensor:
        """Join two tensors. Along FEATURES, a `first` of one row goes with every row of `second`."""

    def add(self, x: Tensor, y: Tensor) -> Tensor: ...

    def relu(self, x: Tensor) -> Tensor: ...

    def attention(self, queries: Tensor, keys: Tensor, values: Tensor, heads: int, bias: Tensor | None) -> Tensor:
        """Multi-head scaled dot-product attention. `bias`, of shape (heads, queries, keys), adds to the scores."""


class KeysAndValues[Tensor](NamedTuple):
    """What one attention layer needs of its tokens in order to process later ones."""

    keys: Tensor
    values: Tensor


class Network[Tensor]:
    """Inputs and outputs are normalised, and have `dof` features.

    With `causal`, a token of the force encoder attends only to the `span` tokens up to itself, and knows them by their
    distance instead of their position. Its keys and values then never change, so that they can be cached.
    """

    def __init__(self, ops: Ops[Tensor], settings: VtBridgeSettings, horizon: int, dof: int, *, causal: bool) -> None:
        self.ops = ops
        self.settings = settings
        self.horizon = horizon
        self.dof = dof
        self.causal = causal

    def encode_plan(self, plan: Tensor) -> Tensor:
        """Return one row of features for a chunk's `horizon` rows."""
        return self._encode(plan, "action_encoder")

    def encode_window(self, loads: Tensor) -> tuple[Tensor, list[KeysAndValues[Tensor]]]:
        """Return a row of features for a window of loads, and from a causal encoder the cache for the next token.

        A causal encoder also takes further loads after the window, and gives one more row for each.
        """
        if not self.causal:
            return self._encode(loads, "force_encoder"), []
        settings, ops = self.settings, self.ops
        history = settings.span - 1
        # A window may be longer than what the layers reach together.
        unreached = settings.window - 1 - settings.layers * history
        x = ops.linear(ops.last_rows(loads, ops.row_count(loads) - unreached), "force_encoder.embed", settings.width)
        cache = []
        for number in range(settings.layers):
            x, seen = self._layer(x, f"force_encoder.layers.{number}", ops.row_count(x) - history, causal=True)
            cache.append(KeysAndValues(ops.last_rows(seen.keys, history), ops.last_rows(seen.values, history)))
        return x, cache

    def encode_next_token(self, load: Tensor, cache: Sequence[KeysAndValues[Tensor]]) -> Tensor:
        """Return what a causal `encode_window` would, were its window moved on by this one load."""
        x = self.ops.linear(load, "force_encoder.embed", self.settings.width)
        for number, earlier in enumerate(cache):
            x, _ = self._layer(x, f"force_encoder.layers.{number}", 1, causal=True, earlier=earlier)
        return x

    def residual(self, plan_features: Tensor, load_features: Tensor, indices: Tensor) -> Tensor:
        """Return a residual for each row of `load_features`. `indices` are those rows' steps in the chunk."""
        settings, ops = self.settings, self.ops
        if settings.step_index:
            steps = ops.parameter("steps", lambda: _sinusoids(self.horizon, settings.width))
            plan_features = ops.add(plan_features, ops.take(steps, indices, axis=0))
        x = ops.concatenate(plan_features, load_features, FEATURES)
        x = ops.relu(ops.linear(x, "head.0", settings.head[0]))
        x = ops.relu(ops.linear(x, "head.2", settings.head[1]))
        return ops.linear(x, "head.4", self.dof)

    def _encode(self, rows: Tensor, name: str) -> Tensor:
        """A transformer encoder that is read at its last row, so that its last layer computes no other."""
        settings, ops = self.settings, self.ops
        count = ops.row_count(rows)
        x = ops.linear(rows, f"{name}.embed", settings.width)
        x = ops.add(x, ops.parameter(f"{name}.positions", lambda: _sinusoids(count, settings.width)))
        for number in range(settings.layers):
            is_last = number == settings.layers - 1
            x, _ = self._layer(x, f"{name}.layers.{number}", 1 if is_last else count, causal=False)
        return x

    def _layer(
        self, x: Tensor, name: str, outputs: int, *, causal: bool, earlier: KeysAndValues[Tensor] | None = None
    ) -> tuple[Tensor, KeysAndValues[Tensor]]:
        """A pre-norm transformer layer. Return its last `outputs` rows, and the keys and values that it attended to."""
        settings, ops = self.settings, self.ops
        normalised = ops.layer_norm(x, f"{name}.attention_norm")
        queries = ops.linear(ops.last_rows(normalised, outputs), f"{name}.query", settings.width)
        keys = ops.linear(normalised, f"{name}.key", settings.width)
        values = ops.linear(normalised, f"{name}.value", settings.width)
        if earlier is not None:
            keys = ops.concatenate(earlier.keys, keys, ROWS)
            values = ops.concatenate(earlier.values, values, ROWS)
        bias = self._distance_bias(name, outputs, ops.row_count(keys)) if causal else None
        attended = ops.attention(queries, keys, values, settings.heads, bias)
        x = ops.add(ops.last_rows(x, outputs), ops.linear(attended, f"{name}.out", settings.width))

        hidden = ops.relu(ops.linear(ops.layer_norm(x, f"{name}.feed_norm"), f"{name}.expand", settings.feed_forward))
        x = ops.add(x, ops.linear(hidden, f"{name}.contract", settings.width))
        return x, KeysAndValues(keys, values)

    def _distance_bias(self, name: str, queries: int, keys: int) -> Tensor:
        """Each head's learned preference for the distance from a query back to a key. It masks keys out of the span."""
        heads, span, ops = self.settings.heads, self.settings.span, self.ops
        # Before training, the heads' memories range from one token to all.
        preferences = ops.parameter(f"{name}.distances", lambda: -np.outer(np.logspace(0, -2, heads), range(span)))
        distances = np.subtract.outer(np.arange(keys - queries, keys), np.arange(keys))
        mask = np.where((distances >= 0) & (distances < span), 0.0, -np.inf)
        return ops.add(ops.take(preferences, distances.clip(0, span - 1), axis=1), ops.constant(mask))


def _sinusoids(length: int, width: int) -> Array:
    """Initial position embeddings, in which neighbouring positions are alike."""
    angles = np.outer(range(length), np.logspace(0, -2, width // 2))
    return np.hstack([0.5 * np.sin(angles), 0.5 * np.cos(angles)])
