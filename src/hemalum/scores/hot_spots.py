"""The disc of so many nuclei, centred on one of them, that has the highest index."""

from typing import NamedTuple

import numpy as np

from hemalum.arrays import Floats, Integers, Mask
from hemalum.kernels import kernel

SIZES = (500, 2000)
MAX_CENTRES = 16_000
"""Up to this many nuclei, each is tried as the centre. Of more, a sample is tried first, and
then every nucleus in the best cells of a grid, up to this many again."""
SAMPLES_PER_DISC = 32
CELLS_PER_DISC = 4


class HotSpot(NamedTuple):
    x: float
    y: float
    radius: float
    positive: int
    total: int
    """The size asked for, or a few more if several nuclei lie exactly on the rim."""

    @property
    def percent(self) -> float:
        return 100 * self.positive / self.total


def find_hot_spot(x: Floats, y: Floats, positive: Mask, size: int) -> HotSpot | None:
    """None if there are fewer than `size` nuclei."""
    if len(x) < size:
        return None
    cells, side = _grid_cells(x, y, size)
    order = np.argsort(cells, kind="stable")
    counts = np.bincount(cells, minlength=side * side)
    starts = np.append(0, counts.cumsum())
    nuclei = x[order].astype("f4", copy=False), y[order].astype("f4", copy=False), positive[order]
    chosen = np.flatnonzero(counts)
    if len(x) > MAX_CENTRES:
        sampled = _search(*nuclei, starts, side, chosen, size, max(1, size // SAMPLES_PER_DISC))
        chosen = chosen[np.argsort(-sampled[:, 3] / sampled[:, 4], kind="stable")]
        chosen = chosen[counts[chosen].cumsum() - counts[chosen] < MAX_CENTRES]
    spots = _search(*nuclei, starts, side, chosen, size, 1)
    best = spots[np.argmax(spots[:, 3] / spots[:, 4])].tolist()
    return HotSpot(best[0], best[1], best[2], int(best[3]), int(best[4]))


def _grid_cells(x: Floats, y: Floats, size: int) -> tuple[Integers, int]:
    """Each nucleus's cell in a square grid, which is refined until tissue's cells are small."""
    extent = max(np.ptp(x), np.ptp(y)) * 1.001 + 1
    side = int(np.ceil(np.sqrt(CELLS_PER_DISC * len(x) / size)))
    while True:
        column, row = (((v - v.min()) * (side / extent)).astype(np.int32) for v in (x, y))
        cells = row * side + column
        counts = np.bincount(cells)
        if counts @ counts < 2 * len(x) * size / CELLS_PER_DISC or side * side > len(x):
            return cells, side
        side *= 2


@kernel
def _around(starts: Integers, side: int, cell: int, reach: int) -> Integers:
    """The first and the end of each row's run of nuclei in the square of cells around one."""
    row, column = divmod(cell, side)
    rows = range(max(0, row - reach), min(side, row + reach + 1))
    runs = np.empty((len(rows), 2), np.int64)
    for i, each in enumerate(rows):
        runs[i, 0] = starts[each * side + max(0, column - reach)]
        runs[i, 1] = starts[each * side + min(side, column + reach + 1)]
    return runs


@kernel
def _nearest(distances: Floats, size: int) -> tuple[np.float32, int]:
    """A limit within which just `size` values lie, and how many do. Counting is vector code."""
    low, high, total = np.float32(0), np.float32(1e13), len(distances)
    while total != size:
        middle, count = np.float32(np.sqrt((low + 1e-6) * high)), np.int32(0)
        if not low < middle < high:
            break
        for i in range(len(distances)):
            count = np.int32(count + (distances[i] <= middle))
        if count >= size:
            high, total = middle, int(count)
        else:
            low = middle
    return high, total


@kernel
def _search(
    x: Floats,
    y: Floats,
    positive: Mask,
    starts: Integers,
    side: int,
    cells: Integers,
    size: int,
    stride: int,
) -> Floats:
    """Each cell's best disc, with the fields of a `HotSpot`."""
    spots = np.zeros((len(cells), 5))
    for i, cell in enumerate(cells):
        reach, runs = 0, _around(starts, side, cell, 0)
        while runs[:, 1].sum() - runs[:, 0].sum() < size:
            reach += 1 + reach // 4
            runs = _around(starts, side, cell, reach)
        # No centre in the cell is further from that square's nuclei than this.
        runs = _around(starts, side, cell, int(np.ceil(1.415 * (reach + 1))))
        count = runs[:, 1].sum() - runs[:, 0].sum()
        xs, ys, brown = (
            np.empty(count, x.dtype),
            np.empty(count, y.dtype),
            np.empty(count, np.bool_),
        )
        count = 0
        for run in range(len(runs)):
            for j in range(runs[run, 0], runs[run, 1]):
                xs[count], ys[count], brown[count] = x[j], y[j], positive[j]
                count += 1
        distances = np.empty_like(xs)
        for centre in range(starts[cell], starts[cell + 1], stride):
            for j in range(count):
                distances[j] = (xs[j] - x[centre]) ** 2 + (ys[j] - y[centre]) ** 2
            limit, total = _nearest(distances, size)
            hits = np.int32(0)
            for j in range(count):
                hits = np.int32(hits + ((distances[j] <= limit) & brown[j]))
            if not spots[i, 4] or hits / total > spots[i, 3] / spots[i, 4]:
                rim = 0.0
                for j in range(count):
                    rim = max(rim, distances[j] if distances[j] <= limit else 0.0)
                spots[i, 0], spots[i, 1], spots[i, 2] = x[centre], y[centre], np.sqrt(rim)
                spots[i, 3], spots[i, 4] = hits, total
    return spots
