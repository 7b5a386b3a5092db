"""Weights to ONNX and back."""

from typing import Any

import numpy as np

from hemalum.errors import import_extra
from hemalum.learning.architecture import Weights, shape_of, u_net
from hemalum.learning.network import Network

onnx = import_extra("onnx", extra="train", purpose="Training")

OPSET, IR_VERSION = 17, 8


class _Graph:
    """Its tensors are the names of nodes' outputs."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.nodes: list[Any] = []
        self.constants = {"twice": np.array([1, 1, 2, 2], np.float32)}

    def _node(self, operator: str, *inputs: str, **attributes: object) -> str:
        output = f"t{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(operator, inputs, [output], **attributes))
        return output

    def convolve(self, name: str, x: str, width: int, size: int, stride: int = 1) -> str:
        bias = f"{name}.bias"
        self.constants[name] = (
            self.weights[name].reshape(size, size, -1, width).transpose(3, 2, 0, 1)
        )
        self.constants[bias] = self.weights[bias]
        pads = [(size - stride) // 2] * 4
        return self._node("Conv", x, name, bias, strides=[stride] * 2, pads=pads)

    def relu(self, x: str) -> str:
        return self._node("Relu", x)

    def add(self, x: str, y: str) -> str:
        return self._node("Add", x, y)

    def double(self, x: str) -> str:
        way = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return self._node("Resize", x, "", "twice", mode="nearest", **way)


def to_network(weights: Weights) -> Network:
    graph, (widths, outputs) = _Graph(weights), shape_of(weights)
    last = u_net(graph, "image", widths, outputs)
    helper, floats = onnx.helper, onnx.TensorProto.FLOAT
    body = helper.make_graph(
        graph.nodes,
        "hemalum",
        [helper.make_tensor_value_info("image", floats, [1, 3, "height", "width"])],
        [helper.make_tensor_value_info(last, floats, [1, outputs, None, None])],
        [onnx.numpy_helper.from_array(value, name) for name, value in graph.constants.items()],
    )
    opsets = [helper.make_opsetid("", OPSET)]
    model = helper.make_model(body, opset_imports=opsets, ir_version=IR_VERSION)
    return Network(model.SerializeToString())


def to_weights(network: Network) -> Weights:
    constants = onnx.load_from_string(network.onnx).graph.initializer
    arrays = {each.name: onnx.numpy_helper.to_array(each) for each in constants}
    del arrays["twice"]
    return {
        name: array.transpose(2, 3, 1, 0).reshape(-1, len(array)) if array.ndim == 4 else array
        for name, array in arrays.items()
    }
