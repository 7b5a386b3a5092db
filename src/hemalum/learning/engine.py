"""Fitting the network's weights, with JAX."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from hemalum.arrays import Floats
from hemalum.errors import import_extra
from hemalum.learning.architecture import Weights, shape_of, u_net
from hemalum.tiling.progress import report_progress

jax = import_extra("jax", extra="train", purpose="Training")
optax = import_extra("optax", extra="train", purpose="Training")

Loss: TypeAlias = Callable[[Any, Any], Any]
"""From a batch's (n, h / 2, w / 2, outputs) maps and its targets to one number."""

WARM_UP_SHARE = 0.03
WEIGHT_DECAY = 0.02
SHORT_FIT, QUICK_COMPILING = 2000, {"xla_cpu_use_fusion_emitters": False}
"""The older code generator compiles in half the time, but its steps are a little slower."""


class _Arrays:
    """Its tensors are (n, h, w, channels), which XLA convolves fastest on a CPU."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights

    def convolve(self, name: str, x: Any, width: int, size: int, stride: int = 1) -> Any:
        matrix, bias = self.weights[name], self.weights[f"{name}.bias"]
        if size == stride:  # As a product of matrices, its gradient is quicker.
            n, rows, columns = len(x), x.shape[1] // size, x.shape[2] // size
            blocks = x.reshape(n, rows, size, columns, -1).swapaxes(2, 3)
            return blocks.reshape(n, rows, columns, -1) @ matrix + bias
        filters = matrix.reshape(size, size, -1, width)
        pads = [((size - stride) // 2,) * 2] * 2
        layout = ("NHWC", "HWIO", "NHWC")
        y = jax.lax.conv_general_dilated(x, filters, (stride,) * 2, pads, dimension_numbers=layout)
        return y + bias

    def relu(self, x: Any) -> Any:
        return jax.nn.relu(x)

    def add(self, x: Any, y: Any) -> Any:
        return x + y

    def double(self, x: Any) -> Any:
        return x.repeat(2, axis=1).repeat(2, axis=2)


def forward(weights: Weights, inputs: Floats) -> Any:
    return u_net(_Arrays(weights), inputs, *shape_of(weights))


def fit(
    weights: Weights,
    loss: Loss,
    draw_batch: Callable[[], tuple[Floats, Any]],
    *,
    steps: int,
    rate: float,
) -> Weights:
    """`draw_batch` gives (n, h, w, 3) inputs and their targets, always in the same shapes.

    Muon reaches a given loss in far fewer steps than Adam, and steps are what users wait for.
    """
    warm_up = max(1, round(WARM_UP_SHARE * steps))
    rising = optax.linear_schedule(0, rate, warm_up)
    falling = optax.linear_schedule(rate, 0, max(1, steps - warm_up))
    schedule = optax.join_schedules([rising, falling], [warm_up])
    muon = optax.contrib.muon(schedule, weight_decay=WEIGHT_DECAY)
    optimiser = optax.chain(optax.clip_by_global_norm(1.0), muon)

    @partial(jax.jit, compiler_options=QUICK_COMPILING if steps <= SHORT_FIT else None)
    def step(weights: Weights, state: Any, inputs: Floats, targets: Any) -> tuple[Weights, Any]:
        slopes = jax.grad(lambda w: loss(forward(w, inputs), targets))(weights)
        changes, state = optimiser.update(slopes, state, weights)
        return optax.apply_updates(weights, changes), state

    state = jax.jit(optimiser.init)(weights)
    for done in range(1, steps + 1):
        batch = draw_batch()  # while JAX is still busy with the last step
        weights, state = step(jax.block_until_ready(weights), state, *batch)
        report_progress("Training", done, steps)
    return {name: np.asarray(value) for name, value in weights.items()}
