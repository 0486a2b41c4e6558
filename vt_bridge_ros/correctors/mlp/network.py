"""A small ReLU network in numpy. Its scalings are folded into its first and last layer."""

from collections.abc import Mapping
from itertools import count, takewhile

import numpy as np

from vt_bridge_ros.core.arrays import Array, Floats


class Mlp:
    def __init__(self, weights: Mapping[str, Floats]) -> None:
        numbers = takewhile(lambda number: f"{number}.weight" in weights, count())
        layers = [(weights[f"{n}.weight"].T.astype(float), weights[f"{n}.bias"].astype(float)) for n in numbers]
        *self._hidden, self._last = layers

    def __call__(self, inputs: Array) -> Array:
        for weight, bias in self._hidden:
            inputs = np.maximum(inputs @ weight + bias, 0)
        return np.asarray(inputs @ self._last[0] + self._last[1])
