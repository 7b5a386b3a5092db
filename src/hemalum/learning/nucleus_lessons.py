"""What the detector is shown in training, and how its answers are judged."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hemalum.arrays import RGB, Floats, Labels
from hemalum.kernels import kernel
from hemalum.learning.crops import View, recoloured_input
from hemalum.learning.detector import CENTRE, DAB, DAB_FLOOR, INSIDE, OFFSET_UNIT, OUTPUTS
from hemalum.learning.engine import jax, optax

SIDE = 96
UNKNOWN = -1
"""The label of pixels where nobody has said whether there are nuclei."""
KNOWN, OWNED = OUTPUTS, OUTPUTS + 1
"""Two more target maps: whether a cell's truth is known, and whether a nucleus owns it."""
DECISIVENESS = 4.0
"""The log-odds of being positive, per unit of log DAB above the cut-off."""


class Lesson(NamedTuple):
    """An image at the detector's scale. Row i of the last three belongs to label i + 1."""

    rgb: RGB
    white: Floats
    labels: Labels
    centres: Floats
    radii: Floats
    dab: Floats

    @classmethod
    def of(cls, rgb: RGB, white: Floats, labels: Labels, centres: Floats, dab: Floats) -> "Lesson":
        areas = np.bincount(labels.clip(0).ravel(), minlength=len(centres) + 1)[1:]
        return cls(rgb, white, labels, centres, np.sqrt(areas / np.pi), dab)


def draw_crop(random: np.random.Generator, lesson: Lesson, zoom: float) -> tuple[Floats, Floats]:
    size = np.array(lesson.labels.shape[::-1])
    border = np.minimum(size / 2, SIDE / (4 if zoom else 2))
    view = View(random, random.uniform(border, size - border), SIDE, zoom)
    targets = np.zeros((SIDE // 2, SIDE // 2, OUTPUTS + 2), np.float32)
    labels, centres = view.labels(lesson.labels, UNKNOWN), view.points(lesson.centres)
    spreads = (0.36 * lesson.radii).clip(1.7, 4.5)
    _fill_targets(labels, centres, spreads, np.log(lesson.dab + DAB_FLOOR, dtype=float), targets)
    return recoloured_input(random, view.colours(lesson.rgb), lesson.white, 0.08), targets


def stack(crops: Sequence[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    inputs, targets = zip(*crops, strict=True)
    return np.stack(inputs), np.stack(targets)


def nucleus_loss(maps: Any, targets: Any, cutoff: float) -> Any:
    known, owned, heat = targets[..., KNOWN], targets[..., OWNED], targets[..., CENTRE]
    surprise = optax.sigmoid_binary_cross_entropy
    centre = surprise(maps[..., CENTRE], heat)
    inside = surprise(maps[..., INSIDE:], targets[..., INSIDE:OUTPUTS]).mean(-1)
    offsets = optax.huber_loss(maps - targets[..., :OUTPUTS], delta=0.3)[..., DAB + 1 : INSIDE]
    odds, true_odds = (
        DECISIVENESS * (m[..., DAB] - np.log(cutoff + DAB_FLOOR)) for m in (maps, targets)
    )
    dab = optax.huber_loss(maps[..., DAB], targets[..., DAB], delta=0.5)
    dab += 0.5 * surprise(odds, jax.nn.sigmoid(true_odds))
    within = offsets.sum(-1) + (0.2 + heat) * dab
    return (known * (6 * centre + inside + owned * within)).mean()


@kernel
def _fill_targets(
    labels: Labels, centres: Floats, spreads: Floats, log_dab: Floats, targets: Floats
) -> None:
    side = len(targets)
    for y in range(side):
        for x in range(side):
            cell, owner = targets[y, x], UNKNOWN
            for corner in range(4):
                label = labels[2 * y + corner // 2, 2 * x + corner % 2]
                cell[INSIDE + corner] = label > 0
                owner = label if owner <= 0 else owner
            cell[KNOWN] = owner != UNKNOWN
            if owner > 0:
                cell[OWNED], cell[DAB] = 1, log_dab[owner - 1]
                cell[DAB + 1] = (centres[owner - 1, 0] - 2 * x - 1) / OFFSET_UNIT
                cell[DAB + 2] = (centres[owner - 1, 1] - 2 * y - 1) / OFFSET_UNIT
    for i in range(len(centres)):
        u, v, spread = centres[i, 0] / 2 - 0.5, centres[i, 1] / 2 - 0.5, spreads[i] / 2
        for y in range(max(0, int(v) - 7), min(side, int(v) + 8)):
            for x in range(max(0, int(u) - 7), min(side, int(u) + 8)):
                heat = np.exp(-((x - u) ** 2 + (y - v) ** 2) / (2 * spread**2))
                targets[y, x, CENTRE] = max(targets[y, x, CENTRE], heat)
