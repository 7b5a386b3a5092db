"""The shape of the network, written once for training and for export."""

from collections.abc import Sequence
from typing import Protocol, TypeAlias, TypeVar

import numpy as np

from hemalum.arrays import Floats

Tensor = TypeVar("Tensor")
Weights: TypeAlias = dict[str, Floats]
"""For each layer, `name` is a (size * size * inputs, outputs) matrix and `name.bias` a vector."""

OUTPUT_STRIDE = 2


class Operations(Protocol[Tensor]):
    def convolve(self, name: str, x: Tensor, width: int, size: int, stride: int = 1) -> Tensor:
        """Padded with zeros by (size - stride) / 2 on each side."""

    def relu(self, x: Tensor) -> Tensor: ...

    def add(self, x: Tensor, y: Tensor) -> Tensor: ...

    def double(self, x: Tensor) -> Tensor: ...


def u_net(do: Operations[Tensor], x: Tensor, widths: Sequence[int], outputs: int) -> Tensor:
    """`outputs` maps at half the input's resolution. Each further width halves it again inside."""

    def refine(name: str, x: Tensor, width: int) -> Tensor:
        return do.relu(do.add(x, do.convolve(name, x, width, 3)))

    skips = []
    for level, width in enumerate(widths):
        x = do.relu(do.convolve(f"down{level}", x, width, 2 if level else 4, 2))
        for repeat in range(3 if level == len(widths) - 1 else 1):
            x = refine(f"refine{level}.{repeat}", x, width)
        skips.append(x)
    for level in reversed(range(len(widths) - 1)):
        below = do.double(do.convolve(f"up{level}", x, widths[level], 1))
        x = refine(f"refine{level}.up", do.add(skips[level], below), widths[level])
    return do.convolve("head", x, outputs, 1)


class _Initialiser:
    """Its tensors are numbers of channels."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.weights: Weights = {}

    def convolve(self, name: str, x: int, width: int, size: int, stride: int = 1) -> int:
        inputs = size * size * x
        spread = (1.4 if name.startswith("down") else 0.5) / inputs**0.5
        self.weights[name] = self.random.normal(0, spread, (inputs, width)).astype(np.float32)
        self.weights[f"{name}.bias"] = np.zeros(width, np.float32)
        return width

    def relu(self, x: int) -> int:
        return x

    def add(self, x: int, y: int) -> int:
        return x

    double = relu


def initial_weights(widths: Sequence[int], outputs: int, seed: int = 0) -> Weights:
    initialiser = _Initialiser(seed)
    u_net(initialiser, 3, widths, outputs)
    return initialiser.weights


def shape_of(weights: Weights) -> tuple[list[int], int]:
    """The `widths` and `outputs` of the network that has these weights."""
    levels = sum(name.startswith("down") and not name.endswith("bias") for name in weights)
    return [weights[f"down{i}"].shape[1] for i in range(levels)], weights["head"].shape[1]
