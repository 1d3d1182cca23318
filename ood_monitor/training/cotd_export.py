"""Write the whole ensemble as one ONNX graph, with the scaling folded into its first layers.

It computes in float64, so that a batch and a single step agree far beyond what float32 gives.
"""

from typing import Any

import numpy as np
from onnx import TensorProto, checker, helper, load_from_string, numpy_helper

from ood_monitor.robot.transitions import Floats

Layers = list[tuple[Floats, Floats]]
_OPSET, _IR_VERSION = 17, 8  # what onnxruntime on Humble's Python reads
_LEAST_ERROR = 1e-12


class _Graph:
    """Nodes in order. An array given as an input becomes a constant."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        names = [part if isinstance(part, str) else self._constant(part) for part in inputs]
        name = name or f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def dense(self, values: str, weight: Floats, bias: Floats) -> str:
        return self.add("Add", self.add("MatMul", values, weight), bias)

    def _constant(self, array: Floats) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name


def is_split(content: bytes) -> bool:
    """Say whether a graph keeps weights in other files, which a model folder would lack."""
    try:
        tensors = load_from_string(content).graph.initializer
    except Exception:  # ONNX Runtime says better what is wrong with it
        return False
    return any(each.data_location == TensorProto.EXTERNAL for each in tensors)


def export(encoder: Layers, decoder: Layers, transform: Floats, offset: Floats, step: int) -> bytes:
    """Return a graph from `rows` (n, width) to `log_errors` (n, 1 + members) and `errors`.

    [target, condition] is `rows @ transform + offset`. The latent is the encoder's mean.
    """
    (encode, encode_bias), (latent, latent_bias) = encoder
    (decode, decode_bias), (middle, middle_bias), (last, last_bias) = decoder
    members, _, targets = last.shape
    size = latent.shape[2] // 2
    from_latent, from_condition = decode[:, :size], decode[:, size:]

    graph = _Graph()
    hidden = graph.dense("rows", transform @ encode, offset[None] @ encode + encode_bias)
    mean = graph.add("MatMul", graph.add("Relu", hidden), latent[:, :, :size])
    # Only the columns that the condition reads: half the width, or less.
    read = np.flatnonzero(transform[:, targets:].any(axis=1))
    condition = graph.add("Slice", "rows", *np.array([[0], [len(read)], [1]], np.int64))
    bias = offset[None, targets:] @ from_condition + latent_bias[:, :, :size] @ from_latent
    hidden = graph.dense(condition, transform[read, targets:] @ from_condition, bias + decode_bias)
    hidden = graph.add("Add", hidden, graph.add("MatMul", mean, from_latent))
    hidden = graph.dense(graph.add("Relu", hidden), middle, middle_bias)
    decoded = graph.dense(graph.add("Relu", hidden), last, last_bias - offset[:targets])
    target = graph.add("MatMul", "rows", transform[:, :targets])
    errors = graph.add("Sub", decoded, target, name="errors")
    squared = graph.add("ReduceSumSquare", errors, axes=[2], keepdims=0)
    mean_squared = graph.add("Gemm", squared, np.eye(members) / targets,
                             np.full(members, _LEAST_ERROR), transA=1)  # fmt: skip
    logs = graph.add("Log", mean_squared)
    graph.add("Concat", graph.add("ReduceMin", logs, axes=[1]), logs, name="log_errors", axis=1)

    def tensor(name: str, *shape: int | str) -> Any:
        return helper.make_tensor_value_info(name, TensorProto.DOUBLE, shape)

    inputs = [tensor("rows", "n", len(transform))]
    outputs = [tensor("log_errors", "n", 1 + members), tensor("errors", members, "n", targets)]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "cotd", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
    )
    helper.set_model_props(model, {"step": str(step)})
    checker.check_model(model)
    content: bytes = model.SerializeToString()
    return content
