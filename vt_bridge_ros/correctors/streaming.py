"""The causal force encoder and the head, one token at a time, in src/streaming.c."""

import ctypes
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vt_bridge_ros.core.arrays import Array, Floats
from vt_bridge_ros.correctors.checkpoint import Architecture, Normalisation
from vt_bridge_ros.system.resources import share_directory

# As in the C source.
BLOCK, WIDEST, LONGEST = 64, 2048, 256
type Words = NDArray[np.uint32]


class _Network(ctypes.Structure):
    _fields_ = (("sizes", ctypes.c_int32 * 8), ("arrays", ctypes.c_void_p * 5))


class StreamingNetwork:
    """Loads go in and offsets come out in SI units. `intent` is the chunk's, for the caller to fill."""

    def __init__(self, weights: Mapping[str, Floats], sizes: Architecture, scales: Normalisation) -> None:
        dof, self._span, self._layers = len(scales.load_scale), sizes.span, sizes.layers
        counts = (dof, sizes.width, sizes.heads, sizes.layers, sizes.feed_forward, sizes.span, *sizes.head)
        if min(counts) < 1 or max(*counts, 2 * sizes.width) > WIDEST or dof > BLOCK or sizes.width % sizes.heads:
            raise ValueError("the sizes are out of range")
        self.intent = np.zeros(sizes.width, np.float32)
        self._input, self._output = np.zeros((2, dof))
        packed = np.concatenate([*_laid_out(weights, sizes, scales)])
        memory = np.zeros(sizes.layers * sizes.span * 2 * sizes.width, np.float32)
        self._arrays = (_aligned(packed), memory, self.intent, self._input, self._output)
        self._network = _Network(counts, tuple(each.ctypes.data for each in self._arrays))
        library = ctypes.PyDLL(str(share_directory().parents[1] / "lib" / "vt_bridge" / "libstreaming.so"))
        library.step.restype = None
        self._step, self._slot = partial(library.step, ctypes.byref(self._network)), 0

    def peek(self, load: ArrayLike) -> Array:
        """The offset if this were the next token. The next call overwrites it."""
        self._input[:] = load
        self._step(self._slot, 0)
        return self._output

    def push(self, load: ArrayLike) -> Array:
        """The same, and the token stays."""
        offset, self._slot = self.peek(load), (self._slot + 1) % self._span
        return offset

    def recall(self, loads: Array) -> None:
        """Take all the tokens that the next one can see, each only as deep as that needs."""
        for distance, load in zip(range(len(loads), 0, -1), loads, strict=True):
            self._input[:] = load
            self._step(self._slot, max(self._layers - (distance - 1) // max(self._span - 1, 1), 1))
            self._slot = (self._slot + 1) % self._span


def _laid_out(weights: Mapping[str, Floats], sizes: Architecture, scales: Normalisation) -> Iterator[Words]:
    width, dof = sizes.width, len(scales.load_scale)

    def take(name: str, *shape: int) -> Floats:
        """The kernel trusts these shapes."""
        if weights[name].shape != shape:
            raise ValueError(f"{name} has the wrong shape")
        return weights[name]

    def linear(inputs: int, outputs: int, *names: str) -> Words:
        matrix = np.vstack([take(f"{name}.weight", outputs, inputs) for name in names])
        return _blocks(matrix, np.concatenate([take(f"{name}.bias", outputs) for name in names]))

    def norm(name: str) -> Words:
        return _words(np.concatenate([take(f"{name}.weight", width), take(f"{name}.bias", width)]))

    yield _words(np.array(scales.load_scale), BLOCK)
    yield linear(dof, width, "force_encoder.embed")
    for layer in (f"force_encoder.layers.{number}" for number in range(sizes.layers)):
        yield norm(f"{layer}.attention_norm")
        yield linear(width, width, f"{layer}.key", f"{layer}.value")
        yield linear(width, width, f"{layer}.query")
        yield from (_words(each, LONGEST) for each in take(f"{layer}.distances", sizes.heads, sizes.span))
        yield linear(width, width, f"{layer}.out")
        yield norm(f"{layer}.feed_norm")
        yield linear(width, sizes.feed_forward, f"{layer}.expand")
        yield linear(sizes.feed_forward, width, f"{layer}.contract")
    yield linear(2 * width, sizes.head[0], "head.0")
    yield linear(*sizes.head, "head.2")
    yield linear(sizes.head[1], dof, "head.4")
    yield _words(np.array(scales.residual_scale), BLOCK)


def _words(values: Array | Floats, multiple: int = 1) -> Words:
    return np.pad(values.astype(np.float32), (0, -len(values) % multiple)).view(np.uint32)


def _blocks(matrix: Floats, bias: Floats) -> Words:
    """For each block of outputs its biases, then a row of weights for each input."""
    bits = np.pad(matrix.astype(np.float32), ((0, -len(matrix) % BLOCK), (0, 0))).view(np.uint32)
    if (bits & 0xFFFF).any():
        raise ValueError("a matrix was not rounded to bfloat16")
    low, high = bits.reshape(-1, 2, BLOCK // 2, matrix.shape[1]).transpose(1, 0, 3, 2)
    return np.hstack([_words(bias, BLOCK).reshape(-1, BLOCK), (low >> 16 | high).reshape(len(low), -1)]).ravel()


def _aligned(words: Words) -> Words:
    """At the start of a cache line."""
    room = np.empty(len(words) + 16, np.uint32)
    aligned = room[-room.ctypes.data % 64 // 4 :][: len(words)]
    aligned[:] = words
    return aligned
