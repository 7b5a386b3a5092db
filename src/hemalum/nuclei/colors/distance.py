"""The chamfer 3-4 distance transform (IHC paper, section 2.5)."""

import numpy as np

from hemalum.arrays import Integers, Mask
from hemalum.kernels import kernel

STRAIGHT, DIAGONAL = 3, 4
FAR = 30_000


def chamfer_distance(mask: Mask) -> Integers:
    """Each pixel's distance to the background, which also surrounds the array, as int16.

    A step to a side counts 3, and one to a corner 4.
    """
    distance = np.pad(mask, 1).astype(np.int16)
    distance *= FAR
    _sweep(distance)
    return distance[1:-1, 1:-1]


@kernel
def _sweep(distance: Integers) -> None:
    """The row before is taken in apart from the run along the row, so that it is vectorised."""
    height, width = distance.shape
    for y in range(1, height - 1):
        row = distance[y]
        _take_in(row, distance[y - 1])
        last = 0
        for x in range(width):
            last = min(last + STRAIGHT, row[x])
            row[x] = last
    for y in range(height - 2, 0, -1):
        row = distance[y]
        _take_in(row, distance[y + 1])
        last = 0
        for x in range(width):
            last = min(last + STRAIGHT, row[np.uint64(width - 1 - x)])
            row[np.uint64(width - 1 - x)] = last


@kernel
def _take_in(row: Integers, other: Integers) -> None:
    for x in range(len(row) - 2):
        corner = np.int16(min(other[x], other[x + 2]) + DIAGONAL)
        row[x + 1] = min(row[x + 1], np.int16(other[x + 1] + STRAIGHT), corner)
