"""The network's operations as ONNX nodes: running the network once on these records a graph for ONNX Runtime.

`torch.onnx.export` would need torch wherever a checkpoint is opened. Recording takes only the weights.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from vt_bridge_ros.core.arrays import Array, Floats, Stamps
from vt_bridge_ros.correctors.vt_bridge.network import ROWS

# The first version of ONNX with an Attention operator, and the file format that goes with it.
OPSET = 23
IR_VERSION = 11
_FIRST_AXIS = np.array([0])


class Value(NamedTuple):
    """A tensor in the graph. Its batch is always one and has no axis, so its shape is (rows, features)."""

    name: str
    rows: int


class OnnxOps:
    """Implements `network.Ops` for one graph, whose inputs and outputs are arrays that the caller keeps."""

    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self._weights = weights
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: dict[str, NDArray[Any]] = {}

    def input(self, buffer: NDArray[Any]) -> Value:
        """Return a tensor that the graph reads from this contiguous array at each run."""
        name = f"input{len(self._inputs)}"
        self._inputs[name] = buffer
        return Value(name, len(buffer))

    def compile(self, outputs: Sequence[tuple[Value, Floats]]) -> Callable[[], None]:
        """Return a function that runs the graph on one thread, and writes each of these values into its array."""
        buffers = {self._node("Identity", value.rows, value).name: buffer for value, buffer in outputs}
        graph = helper.make_graph(self._nodes, "corrector", _declare(self._inputs), _declare(buffers), self._constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        # Errors are raised, so logging them would only repeat them.
        options.log_severity_level = 4
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        binding = session.io_binding()
        for name, buffer in self._inputs.items():
            binding.bind_ortvalue_input(name, onnxruntime.OrtValue.ortvalue_from_numpy(buffer))
        for name, buffer in buffers.items():
            binding.bind_ortvalue_output(name, onnxruntime.OrtValue.ortvalue_from_numpy(buffer))
        return partial(session.run_with_iobinding, binding)

    def linear(self, x: Value, name: str, outputs: int) -> Value:
        return self._node("Gemm", x.rows, x, self._weights[f"{name}.weight"], self._weights[f"{name}.bias"], transB=1)

    def layer_norm(self, x: Value, name: str) -> Value:
        scale, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return self._node("LayerNormalization", x.rows, x, scale, bias)

    def parameter(self, name: str, initial: Callable[[], Array]) -> Value:
        return self._constant(self._weights[name])

    def constant(self, values: Array) -> Value:
        return self._constant(values.astype(np.float32))

    def take(self, x: Value, indices: Stamps | Value, axis: int) -> Value:
        return self._node("Gather", x.rows, x, indices, axis=axis)

    def last_rows(self, x: Value, count: int) -> Value:
        if count == x.rows:
            return x
        return self._node("Slice", count, x, np.array([x.rows - count]), np.array([x.rows]), _FIRST_AXIS)

    def row_count(self, x: Value) -> int:
        return x.rows

    def concatenate(self, first: Value, second: Value, axis: int) -> Value:
        rows = first.rows + second.rows if axis == ROWS else second.rows
        return self._node("Concat", rows, first, second, axis=axis)

    def add(self, x: Value, y: Value) -> Value:
        return self._node("Add", x.rows, x, y)

    def relu(self, x: Value) -> Value:
        return self._node("Relu", x.rows, x)

    def attention(self, queries: Value, keys: Value, values: Value, heads: int, bias: Value | None) -> Value:
        inputs = (queries, keys, values) if bias is None else (queries, keys, values, bias)
        batched = [self._node("Unsqueeze", x.rows, x, _FIRST_AXIS) for x in inputs]
        attended = self._node("Attention", queries.rows, *batched, q_num_heads=heads, kv_num_heads=heads)
        return self._node("Squeeze", queries.rows, attended, _FIRST_AXIS)

    def _node(self, operator: str, rows: int, *inputs: Value | NDArray[Any], **attributes: Any) -> Value:
        names = [(x if isinstance(x, Value) else self._constant(x)).name for x in inputs]
        output = Value(f"value{len(self._nodes)}", rows)
        self._nodes.append(helper.make_node(operator, names, [output.name], **attributes))
        return output

    def _constant(self, array: NDArray[Any]) -> Value:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array, name))
        return Value(name, len(array))


def _declare(buffers: Mapping[str, NDArray[Any]]) -> list[Any]:
    return [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(buffer.dtype), buffer.shape)
        for name, buffer in buffers.items()
    ]
