"""The pixel graph (II-B4). Its weights are looked up when needed, never stored."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hemalum.arrays import Classes, Floats, Integers, Labels
from hemalum.kernels import kernel

if TYPE_CHECKING:
    from scipy.sparse import csr_array

RADIUS = 5


def _offsets() -> Integers:
    square = np.argwhere(np.ones((2 * RADIUS + 1,) * 2)) - RADIUS
    lengths = (square**2).sum(axis=1)
    return square[(lengths > 0) & (lengths <= RADIUS**2)]


OFFSETS = _offsets()
"""Rows of (dy, dx) to a pixel's 80 neighbours."""


@dataclass(frozen=True)
class PixelGraph:
    """Pixels up to `RADIUS` apart are joined with the weight `affinities[bin, other bin]`."""

    bins: Classes
    affinities: Floats

    def degrees(self) -> Floats:
        """Each pixel's summed weights, in raster order."""
        return _degrees(self.bins, self.affinities.astype(np.float32), OFFSETS)

    def walk(self, vectors: Floats) -> Floats:
        """Replace each row of (pixels, k) vectors by its neighbours' weighted mean: W v / D."""
        walked = np.empty_like(vectors)
        _walk(self.bins, self.affinities.astype(np.float32), OFFSETS, vectors, walked)
        return walked

    def contract(self, groups: Labels) -> "csr_array":
        """The summed weights between groups of pixels. With a group per pixel, this is W."""
        from scipy.sparse import csr_array

        members = np.argsort(groups, axis=None, kind="stable")
        ends = np.cumsum(np.bincount(groups.ravel()))
        table = self.affinities.astype(np.float32)
        rows = _contract(self.bins, table, OFFSETS, groups, members, ends)
        return csr_array(rows, shape=(len(ends), len(ends)))


@kernel
def _degrees(bins: Classes, table: Floats, offsets: Integers) -> Floats:
    height, width = bins.shape
    degrees = np.zeros((height, width), np.float32)
    for y in range(height):
        for dy, dx in offsets:
            if 0 <= y + dy < height:
                for x in range(max(0, -dx), min(width, width - dx)):
                    degrees[y, x] += table[bins[y, x], bins[y + dy, x + dx]]
    return degrees.ravel()


@kernel
def _walk(bins: Classes, table: Floats, offsets: Integers, vectors: Floats, walked: Floats) -> None:
    height, width = bins.shape
    weights, near = np.empty(len(offsets), np.float32), np.empty(len(offsets), np.uint64)
    total = np.empty(vectors.shape[1], np.float32)
    for y in range(height):
        for x in range(width):
            at, own, degree = y * width + x, table[bins[y, x]], np.float32(0)
            for i in range(len(offsets)):
                row, column = y + offsets[i, 0], x + offsets[i, 1]
                if 0 <= row < height and 0 <= column < width:
                    weights[i] = own[bins[np.uint64(row), np.uint64(column)]]
                    near[i] = row * width + column
                    degree += weights[i]
                else:
                    weights[i], near[i] = 0, at
            total[:] = 0
            # Four neighbours at a time, since writing the total costs more than adding to it.
            for i in range(0, len(offsets), 4):
                a, b, c, d = near[i], near[i + 1], near[i + 2], near[i + 3]
                wa, wb, wc, wd = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
                for k in range(len(total)):
                    total[k] += (wa * vectors[a, k] + wb * vectors[b, k]) + (
                        wc * vectors[c, k] + wd * vectors[d, k]
                    )
            scale = np.float32(1) / degree
            for k in range(len(total)):
                walked[at, k] = scale * total[k]


@kernel
def _contract(
    bins: Classes,
    table: Floats,
    offsets: Integers,
    groups: Labels,
    members: Integers,
    ends: Integers,
) -> tuple[Floats, Labels, Labels]:
    height, width = bins.shape
    # Memory that is never written is never claimed.
    room = bins.size * len(offsets)
    weights, columns = np.empty(room, np.float32), np.empty(room, np.int32)
    starts, place = np.zeros(len(ends) + 1, np.int32), np.full(len(ends), -1, np.int32)
    first = count = 0
    for group, end in enumerate(ends):
        for member in members[first:end]:
            y, x = divmod(member, width)
            own = table[bins[y, x]]
            for i in range(len(offsets)):
                row, column = y + offsets[i, 0], x + offsets[i, 1]
                if 0 <= row < height and 0 <= column < width:
                    other = groups[row, column]
                    if place[other] < starts[group]:
                        place[other], columns[count], weights[count] = count, other, 0
                        count += 1
                    weights[place[other]] += own[bins[row, column]]
        first, starts[group + 1] = end, count
    return weights[:count], columns[:count], starts
