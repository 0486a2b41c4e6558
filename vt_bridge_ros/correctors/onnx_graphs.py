"""The residual adapter as ONNX graphs, built from its weights at start.

So a checkpoint needs no exported graph, and loading needs no torch. training/residual_adapter.py is
the same network; a test holds their outputs equal.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from vt_bridge_ros.core.arrays import Floats
from vt_bridge_ros.correctors.checkpoint import Architecture

OPSET, IR_VERSION = 20, 9


class _Graph:
    def __init__(self, weights: Mapping[str, Floats], sizes: Architecture) -> None:
        self._weights = weights
        self._sizes = sizes
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def linear(self, x: str, name: str) -> str:
        return self.op("Gemm", x, self._weights[f"{name}.weight"], self._weights[f"{name}.bias"], transB=1)

    def norm(self, x: str, name: str) -> str:
        return self.op("LayerNormalization", x, self._weights[f"{name}.weight"], self._weights[f"{name}.bias"])

    def encoder(self, rows: str, name: str) -> str:
        x = self.op("Add", self.linear(rows, f"{name}.embed"), self._weights[f"{name}.positions"])
        for layer in range(self._sizes.layers):
            x = self._layer(x, f"{name}.layers.{layer}", last_only=layer == self._sizes.layers - 1)
        return x

    def compile(self, inputs: Mapping[str, tuple[int, ...]], output: str) -> Any:
        declared = [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in inputs.items()]
        result = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "corrector", declared, [result], self._constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])

    def _layer(self, x: str, name: str, *, last_only: bool) -> str:
        context = asking = self.norm(x, f"{name}.attention_norm")
        if last_only:
            x, asking = (self.op("Gather", each, np.array([-1])) for each in (x, context))
        size = self._sizes.width // self._sizes.heads
        queries = self._heads(self.linear(asking, f"{name}.query"), [1, 0, 2])
        keys = self._heads(self.linear(context, f"{name}.key"), [1, 2, 0])
        values = self._heads(self.linear(context, f"{name}.value"), [1, 0, 2])
        scores = self.op("Mul", self.op("MatMul", queries, keys), np.array(size**-0.5, np.float32))
        mixed = self.op("Transpose", self.op("MatMul", self.op("Softmax", scores), values), perm=[1, 0, 2])
        x = self.op("Add", x, self.linear(self.op("Reshape", mixed, np.array([-1, self._sizes.width])), f"{name}.out"))
        hidden = self.op("Relu", self.linear(self.norm(x, f"{name}.feed_norm"), f"{name}.expand"))
        return self.op("Add", x, self.linear(hidden, f"{name}.contract"))

    def _heads(self, x: str, order: list[int]) -> str:
        return self.op("Transpose", self.op("Reshape", x, np.array([0, self._sizes.heads, -1])), perm=order)

    def _constant(self, array: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return str(self._constants[-1].name)


def chunk_graph(weights: Mapping[str, Floats], sizes: Architecture, horizon: int, dof: int) -> Any:
    """plan -> z^a"""
    graph = _Graph(weights, sizes)
    return graph.compile({"plan": (horizon, dof)}, graph.encoder("plan", "action_encoder"))


def step_graph(weights: Mapping[str, Floats], sizes: Architecture, dof: int) -> Any:
    """z^a, force window -> residual (equation 3)"""
    graph = _Graph(weights, sizes)
    x = graph.op("Concat", "intent", graph.encoder("window", "force_encoder"), axis=1)
    for name in ("head.0", "head.2"):
        x = graph.op("Relu", graph.linear(x, name))
    return graph.compile({"intent": (1, sizes.width), "window": (sizes.window, dof)}, graph.linear(x, "head.4"))
