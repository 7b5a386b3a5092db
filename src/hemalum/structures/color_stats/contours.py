"""From oriented edge strengths to an ultrametric contour map (Arbelaez et al. 2011; II-B4)."""

from typing import NamedTuple

import numpy as np

from hemalum.arrays import Floats, Integers
from hemalum.structures.pieces import connect


class Arcs(NamedTuple):
    """The borders between basins. A crack is the edge between two pixels."""

    basins: Integers
    """Per arc, the two basins that it parts."""
    strengths: Floats
    lengths: Integers
    cracks: Integers
    """Per crack, the two pixels that it parts, as flat indices."""
    owners: Integers
    """Per crack, its arc."""


def watershed(relief: Floats) -> Integers:
    """Number the basins from 0. Each pixel drains to its lowest 4-neighbour, if that is lower."""
    width = relief.shape[1]
    padded = np.pad(relief, 1, constant_values=np.inf)
    # Ties drain up or left, so that a level area is not a basin per pixel.
    around = [padded[:-2, 1:-1], padded[1:-1, :-2], relief, padded[1:-1, 2:], padded[2:, 1:-1]]
    steps = np.array([-width, -1, 0, 1, width])[np.argmin(around, axis=0).ravel()]
    pixels = np.arange(relief.size)
    return connect(relief.size, np.column_stack([pixels, pixels + steps])).reshape(relief.shape)


def oriented_watershed(edges: Floats) -> Arcs:
    """The watershed of (orientations, h, w) edges, each arc valued at its own orientation.

    Orientation k is the derivative along the angle k pi / orientations, from x towards y.
    """
    basins = watershed(edges.max(axis=0))
    width = basins.shape[1]
    across = np.flatnonzero(np.diff(basins, axis=1, append=basins[:, -1:]))
    down = np.flatnonzero(np.diff(basins, axis=0, append=basins[-1:]))
    cracks = np.column_stack([np.r_[across, down], np.r_[across + 1, down + width]])
    sides = basins.ravel()[cracks]
    pairs, owners = _distinct_pairs(sides)
    # The normals of an arc's cracks add up to the normal of its chord.
    signs, split = np.sign(sides[:, 1] - sides[:, 0]), len(across)
    normal_x = np.bincount(owners[:split], signs[:split], len(pairs))
    normal_y = np.bincount(owners[split:], signs[split:], len(pairs))
    turns = np.rint(np.arctan2(normal_y, normal_x) / np.pi * len(edges)).astype(int) % len(edges)
    values = edges.reshape(len(edges), -1)[turns[owners, np.newaxis], cracks].max(axis=1)
    lengths = np.bincount(owners)
    return Arcs(pairs, np.bincount(owners, values) / lengths, lengths, cracks, owners)


def merge_levels(basins: Integers, strengths: Floats, lengths: Integers) -> Floats:
    """The level at which each arc vanishes when the border of least mean strength goes first.

    A merged border is never weaker than both its parts. So every border that is the weakest of
    both its regions can go at once, with the same outcome as one at a time.
    """
    levels = np.empty(len(basins))
    arcs = borders = np.arange(len(basins))
    sums: Floats | Integers = strengths * lengths
    weights = lengths
    count = int(basins.max(initial=0)) + 1
    while len(arcs):
        means = sums / weights
        weakest = np.full(count, np.inf)
        np.minimum.at(weakest, basins.ravel(), means.repeat(2))
        goes = (weakest[basins[:, 0]] == means) & (weakest[basins[:, 1]] == means)
        basins = connect(count, basins[goes])[basins]
        stays = basins[:, 0] != basins[:, 1]
        levels[arcs] = means[borders]
        basins, joined = _distinct_pairs(basins[stays])
        sums, weights = np.bincount(joined, sums[stays]), np.bincount(joined, weights[stays])
        left = stays[borders]
        arcs, borders = arcs[left], joined[(np.cumsum(stays) - 1)[borders[left]]]
    return levels


def contour_map(edges: Floats) -> Floats:
    """The ultrametric contour map, at twice the size of (orientations, h, w) edges.

    Pixel (y, x) lies at (2y, 2x), and the cracks to its right and below it at the odd places.
    Every threshold leaves closed contours.
    """
    arcs = oriented_watershed(edges)
    levels = merge_levels(arcs.basins, arcs.strengths, arcs.lengths)
    height, width = edges.shape[1:]
    contours = np.zeros((2 * height, 2 * width), np.float32)
    rows, columns = np.divmod(arcs.cracks, width)
    contours[rows.sum(axis=1), columns.sum(axis=1)] = levels[arcs.owners]
    beside, below = contours[::2, 1::2], contours[1::2, ::2]
    corners = np.maximum(beside, below)
    corners[:-1] = np.maximum(corners[:-1], beside[1:])
    corners[:, :-1] = np.maximum(corners[:, :-1], below[:, 1:])
    contours[1::2, 1::2] = corners
    return contours


def _distinct_pairs(pairs: Integers) -> tuple[Integers, Integers]:
    """The distinct rows, whatever their order, and the place of each row among them."""
    low, high = np.minimum(*pairs.T).astype(np.int64), np.maximum(*pairs.T)
    keys, places = np.unique(low << 32 | high, return_inverse=True)
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF]), places
