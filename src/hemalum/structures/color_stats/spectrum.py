"""The lowest eigenpairs of (D - W) v = lambda D v, on two grids (II-B4).

These vectors change slowly among nearby pixels of like hue. So such pixels are grouped, the far
smaller graph of the groups is solved, and its vectors are smoothed and refitted on the pixels.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hemalum.arrays import Floats, Integers, Labels
from hemalum.structures.color_stats.graph import PixelGraph

if TYPE_CHECKING:
    from scipy.sparse import csr_array

BLOCK = 5
"""The side of the squares within which pixels are grouped."""
LIKE_HUES = 0.25
"""Hues are grouped while they bind each other by this share of what each binds itself."""
SPARE_VECTORS = 20
"""The last vectors of a subspace converge slowly, so more are carried than are wanted."""
FILTER_ROUNDS, MAX_FILTER_DEGREE = 4, 40
FILTER_GAIN = 6.0
"""The logarithm of what a round favours the lowest vector by. More outruns single precision."""


class Spectrum(NamedTuple):
    values: Floats
    """Rising from 0."""
    vectors: Floats
    """(h, w, values), each with v'Dv = 1."""


def solve_spectrum(graph: PixelGraph, count: int) -> Spectrum:
    """The `count` lowest eigenpairs, approximately; fewer if the graph is tiny."""
    if graph.bins.size == 1:
        return Spectrum(np.zeros(1), np.ones((1, 1, 1), np.float32))
    groups = group_pixels(graph)
    vectors = _solve_groups(graph.contract(groups), count + SPARE_VECTORS)[groups.ravel()]
    vectors = graph.walk(vectors)
    values, rotation = _rayleigh_ritz(vectors, graph.walk(vectors), graph.degrees())
    return Spectrum(values[:count], (vectors @ rotation[:, :count]).reshape(*groups.shape, -1))


def group_pixels(graph: PixelGraph) -> Labels:
    """Number the pixels of like hue in each block, from 0."""
    height, width = graph.bins.shape
    y, x = np.ogrid[:height, :width]
    hues = _group_hues(graph.affinities)
    keys = (y // BLOCK * (width // BLOCK + 1) + x // BLOCK) * (hues.max() + 1) + hues[graph.bins]
    return (np.cumsum(np.bincount(keys.ravel()) > 0, dtype=np.int32) - 1)[keys]


def _group_hues(affinities: Floats) -> Integers:
    own = np.sqrt(affinities.diagonal())
    likeness = np.abs(np.log(affinities / np.outer(own, own)))
    groups, first = np.zeros(len(own), np.intp), 0
    for hue in range(1, len(own)):
        if likeness[first, hue] > -np.log(LIKE_HUES):
            groups[hue:] += 1
            first = hue
    return groups


def _solve_groups(weights: "csr_array", count: int) -> Floats:
    """Subspace iteration on the groups' random walk, whose eigenvalues are 1 - lambda."""
    degrees = weights.sum(axis=1)
    if len(degrees) <= 2 * count:
        return np.diag(degrees**-0.5)
    walk = weights.multiply(1 / degrees[:, np.newaxis]).tocsr()
    vectors: Floats = np.random.default_rng(0).standard_normal((len(degrees), count), np.float32)
    vectors /= np.sqrt(degrees)[:, np.newaxis]
    last = 0.3
    for _ in range(FILTER_ROUNDS):
        vectors = _damp_above(last, walk, vectors)
        values, rotation = _rayleigh_ritz(vectors.astype(float), walk @ vectors, degrees)
        vectors, last = vectors @ rotation, float(values[-1].clip(1e-4, 1))
    return vectors


def _damp_above(limit: float, walk: "csr_array", vectors: Floats) -> Floats:
    """A Chebyshev polynomial of the walk that is small for every lambda above `limit`."""
    shift, scale = limit / 2, 1 / (1 - limit / 2)
    degree = min(MAX_FILTER_DEGREE, round(FILTER_GAIN / np.arccosh((1 + shift) * scale)))
    before, vectors = vectors, (walk @ vectors + shift * vectors) * scale
    for _ in range(degree - 1):
        before, vectors = vectors, (walk @ vectors + shift * vectors) * (2 * scale) - before
    return vectors


def _rayleigh_ritz(vectors: Floats, walked: Floats, degrees: Floats) -> tuple[Floats, Floats]:
    """The best eigenvalues within the span of the vectors, and the matrix that gives theirs."""
    weighted = vectors * degrees[:, np.newaxis]
    sizes, axes = np.linalg.eigh((weighted.T @ vectors).astype(float))
    is_independent = sizes > sizes[-1] * 100 * np.finfo(vectors.dtype).eps
    basis = axes[:, is_independent] / np.sqrt(sizes[is_independent])
    values, rotation = np.linalg.eigh(-basis.T @ (weighted.T @ walked) @ basis)
    return (1 + values).clip(0), (basis @ rotation).astype(np.float32)
