"""What the tissue network is shown in training, and how its answers are judged."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from hemalum.arrays import RGB, Floats, Labels, Mask
from hemalum.learning.architecture import initial_weights
from hemalum.learning.crops import View, recoloured_input
from hemalum.learning.engine import fit, jax, optax
from hemalum.learning.export import to_network
from hemalum.learning.network import Network
from hemalum.learning.tissue import PARTING_RIM, RIMS_UM
from hemalum.structures.morphology import depth

MPP = 1.8
ZOOM, RECOLOURING = 0.3, 0.17
STEPS_PER_ROOT_PIXEL, MIN_STEPS, MAX_STEPS = 4.7, 450, 5500
PLACES = 256
"""How many pixels of each class a lesson keeps as centres for crops."""
MIN_RIM_PIXELS = 500


class _Plan(NamedTuple):
    widths: tuple[int, ...]
    side: int
    batch: int
    rate: float


LARGE, SMALL = _Plan((8, 32, 48, 64), 160, 4, 0.015), _Plan((8, 24, 32), 80, 10, 0.01)
FEW_PIXELS = 40_000
"""From fewer, a network that sees far learns where the marks lie instead of what they show."""


class Lesson(NamedTuple):
    """A patch at `MPP`."""

    rgb: RGB
    white: Floats
    truth: Labels
    """Four bytes a pixel: its class (0 if unknown), and its distances in um to the nearest border
    and to the nearest unknown pixel. So packed, they are turned together."""

    @classmethod
    def of(cls, rgb: RGB, white: Floats, classes: Labels, objects: Labels) -> "Lesson":
        """Borders lie between known pixels that differ in class or in object."""
        is_known = classes > 0
        is_border = _differs(classes, is_known) | _differs(objects, is_known)
        planes = [classes, MPP * depth(~is_border).clip(max=99), MPP * depth(is_known).clip(max=99)]
        packed = np.dstack([*planes, classes]).astype(np.uint8)
        return cls(rgb, white, packed.view(np.int32)[..., 0])

    @property
    def classes(self) -> np.ndarray:
        return _unpack(self.truth)[..., 0]


def _unpack(truth: Labels) -> np.ndarray:
    return truth[..., np.newaxis].view(np.uint8)


def _differs(labels: Labels, is_known: Mask) -> Mask:
    """The known pixels that have a known neighbour with another label."""
    square = np.ones((3, 3), np.uint8)
    highest = cv2.dilate(np.where(is_known, labels, -np.inf), square)
    lowest = cv2.erode(np.where(is_known, labels, np.inf), square)
    return is_known & (highest > lowest)


def steps_for(marked_pixels: int) -> int:
    return int(np.clip(STEPS_PER_ROOT_PIXEL * marked_pixels**0.5, MIN_STEPS, MAX_STEPS))


def show_borders(lessons: Sequence[Lesson]) -> bool:
    planes, rim = (_unpack(lesson.truth) for lesson in lessons), RIMS_UM[PARTING_RIM]
    return (
        int(sum(np.count_nonzero((p[..., 1] < rim) & (p[..., 2] > rim)) for p in planes))
        >= MIN_RIM_PIXELS
    )


def teach(lessons: Sequence[Lesson], classes: int, steps: int, seed: int = 0) -> Network:
    random = np.random.default_rng(seed)
    plan = SMALL if sum(np.count_nonzero(each.classes) for each in lessons) < FEW_PIXELS else LARGE
    places, chances = _places(lessons, classes, random)

    def draw_batch() -> tuple[Floats, Floats]:
        chosen = places[np.searchsorted(chances, random.random(plan.batch))]
        crops = [_draw_crop(random, lessons[i], np.array([x, y]), plan.side) for i, x, y in chosen]
        inputs, targets = zip(*crops, strict=True)
        return np.stack(inputs), np.stack(targets)

    weights = initial_weights(plan.widths, len(RIMS_UM) + classes, seed)
    # Borders are rare.
    weights["head"][:, : len(RIMS_UM)], weights["head.bias"][: len(RIMS_UM)] = 0, -2
    return to_network(fit(weights, _loss, draw_batch, steps=steps, rate=plan.rate))


def _places(
    lessons: Sequence[Lesson], classes: int, random: np.random.Generator
) -> tuple[np.ndarray, Floats]:
    """Rows of (lesson, x, y) and their cumulative chances, which favour the rarer classes."""
    places, areas, kinds = [], [], []
    for number, lesson in enumerate(lessons):
        for kind in range(1, classes + 1):
            y, x = np.nonzero(lesson.classes == kind)
            if len(x):
                kept = random.integers(len(x), size=PLACES)
                places.append(np.column_stack([np.full(PLACES, number), x[kept], y[kept]]))
                areas.append(len(x))
                kinds.append(kind)
    chances = np.repeat(areas / np.sqrt(np.bincount(kinds, areas)[kinds]), PLACES).cumsum()
    return np.concatenate(places), chances / chances[-1]


class _MirroredView(View):
    def truth(self, truth: Labels) -> Labels:
        """Mirrored beyond the patch's edge as the colours are, so that no pixel is wasted."""
        return self._warp(truth, cv2.INTER_NEAREST, cv2.BORDER_REFLECT)


def _draw_crop(
    random: np.random.Generator, lesson: Lesson, place: Floats, side: int
) -> tuple[Floats, Floats]:
    size = np.array(lesson.truth.shape[::-1])
    border = np.minimum(size / 2, side / 4)
    centre = np.clip(place + random.uniform(-side / 6, side / 6, 2), border, size - border)
    view = _MirroredView(random, centre, side, ZOOM)
    inputs = recoloured_input(random, view.colours(lesson.rgb), lesson.white, RECOLOURING)
    # Each output judges one of its four pixels.
    down, across = random.integers(2, size=2)
    return inputs, _unpack(view.truth(lesson.truth))[down::2, across::2]


def _loss(maps: Any, targets: Any) -> Any:
    rims, odds = maps[..., : len(RIMS_UM)], maps[..., len(RIMS_UM) :]
    kind, to_border, to_unknown = (targets[..., i : i + 1] for i in range(3))
    is_class = kind == np.arange(1, odds.shape[-1] + 1)
    is_rim = to_border < np.array(RIMS_UM)
    # Whatever the answer: or two scribbles that meet would show only borders, and no inside.
    is_sure = to_unknown > np.array(RIMS_UM)
    classes = -(is_class * jax.nn.log_softmax(odds)).sum()
    borders = (is_sure * optax.sigmoid_binary_cross_entropy(rims, is_rim)).sum()
    return (classes + 0.7 * borders) / (1 + (kind > 0).sum())
