"""Running a trained multilayer perceptron with numpy."""

from collections.abc import Mapping

import numpy as np

from vt_bridge_ros.core.arrays import Array, Floats


class Mlp:
    """Linear layers with ReLUs between them, from the weights `0.weight`, `0.bias`, `1.weight` and so on.

    Training has folded its scaling into the first and the last layer, so inputs and outputs are in their own units.
    """

    def __init__(self, weights: Mapping[str, Floats]) -> None:
        layers: list[tuple[Array, Array]] = []
        while (name := f"{len(layers)}.weight") in weights:
            layers.append((weights[name].T.astype(float), weights[f"{len(layers)}.bias"].astype(float)))
        *self._hidden, self._last = layers

    def __call__(self, inputs: Array) -> Array:
        """Return the outputs for one input vector, or for each row of a table."""
        for weight, bias in self._hidden:
            inputs = np.maximum(inputs @ weight + bias, 0)
        weight, bias = self._last
        return np.asarray(inputs @ weight + bias)
