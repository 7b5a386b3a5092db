"""One smooth, valid ring around each of many small objects."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hemalum.arrays import Floats, Integers, Labels, Mask
from hemalum.kernels import kernel

EDGES_PER_POINT = 3
MIN_POINTS = 8
MIN_SWEEP = 0.2
"""Twice the least area, in px2, between a smoothed edge and the centre. Rounding moves less."""


class Outlines(NamedTuple):
    """Ring i is points[starts[i]:starts[i + 1]], as x, y, without repeating its first point."""

    points: Floats
    starts: Integers

    @classmethod
    def joined(cls, parts: Sequence["Outlines"]) -> "Outlines":
        points = np.concatenate([np.empty((0, 2), np.float32), *(part.points for part in parts)])
        lengths = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
        return cls(points, lengths.cumsum())

    def select(self, rows: Integers | Mask) -> "Outlines":
        first, lengths = self.starts[:-1][rows], np.diff(self.starts)[rows]
        starts = np.concatenate([[0], lengths.cumsum()])
        kept = np.arange(starts[-1]) + np.repeat(first - starts[:-1], lengths)
        return Outlines(self.points.take(kept, axis=0), starts)

    def placed(self, left: float, top: float, scale: float = 1.0) -> "Outlines":
        """Moved by (left, top), then scaled."""
        return Outlines(((self.points + np.array([left, top])) * scale).astype("f4"), self.starts)


def trace_outlines(labels: Labels) -> Outlines:
    """The outer ring of each label from 1 to the largest; of its main part, if it has several.

    A ring through the midpoints of the pixels' edges never touches itself. It is smoothed
    wherever the smoothed ring is star-shaped, and so cannot cross itself either.
    """
    padded = np.pad(labels.astype(np.int32, copy=False), 1)
    flat, stride = padded.ravel(), padded.shape[1]
    firsts, lengths, areas = np.zeros((3, int(flat.max()) + 1), np.int64)
    _find_rings(flat, stride, np.zeros_like(areas), firsts, lengths, areas)
    points = np.empty((lengths.sum(), 2), np.float32)
    starts = np.zeros(len(lengths), np.int64)
    _trace_rings(flat, stride, firsts, areas, np.empty((lengths.max(), 2)), points, starts)
    return Outlines(points[: starts[-1]], starts)


@kernel
def _walk(flat: Labels, stride: int, first: int, ring: Floats) -> tuple[int, int]:
    """Go clockwise from the top edge of pixel `first`; return the edges passed and the area.

    Their midpoints go into `ring`, as far as it has room.
    """
    label, pixel, dx, dy = flat[first], first, 1, 0
    x, y = first % stride - 1, first // stride - 1
    length = area = 0
    while length == 0 or pixel != first or dx != 1:
        if length < len(ring):
            ring[length, 0], ring[length, 1] = x + dx / 2, y + dy / 2
        length += 1
        area += x * dy
        x, y = x + dx, y + dy
        ahead = pixel + dx + dy * stride
        diagonal = ahead + dy - dx * stride
        if flat[diagonal] == label:
            pixel, dx, dy = diagonal, dy, -dx
        elif flat[ahead] == label:
            pixel = ahead
        else:
            dx, dy = -dy, dx
    return length, area


@kernel
def _find_rings(
    flat: Labels, stride: int, sizes: Integers, firsts: Integers, lengths: Integers, areas: Integers
) -> None:
    for label in flat:
        if label:
            sizes[label] += 1
    nowhere = np.empty((0, 2))
    for pixel in range(stride, len(flat)):
        label = flat[pixel]
        if label and 2 * areas[label] < sizes[label] and label != flat[pixel - 1]:  # noqa: SIM102
            if label != flat[pixel - stride]:
                length, area = _walk(flat, stride, pixel, nowhere)
                if area > areas[label]:
                    firsts[label], lengths[label], areas[label] = pixel, length, area


@kernel
def _trace_rings(
    flat: Labels,
    stride: int,
    firsts: Integers,
    areas: Integers,
    ring: Floats,
    points: Floats,
    starts: Integers,
) -> None:
    for label in range(1, len(firsts)):
        length = _walk(flat, stride, firsts[label], ring)[0] if areas[label] else 0
        out = points[starts[label - 1] :]
        count = max(MIN_POINTS, length // EDGES_PER_POINT)
        if count >= length or not _smooth(ring[:length], areas[label], out[:count]):
            count = length
            for i in range(length):
                out[i, 0], out[i, 1] = ring[i, 0], ring[i, 1]
        starts[label] = starts[label - 1] + count


@kernel
def _smooth(ring: Floats, area: int, out: Floats) -> bool:
    """Average runs of the ring into `out` and restore its area. False if not star-shaped."""
    count = len(out)
    centre_x = centre_y = 0.0
    for i in range(len(ring)):
        centre_x += ring[i, 0]
        centre_y += ring[i, 1]
    centre_x, centre_y = centre_x / len(ring), centre_y / len(ring)
    for i in range(count):
        start, stop = i * len(ring) // count, (i + 1) * len(ring) // count
        x = y = 0.0
        for j in range(start, stop):
            x, y = x + ring[j, 0] - centre_x, y + ring[j, 1] - centre_y
        out[i, 0], out[i, 1] = x / (stop - start), y / (stop - start)
    swept, turns = 0.0, 0
    for i in range(count):
        sweep = out[i - 1, 0] * out[i, 1] - out[i - 1, 1] * out[i, 0]
        if sweep < MIN_SWEEP:
            return False
        swept += sweep
        turns += out[i - 1, 1] < 0 <= out[i, 1]
    growth = np.sqrt(2 * area / swept)
    for i in range(count):
        out[i, 0], out[i, 1] = centre_x + growth * out[i, 0], centre_y + growth * out[i, 1]
    return turns == 1
