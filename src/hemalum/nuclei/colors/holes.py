"""Filling the pale centres of nuclei, but not the gaps in rings of them (IHC paper, 3.2)."""

import numpy as np

from hemalum.arrays import Floats, Integers, Mask
from hemalum.kernels import kernel

MAX_RADIUS_UM = 9.0
"""Of a hollow nucleus."""
MIN_WIDTH_UM = 3.5
"""Of the nuclei in a ring. The rim of a hollow nucleus is mostly thinner."""
BULGE = 1.4
"""A nucleus in a ring is at least this many times as thick as the ring's thinnest place."""
RAYS = 24


def fill_holes(mask: Mask, mpp: float) -> Mask:
    """Fill each hole that is no larger than a nucleus, unless it lies between nuclei.

    Seen from such a gap, the wall is thick in most directions, and either bulges three times or
    more, or reaches further than one nucleus could.
    """
    padded = np.pad(mask, 1)
    flat = padded.ravel()
    edges = np.flatnonzero(flat[1:] != flat[:-1]) + 1
    runs = np.concatenate([[0], edges, [len(flat)]]).reshape(-1, 2)
    holes = np.arange(len(runs))
    _join_runs(runs, padded.shape[1], holes)
    runs, holes = runs[holes > 0], holes[holes > 0]

    _, holes = np.unique(holes, return_inverse=True)
    lengths = runs[:, 1] - runs[:, 0]
    rows, columns = np.divmod(runs[:, 0], padded.shape[1])
    middles = (columns + lengths / 2, rows + 0.5)
    x, y = (np.bincount(holes, lengths * each) / np.bincount(holes, lengths) for each in middles)
    angles = np.arange(RAYS) * (2 * np.pi / RAYS)
    walls, ends = np.zeros((2, len(x), RAYS))
    _cast_rays(
        padded, x, y, np.cos(angles), np.sin(angles), int(2 * MAX_RADIUS_UM / mpp), walls, ends
    )

    small = np.bincount(holes, lengths) * mpp**2 < np.pi * MAX_RADIUS_UM**2
    _fill_runs(flat, runs[(small & _is_hollow(walls * mpp, ends * mpp))[holes]])
    return padded[1:-1, 1:-1]


def _is_hollow(walls: Floats, ends: Floats) -> Mask:
    """From the (holes, rays) thickness of the wall, and distance to its far side, in um."""
    in_bulge = walls > (BULGE * walls.min(axis=1, keepdims=True)).clip(MIN_WIDTH_UM)
    bulges = (in_bulge & ~np.roll(in_bulge, 1, axis=1)).sum(axis=1)
    is_ring = (np.median(walls, axis=1) > MIN_WIDTH_UM) & (bulges >= 3)
    return ~is_ring & (np.median(ends, axis=1) <= MAX_RADIUS_UM)


@kernel
def _join_runs(runs: Integers, stride: int, firsts: Integers) -> None:
    """Leave in `firsts` the first of the runs that each is connected to; 0 is the outside."""
    upper = lower = 0
    while lower < len(runs):
        start, stop = runs[upper, 0] + stride, runs[upper, 1] + stride
        if start < runs[lower, 1] and runs[lower, 0] < stop:
            a, b = upper, lower
            while firsts[a] != firsts[b]:  # Rem's union: climb on the later side, and splice.
                if firsts[a] < firsts[b]:
                    a, b = b, a
                firsts[a], a = firsts[b], firsts[a]
        if stop < runs[lower, 1]:
            upper += 1
        else:
            lower += 1
    for run in range(len(runs)):
        firsts[run] = firsts[firsts[run]]


@kernel
def _cast_rays(
    mask: Mask,
    x: Floats,
    y: Floats,
    cos: Floats,
    sin: Floats,
    far: int,
    walls: Floats,
    ends: Floats,
) -> None:
    height, width = mask.shape
    for hole in range(len(x)):
        for ray in range(RAYS):
            wall = step = 0
            while step < far:
                column, row = x[hole] + step * cos[ray], y[hole] + step * sin[ray]
                if 0 <= column < width and 0 <= row < height and mask[int(row), int(column)]:
                    wall += 1
                elif wall:
                    break
                step += 1
            walls[hole, ray], ends[hole, ray] = wall, step


@kernel
def _fill_runs(flat: Mask, runs: Integers) -> None:
    for run in range(len(runs)):
        flat[runs[run, 0] : runs[run, 1]] = True
