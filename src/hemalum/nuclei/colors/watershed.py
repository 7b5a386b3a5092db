"""The watershed that separates touching nuclei (IHC paper, section 2.5)."""

import numpy as np

from hemalum.arrays import Integers, Labels
from hemalum.kernels import kernel


def split_at_dams(distance: Integers, dam_ratio: float = 0.8) -> Labels:
    """Number the objects of a distance map from 1.

    Each pixel climbs to a peak by way of its highest neighbour. Where two such basins meet is a
    dam. From the highest dam down, each is removed if it reaches `dam_ratio` times the lower of
    the peaks on its two sides.
    """
    padded = np.pad(distance.astype(np.int16, copy=False), 1)
    heights, stride = padded.ravel(), padded.shape[1]
    pixels = np.flatnonzero(heights > 0).view(np.uint64)
    ways = np.zeros(len(heights), np.uint8)
    _point_uphill(heights, stride, ways)
    steps = np.add.outer([-stride, 0, stride], [-1, 0, 1]).ravel()
    summits = pixels[ways[pixels] == 4]
    basins = np.zeros(len(heights), np.int32)
    basins[summits] = np.arange(1, len(summits) + 1)
    _climb(pixels.copy(), ways, steps, basins)

    dams = np.empty((4 * len(pixels), 3), np.int32)
    dams = dams[: _find_dams(pixels, heights, basins, stride, dams)]
    dams = dams.take(np.argsort(-dams[:, 0].astype(np.int16), kind="stable"), axis=0)
    owners = np.arange(len(summits) + 1, dtype=np.int32)
    _remove_dams(dams, np.append(0, heights[summits]), dam_ratio, owners)
    numbers = (owners == np.arange(len(owners))).cumsum(dtype=np.int32) - 1
    return renumber(basins.reshape(padded.shape)[1:-1, 1:-1], numbers[owners])


def renumber(labels: Labels, numbers: Labels) -> Labels:
    """`numbers[labels]`, without NumPy's copy of the labels as 64-bit integers."""
    renumbered = np.empty(labels.shape, np.int32)
    _renumber(labels, numbers, renumbered)
    return renumbered


@kernel
def _renumber(labels: Labels, numbers: Labels, out: Labels) -> None:
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            out[y, x] = numbers[np.uint32(labels[y, x])]


@kernel
def _point_uphill(heights: Integers, stride: int, ways: Integers) -> None:
    """The highest of the nine pixels around each, counted row by row; of equals, the last."""
    above, level, below, out = heights, heights[stride:], heights[2 * stride :], ways[stride + 1 :]
    for i in range(len(below) - 2):
        best = np.int32(0)
        for k in range(3):
            best = max(best, np.int32(above[i + k] * 16 + k))
            best = max(best, np.int32(level[i + k] * 16 + 3 + k))
            best = max(best, np.int32(below[i + k] * 16 + 6 + k))
        out[i] = best & 15


@kernel
def _climb(pending: Integers, ways: Integers, steps: Integers, basins: Labels) -> None:
    """Hand basins down the slopes, in sweeps to and fro that have no branch to mispredict."""
    count = len(pending)
    while count:
        left = 0
        for i in range(count):
            pixel = pending[i]
            basin = basins[pixel + np.uint64(steps[ways[pixel]])]
            basins[pixel], pending[left] = basin, pixel
            left += basin == 0
        count = left
        for i in range(count // 2):
            pending[i], pending[count - 1 - i] = pending[count - 1 - i], pending[i]


@kernel
def _find_dams(
    pixels: Integers, heights: Integers, basins: Labels, stride: int, dams: Integers
) -> int:
    """A row of (height, basin, basin) for each pair of neighbours in different basins."""
    count = 0
    for pixel in pixels:
        own = basins[pixel]
        for step in (1, stride - 1, stride, stride + 1):
            beside = pixel + np.uint64(step)
            other = basins[beside]
            if (other != own) & (other != 0):
                dams[count, 0] = min(heights[pixel], heights[beside])
                dams[count, 1], dams[count, 2] = own, other
                count += 1
    return count


@kernel
def _root(owners: Labels, basin: int) -> int:
    while owners[basin] != basin:
        owners[basin] = owners[owners[basin]]
        basin = owners[basin]
    return basin


@kernel
def _remove_dams(dams: Integers, peaks: Integers, dam_ratio: float, owners: Labels) -> None:
    """Leave in `owners` the highest basin of each basin's object."""
    for i in range(len(dams)):
        low, high = _root(owners, dams[i, 1]), _root(owners, dams[i, 2])
        if peaks[low] > peaks[high]:
            low, high = high, low
        if dams[i, 0] / peaks[low] >= dam_ratio:
            owners[low] = high
    for basin in range(len(owners)):
        owners[basin] = _root(owners, np.int32(basin))  # type: ignore[arg-type]
