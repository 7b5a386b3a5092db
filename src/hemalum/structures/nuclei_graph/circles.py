"""Circle superpixels: each class's mask packed greedily with discs (H&E paper, II-C2)."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from hemalum.arrays import Classes, Integers, Mask
from hemalum.color.classes import Stain
from hemalum.kernels import kernel

CHAMFER_IS_EXACT = 6
"""Up to this radius the quick chamfer distance admits the same discs as the true one."""


class Circles(NamedTuple):
    """A circle covers the pixels within its radius of its centre. All are in whole pixels."""

    centres: Integers
    radii: Integers
    stains: Integers

    @property
    def area(self) -> float:
        return float(np.pi * (self.radii**2).sum())

    def select(self, which: Mask | Integers) -> "Circles":
        return Circles(*(values[which] for values in self))


def fit_circles(masks: Mapping[Stain, Mask], radii: Mapping[Stain, tuple[int, int]]) -> Circles:
    """Pack each mask in turn, around the circles of earlier ones. `radii` is (least, greatest)."""
    covered = np.zeros(next(iter(masks.values())).shape, np.uint8)
    rows = []
    for stain, mask in masks.items():
        found = pack_discs(mask & (covered == 0), *radii[stain])
        _paint(covered, found)
        rows.append(np.column_stack([found, np.full(len(found), stain, np.int32)]))
    table = np.concatenate(rows)
    return Circles(table[:, :2], table[:, 2], table[:, 3])


def pack_discs(mask: Mask, least: int, greatest: int) -> Integers:
    """Rows of (x, y, radius): always the largest disc that still fits, ties in raster order."""
    precision = cv2.DIST_MASK_5 if greatest <= CHAMFER_IS_EXACT else cv2.DIST_MASK_PRECISE
    inside = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, precision)
    room = np.ceil(inside[1:-1, 1:-1] - 1e-3).clip(max=greatest + 1).astype(np.uint8)
    return _pack(room, least, int(room.max()) - 1)


def paint_circles(circles: Circles, shape: tuple[int, ...]) -> Mask:
    """The pixels that the circles cover."""
    covered = np.zeros(shape, np.uint8)
    _paint(covered, np.column_stack([circles.centres, circles.radii]).astype(np.int32))
    return covered.view(bool)


@kernel
def _pack(room: Classes, least: int, greatest: int) -> Integers:
    """`room` is one more than the largest radius that fits at each pixel."""
    height, width = room.shape
    discs = np.empty((room.size // (least * least + 1) + 1, 3), np.int32)
    count = 0
    for radius in range(greatest, least - 1, -1):
        for y in range(height):
            for x in range(width):
                if room[y, x] > radius:
                    discs[count, 0], discs[count, 1], discs[count, 2] = x, y, radius
                    count += 1
                    for v in range(max(y - 2 * radius, 0), min(y + 2 * radius + 1, height)):
                        for u in range(max(x - 2 * radius, 0), min(x + 2 * radius + 1, width)):
                            gap = math.ceil(math.sqrt((u - x) ** 2 + (v - y) ** 2)) - radius
                            room[v, u] = min(room[v, u], max(gap, 0))
    return discs[:count]


@kernel
def _paint(covered: Classes, discs: Integers) -> None:
    for disc in range(len(discs)):
        x, y, radius = discs[disc, 0], discs[disc, 1], discs[disc, 2]
        for v in range(y - radius, y + radius + 1):
            reach = int(math.sqrt(radius**2 - (v - y) ** 2))
            for u in range(x - reach, x + reach + 1):
                covered[v, u] = 1
