"""Parting elongated nuclei that lie side by side.

Their neck is as wide as they are, so the distance map shows no dam. Their outline does show it,
as two notches that point at each other.
"""

import numpy as np

from hemalum.arrays import Floats, Integers, Labels
from hemalum.geometry.outlines import trace_outlines
from hemalum.kernels import kernel
from hemalum.nuclei.colors.distance import STRAIGHT
from hemalum.nuclei.colors.watershed import renumber

ARM_UM = 2.5
"""The length of outline on each side of a point over which its turn is measured."""
MIN_TURN = np.radians(50)
MIN_FACING = np.cos(np.radians(35))
MAX_NECK = 0.45
"""As a share of the outline of the smaller part."""
MIN_OUTLINE_UM = 14.0
"""Of each part."""
MIN_AREA_UM2 = 25.0
MIN_SPRAWL = 32
"""Area over the square of the mean distance to the background, which is under 28 in a disc."""
STRIDE = 3


def split_at_notches(labels: Labels, distance: Integers, mpp: float) -> Labels:
    """Cut each object at its narrowest pair of notches, if it has one. New parts come last.

    `distance` is the chamfer distance, by which round objects are passed over untraced.
    """
    sums = np.zeros((labels.max(initial=0) + 1, 2), np.int64)
    _sample_depths(labels, distance, sums)
    areas, depths = sums[:, 0] * STRIDE**2, sums[:, 1] / sums[:, 0].clip(1) / STRAIGHT
    is_candidate = (areas > MIN_SPRAWL * depths**2) & (areas * mpp**2 > MIN_AREA_UM2)
    numbers = np.arange(len(sums), dtype=np.int32) * is_candidate
    points, starts = trace_outlines(renumber(labels, numbers))
    split = labels.copy()
    notches = np.empty((np.diff(starts).max(initial=0), 3))
    _split(split, len(sums) - 1, points, starts, ARM_UM / mpp, MIN_OUTLINE_UM / mpp, notches)
    return split


@kernel
def _sample_depths(labels: Labels, distance: Integers, sums: Integers) -> None:
    for y in range(0, labels.shape[0], STRIDE):
        for x in range(0, labels.shape[1], STRIDE):
            sums[labels[y, x], 0] += 1
            sums[labels[y, x], 1] += distance[y, x]


@kernel
def _split(
    labels: Labels,
    count: int,
    points: Floats,
    starts: Integers,
    arm: float,
    least: float,
    notches: Floats,
) -> None:
    for label in range(1, len(starts)):
        ring = points[starts[label - 1] : starts[label]]
        length = 0.0
        for i in range(len(ring)):
            length += np.sqrt(
                (ring[i, 0] - ring[i - 1, 0]) ** 2 + (ring[i, 1] - ring[i - 1, 1]) ** 2
            )
        if length >= 2 * least:
            edge = length / len(ring)
            found = _find_notches(ring, max(1, round(arm / edge)), notches)
            first, second = _narrowest_pair(ring, notches[:found], edge, least)
            if first != second:
                count += _cut(labels, ring, first, second, label, count + 1)


@kernel
def _find_notches(ring: Floats, reach: int, notches: Floats) -> int:
    """Rows of a point's index and the unit vector along which its notch points."""
    count = 0
    for i in range(len(ring)):
        before, after = (i - reach) % len(ring), (i + reach) % len(ring)
        ax, ay = ring[i, 0] - ring[before, 0], ring[i, 1] - ring[before, 1]
        bx, by = ring[after, 0] - ring[i, 0], ring[after, 1] - ring[i, 1]
        if ax * by < ay * bx:
            a, b = np.hypot(ax, ay), np.hypot(bx, by)
            if ax * bx + ay * by < np.cos(MIN_TURN) * a * b:
                x, y = ax / a - bx / b, ay / a - by / b
                size = np.hypot(x, y)
                notches[count, 0], notches[count, 1], notches[count, 2] = i, x / size, y / size
                count += 1
    return count


@kernel
def _narrowest_pair(ring: Floats, notches: Floats, edge: float, least: float) -> tuple[int, int]:
    narrowest, pair = MAX_NECK, (0, 0)
    for a in range(len(notches)):
        for b in range(a):
            i, j = int(notches[a, 0]), int(notches[b, 0])
            x, y = ring[j, 0] - ring[i, 0], ring[j, 1] - ring[i, 1]
            neck, outline = np.sqrt(x * x + y * y), edge * min(i - j, len(ring) - i + j)
            facing = min(
                notches[a, 1] * x + notches[a, 2] * y, -notches[b, 1] * x - notches[b, 2] * y
            )
            if outline >= least and facing > MIN_FACING * neck and neck < narrowest * outline:
                narrowest, pair = neck / outline, (j, i)
    return pair


@kernel
def _cut(labels: Labels, ring: Floats, first: int, second: int, label: int, new: int) -> bool:
    """Relabel the pixels on one side of a line through two of the ring's points.

    False, with nothing changed, if either side is empty.
    """
    left, top, right, bottom = ring[0, 0], ring[0, 1], ring[0, 0], ring[0, 1]
    for i in range(len(ring)):
        left, right = min(left, ring[i, 0]), max(right, ring[i, 0])
        top, bottom = min(top, ring[i, 1]), max(bottom, ring[i, 1])
    x0, y0 = ring[first, 0] - 0.5, ring[first, 1] - 0.5
    dx, dy = ring[second, 0] - ring[first, 0], ring[second, 1] - ring[first, 1]
    # A smoothed ring cuts corners, so pixels may lie a little outside its bounds.
    rows = range(max(0, int(top) - 3), min(labels.shape[0], int(bottom) + 4))
    columns = range(max(0, int(left) - 3), min(labels.shape[1], int(right) + 4))
    moving = staying = False
    for y in rows:
        for x in columns:
            if labels[y, x] == label:
                beyond = (x - x0) * dy > (y - y0) * dx
                moving, staying = moving or beyond, staying or not beyond
    if moving and staying:
        for y in rows:
            for x in columns:
                if labels[y, x] == label and (x - x0) * dy > (y - y0) * dx:
                    labels[y, x] = new
    return moving and staying
