"""Rewriting an ONNX graph so that its dense layers and word table use 8-bit integers.

onnxruntime's own quantiser takes one scale for all activations of a batch, so a text's answer
would depend on the texts beside it. Here each token has its own, which is as fast and more exact.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper

# A CPU without VNNI adds two products in 16 bits, where weights of the full 8 would overflow.
_WEIGHT_LEVELS = 63
_LEVELS = 127
_LEAST_TABLE_ROWS = 1024


def quantise(graph: GraphProto) -> None:
    """Change the graph in place. It keeps to standard operators."""
    _Rewriter(graph).rewrite()


class _Rewriter:
    def __init__(self, graph: GraphProto) -> None:
        self._graph, self._nodes = graph, list[NodeProto]()
        self._tensors = {tensor.name: tensor for tensor in graph.initializer}
        self._quantised: dict[str, tuple[str, str]] = {}

    def rewrite(self) -> None:
        for node in self._graph.node:
            if node.op_type == "MatMul" and self._rows(node.input[1]):
                self._dense(node.input[0], node.input[1], node.output[0])
            elif node.op_type == "Gather" and self._rows(node.input[0]) >= _LEAST_TABLE_ROWS:
                self._lookup(node.input[0], node.input[1], node.output[0])
            else:
                self._nodes.append(node)
        used = {name for node in self._nodes for name in node.input}
        tensors = [tensor for name, tensor in self._tensors.items() if name in used]
        rewritten = helper.make_graph(
            self._nodes, self._graph.name, self._graph.input, self._graph.output, tensors
        )
        self._graph.CopyFrom(rewritten)

    def _dense(self, inputs: str, weight: str, output: str) -> None:
        zero = self._constant("zero", np.uint8(128))
        if inputs not in self._quantised:
            last = self._constant("last_axis", np.array([-1], np.int64))
            peaks = self._add("ReduceMax", self._add("Abs", inputs), last)
            step = self._constant("step", np.float32(1 / _LEVELS))
            small = self._add("QuantizeLinear", self._add("Div", inputs, peaks), step, zero)
            self._quantised[inputs] = small, peaks
        small, peaks = self._quantised[inputs]
        integers, scales = self._integers(weight, _WEIGHT_LEVELS, axis=0, unit=1 / _LEVELS)
        sums = self._add(
            "Cast", self._add("MatMulInteger", small, integers, zero), to=TensorProto.FLOAT
        )
        self._add("Mul", self._add("Mul", sums, scales), peaks, output=output)

    def _lookup(self, table: str, ids: str, output: str) -> None:
        integers, scales = self._integers(table, _LEVELS, axis=1)
        rows = self._add("Cast", self._add("Gather", integers, ids), to=TensorProto.FLOAT)
        self._add("Mul", rows, self._add("Gather", scales, ids), output=output)

    def _integers(self, name: str, levels: int, axis: int, unit: float = 1) -> tuple[str, str]:
        values = numpy_helper.to_array(self._tensors[name])
        scales = np.abs(values).max(axis=axis, keepdims=True).clip(min=1e-12) / levels
        integers = (values / scales).round().astype(np.int8)
        return self._constant(name, integers), self._constant(f"{name}.scales", scales * unit)

    def _rows(self, name: str) -> int:
        """The rows of a stored matrix of floats, and 0 for anything else."""
        tensor = self._tensors.get(name)
        is_matrix = tensor and len(tensor.dims) == 2 and tensor.data_type == TensorProto.FLOAT
        return tensor.dims[0] if tensor and is_matrix else 0

    def _constant(self, name: str, values: NDArray[Any] | np.generic) -> str:
        name = f"int8.{name}"
        self._tensors[name] = numpy_helper.from_array(np.asarray(values), name)
        return name

    def _add(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"int8.{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output
