"""A BERT model's layers (Devlin et al. 2019) as an ONNX graph that multiplies in eight bits.

The usual eight-bit exports scale a whole batch by one number, so that a text's vector depends on
the texts beside it. Here each piece has a scale of its own.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from themery.core.arrays import Array

# Processors without VNNI add two products in 16 bits, which weights of seven bits never overflow.
_LARGEST_WEIGHT, _LARGEST_INPUT, _ZERO_POINT = 63, 127, 128
_FUSED = ("BiasGelu", "MatMulIntegerToFloat", "MultiHeadAttention")
_OPSET, _IR_VERSION = 18, 9

Weights = Callable[[str], Array]


class _Graph:
    """Nodes in order. A value is the name of a node's output, or an array to keep as a constant."""

    def __init__(self, config: Mapping[str, Any], weights: Weights) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._config, self._weights = config, weights

    def node(self, kind: str, *values: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in values]
        output = f"value{len(self.nodes)}"
        domain = "com.microsoft" if kind in _FUSED else ""
        self.nodes.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def linear(self, states: str, *names: str) -> list[str]:
        """The states times each of these matrices, with no bias."""
        largest = self.node("ReduceMax", self.node("Abs", states), [-1])
        scales = self.node("Mul", largest, np.float32(1 / _LARGEST_INPUT))
        one, zero = np.float32(1), np.uint8(_ZERO_POINT)
        rounded = self.node("QuantizeLinear", self.node("Div", states, scales), one, zero)
        products = []
        for name in names:
            matrix = self._weights(f"{name}.weight")
            steps = np.maximum(np.abs(matrix).max(axis=1), np.float32(1e-12)) / _LARGEST_WEIGHT
            whole = np.rint(matrix / steps[:, None]).astype(np.int8).T
            product = self.node("MatMulIntegerToFloat", rounded, whole, one, steps, zero)
            products.append(self.node("Mul", product, scales))
        return products

    def added(self, states: str, inner: str, name: str) -> str:
        """The end of each half of a layer: project `inner`, add the states, and normalise."""
        (change,) = self.linear(inner, f"{name}.dense")
        change = self.node("Add", change, self._weights(f"{name}.dense.bias"))
        return self.normalised(self.node("Add", change, states), name)

    def normalised(self, states: str, name: str) -> str:
        constants = [self._weights(f"{name}.LayerNorm.{part}") for part in ("weight", "bias")]
        epsilon = self._config["layer_norm_eps"]
        return self.node("LayerNormalization", states, *constants, epsilon=epsilon)

    def layer(self, states: str, name: str) -> str:
        roles = [f"{name}.attention.self.{role}" for role in ("query", "key", "value")]
        biases = np.concatenate([self._weights(f"{role}.bias") for role in roles])
        heads = self._config["num_attention_heads"]
        given = self.linear(states, *roles)
        attended = self.node("MultiHeadAttention", *given, biases, num_heads=heads)
        states = self.added(states, attended, f"{name}.attention.output")

        (wide,) = self.linear(states, f"{name}.intermediate.dense")
        wide = self.node("BiasGelu", wide, self._weights(f"{name}.intermediate.dense.bias"))
        return self.added(states, wide, f"{name}.output")


def bert_graph(config: Mapping[str, Any], weights: Weights) -> bytes:
    """From `embeddings` to states. Both are texts by pieces by numbers, with no padding."""
    graph = _Graph(config, weights)
    states = graph.normalised("embeddings", "embeddings")
    for number in range(config["num_hidden_layers"]):
        states = graph.layer(states, f"encoder.layer.{number}")

    shape = ["texts", "pieces", config["hidden_size"]]
    first = helper.make_tensor_value_info("embeddings", TensorProto.FLOAT, shape)
    last = helper.make_tensor_value_info(states, TensorProto.FLOAT, shape)
    whole = helper.make_graph(graph.nodes, "bert", [first], [last], graph.constants)
    opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(whole, opset_imports=opsets, ir_version=_IR_VERSION)
    return bytes(model.SerializeToString())
