import numpy as np
import pytest
from scipy import ndimage
from scipy.linalg import eigh

from hemalum.structures.color_stats.contours import contour_map, merge_levels, oriented_watershed
from hemalum.structures.color_stats.edges import diffusion_edges, paper_edges
from hemalum.structures.color_stats.graph import PixelGraph
from hemalum.structures.color_stats.spectrum import Spectrum, solve_spectrum

AFFINITIES = np.array([[1, 0.01, 0.002], [0.01, 0.3, 0.004], [0.002, 0.004, 0.05]])


def blobs(shape):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), 3)
    return PixelGraph(np.digitize(noise, [-0.04, 0.06]).astype(np.uint8), AFFINITIES)


def dense_weights(graph):
    y, x = np.indices(graph.bins.shape).reshape(2, -1)
    squares = (y - y[:, np.newaxis]) ** 2 + (x - x[:, np.newaxis]) ** 2
    bins = graph.bins.ravel()
    return graph.affinities[np.ix_(bins, bins)] * ((squares > 0) & (squares <= 25))


def test_the_graph_acts_as_its_matrix():
    graph = blobs((13, 17))
    weights, random = dense_weights(graph), np.random.default_rng(0)
    vectors = random.random((graph.bins.size, 5), np.float32)
    groups = random.integers(0, 6, graph.bins.shape, np.int32)
    members = np.eye(6)[groups.ravel()]
    np.testing.assert_allclose(graph.degrees(), weights.sum(axis=1), rtol=1e-5)
    walked = weights @ vectors / weights.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(graph.walk(vectors), walked, rtol=1e-5)
    contracted = members.T @ weights @ members
    np.testing.assert_allclose(graph.contract(groups).toarray(), contracted, rtol=1e-4)


def test_eigenpairs_and_edges_match_an_exact_solver():
    graph = blobs((40, 48))
    weights = dense_weights(graph)
    degrees = np.diag(weights.sum(axis=1))
    values, vectors = eigh(degrees - weights, degrees, subset_by_index=(0, 11))
    exact = Spectrum(values, vectors.astype(np.float32).reshape(40, 48, 12))
    found = solve_spectrum(graph, 12)
    np.testing.assert_allclose(found.values, values, rtol=0.1, atol=1e-5)
    flat = found.vectors.reshape(-1, 12)
    np.testing.assert_allclose(flat.T @ degrees @ flat, np.eye(12), atol=1e-3)
    for edges in (diffusion_edges, paper_edges):
        assert np.corrcoef(edges(found).ravel(), edges(exact).ravel())[0, 1] > 0.97


def test_a_break_has_strength_one_across_it_and_none_along_it():
    bins = np.zeros((40, 40), np.uint8)
    bins[:, 20:] = 1
    edges = diffusion_edges(solve_spectrum(PixelGraph(bins, np.eye(2) + 1e-6), 10))
    assert edges[0, 20, 19] == pytest.approx(1, abs=0.05)
    assert edges[4, 20, 19] < 0.1
    assert edges[:, :, :14].max() < 0.1


def test_an_arc_takes_the_strength_at_its_own_orientation():
    ridge = np.tile(1 - np.abs(np.linspace(-1, 1, 11)), (9, 1))
    gains = np.linspace(0.2, 0.9, 8)[:, np.newaxis, np.newaxis]
    assert oriented_watershed(gains * ridge).strengths == pytest.approx([0.2])
    assert oriented_watershed(gains * ridge.T).strengths == pytest.approx([0.6])


def test_merging_at_once_equals_merging_one_at_a_time():
    arcs = oriented_watershed(np.random.default_rng(0).random((8, 20, 20)))
    regions, levels = arcs.basins.copy(), np.zeros(len(arcs.basins))
    while borders := {(a, b) for a, b in regions.tolist() if a != b}:
        parts = [(regions == border).all(axis=1) for border in borders]
        means = [np.average(arcs.strengths[p], weights=arcs.lengths[p]) for p in parts]
        weakest = parts[np.argmin(means)]
        levels[weakest] = min(means)
        kept, gone = regions[weakest][0]
        regions = np.sort(np.where(regions == gone, kept, regions), axis=1)
    np.testing.assert_allclose(merge_levels(arcs.basins, arcs.strengths, arcs.lengths), levels)


@pytest.mark.parametrize("threshold", [0.3, 0.55, 0.62])
def test_every_threshold_leaves_closed_contours(threshold):
    walls = contour_map(np.random.default_rng(0).random((8, 30, 31))) > threshold
    segments = ndimage.label(~walls)[0][::2, ::2]
    assert segments.max() > 1
    np.testing.assert_array_equal(walls[::2, 1:-1:2], np.diff(segments, axis=1) != 0)
    np.testing.assert_array_equal(walls[1:-1:2, ::2], np.diff(segments, axis=0) != 0)
