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

BLOCK = 6
"""The side of the squares within which pixels are grouped."""
LIKE_HUES = 0.5
"""Hues are grouped while they bind each other by this share of what each binds itself."""
SPARE_VECTORS = 12
"""The last vectors of a subspace converge slowly, so more are carried than are wanted."""
FILTER_ROUNDS, FILTER_DEGREE = 3, 8
SWEEPS = 2


class Spectrum(NamedTuple):
    values: Floats
    """Rising from 0."""
    vectors: Floats
    """(h, w, values), each with v'Dv = 1."""


def solve_spectrum(graph: PixelGraph, count: int) -> Spectrum:
    """The `count` lowest eigenpairs, approximately; fewer if the graph is tiny."""
    groups = group_pixels(graph)
    vectors = _solve_groups(graph.contract(groups), count + SPARE_VECTORS)[groups.ravel()]
    for _ in range(SWEEPS):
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
    """Subspace iteration on the random walk, sped up by Chebyshev polynomials."""
    degrees = weights.sum(axis=1)
    walk = weights.multiply(1 / degrees[:, np.newaxis]).tocsr()
    shape = len(degrees), min(count, len(degrees))
    vectors = np.random.default_rng(0).standard_normal(shape, np.float32)
    vectors /= np.sqrt(degrees)[:, np.newaxis]
    # The walk's eigenvalues between these two are damped.
    bottom, top = -0.3, 0.8
    for _ in range(FILTER_ROUNDS if len(degrees) > 4 * count else 0):
        centre, half = (top + bottom) / 2, (top - bottom) / 2
        before, vectors = vectors, (walk @ vectors - centre * vectors) / half
        for _ in range(FILTER_DEGREE - 1):
            before, vectors = vectors, (walk @ vectors - centre * vectors) * (2 / half) - before
        values, rotation = _rayleigh_ritz(vectors.astype(float), walk @ vectors, degrees)
        vectors = vectors @ rotation
        top = max(1 - float(values[-1]), 0.5)
    return vectors if len(degrees) > 4 * count else np.diag(degrees**-0.5)


def _rayleigh_ritz(vectors: Floats, walked: Floats, degrees: Floats) -> tuple[Floats, Floats]:
    """The best eigenvalues within the span of the vectors, and the matrix that gives theirs."""
    weighted = vectors * degrees[:, np.newaxis]
    sizes, axes = np.linalg.eigh((weighted.T @ vectors).astype(float))
    is_independent = sizes > sizes[-1] * 100 * np.finfo(vectors.dtype).eps
    basis = axes[:, is_independent] / np.sqrt(sizes[is_independent])
    values, rotation = np.linalg.eigh(-basis.T @ (weighted.T @ walked) @ basis)
    return (1 + values).clip(0), (basis @ rotation).astype(np.float32)
