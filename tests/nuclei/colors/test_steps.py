import numpy as np
import pytest
from scipy import ndimage

from hemalum.nuclei.colors.distance import chamfer_distance
from hemalum.nuclei.colors.holes import fill_holes
from hemalum.nuclei.colors.notches import split_at_notches
from hemalum.nuclei.colors.objects import describe_objects
from hemalum.nuclei.colors.references import NEGATIVE, POSITIVE
from hemalum.nuclei.colors.votes import homogenize, positive_shares, relax
from hemalum.nuclei.colors.watershed import split_at_dams

SHAPES = [(1, 1), (1, 17), (19, 1), (2, 2), (31, 44), (47, 23)]
AROUND = [(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)]
Y, X = np.mgrid[-40:41, -40:41]


def blobs(shape, seed, sigma=1.5):
    return ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma) > -0.03


def ellipse(x, y, a, b=None):
    return np.hypot((X - x) / a, (Y - y) / (b or a)) <= 1


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("size", [1, 3, 5, 17])
def test_relaxation_equals_a_vote_per_pixel(shape, size):
    def vote(values):
        counts, own = np.bincount(values.astype(int)), int(values[len(values) // 2])
        return own if counts[own] == counts.max() else counts.argmax()

    classes = np.random.default_rng(size).integers(3, size=shape, dtype=np.uint8)
    expected = ndimage.generic_filter(classes, vote, size, mode="nearest")
    assert np.array_equal(relax(classes, size), expected)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("sigma", [0.5, 4, 99])
def test_chamfer_equals_the_cheapest_path_to_the_background(shape, sigma):
    mask = blobs(shape, 0, sigma)
    background = np.argwhere(~np.pad(mask, 1)) - 1
    gaps = np.abs(np.indices(shape).reshape(2, -1).T[:, None] - background)
    expected = (3 * gaps.max(axis=2) + gaps.min(axis=2)).min(axis=1).reshape(shape)
    assert np.array_equal(chamfer_distance(mask), expected)


def slow_watershed(distance, ratio):
    height = {(y, x): int(distance[y, x]) for y, x in np.argwhere(distance).tolist()}

    def around(p):
        return [q for dy, dx in AROUND if (q := (p[0] + dy, p[1] + dx)) in height]

    def climb(p):
        highest = max(around(p), key=lambda q: (height[q], q))
        return p if highest == p else climb(highest)

    peak = {p: climb(p) for p in height}
    dams = [(p, q) for p in height for q in around(p) if q > p and peak[p] != peak[q]]
    for p, q in sorted(dams, key=lambda dam: -min(map(height.get, dam))):
        low, high = sorted([peak[p], peak[q]], key=height.get)
        if min(height[p], height[q]) / height[low] >= ratio:
            peak = {pixel: high if top == low else top for pixel, top in peak.items()}
    labels, order = np.zeros(distance.shape, int), sorted(set(peak.values()))
    for pixel, top in peak.items():
        labels[pixel] = order.index(top) + 1
    return labels


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("ratio", [0.5, 0.8, 1])
@pytest.mark.parametrize("seed", range(2))
def test_watershed_equals_a_slow_one(shape, ratio, seed):
    distance = chamfer_distance(blobs(shape, seed))
    assert np.array_equal(split_at_dams(distance, ratio), slow_watershed(distance, ratio))


def test_without_dams_the_objects_are_the_connected_parts():
    mask = blobs((90, 90), 3)
    labels = split_at_dams(chamfer_distance(mask), 0)
    parts, count = ndimage.label(mask, np.ones((3, 3)))
    assert labels.max() == count == len(set(zip(labels[mask], parts[mask], strict=True)))


@pytest.mark.parametrize(("gap", "objects"), [(0, 1), (1.0, 1), (1.4, 2), (1.9, 2)])
def test_equal_discs_part_beyond_1_2_radii(gap, objects):
    mask = ellipse(-gap * 9, 0, 18) | ellipse(gap * 9, 0, 18)
    assert split_at_dams(chamfer_distance(mask)).max() == objects


@pytest.mark.parametrize(("dam", "objects"), [(7, 2), (8, 1)])
def test_a_dam_is_compared_with_the_lower_peak(dam, objects):
    assert split_at_dams(np.array([[5, 30, 15, dam, 10, 5]])).max() == objects


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(4))
def test_holes_are_those_of_scipy_when_all_walls_are_thin(shape, seed):
    mask = blobs(shape, seed, 0.6)
    assert np.array_equal(fill_holes(mask, mpp=0.05), ndimage.binary_fill_holes(mask))


@pytest.mark.parametrize(("rim", "shift"), [(2, 0), (5, 0), (11, 0), (9, 5)])
def test_a_hollow_nucleus_is_filled(rim, shift):
    whole = ellipse(0, 0, 13)
    assert np.array_equal(fill_holes(whole & ~ellipse(shift, 0, 13 - rim), 0.5), whole)


@pytest.mark.parametrize("count", [3, 4, 5, 7])
@pytest.mark.parametrize("radius", [6, 9])
def test_a_ring_of_nuclei_stays_open(count, radius):
    places = 0.96 * radius / np.sin(np.pi / count) * np.exp(2j * np.pi * np.arange(count) / count)
    ring = np.any([ellipse(place.real, place.imag, radius) for place in places], axis=0)
    assert ndimage.binary_fill_holes(ring)[40, 40]
    assert not fill_holes(ring, 0.5)[40, 40]


def test_a_lumen_stays_open():
    wall = ellipse(0, 0, 35) & ~ellipse(0, 0, 31)
    assert np.array_equal(fill_holes(wall, 0.5), wall)


def test_notches_part_what_dams_cannot():
    upper, lower = ellipse(0, -4.7, 16, 5), ellipse(0, 4.7, 16, 5)
    joined = split_at_dams(chamfer_distance(upper | lower))
    assert joined.max() == 1
    labels = split_at_notches(joined, chamfer_distance(joined > 0), 0.5)
    assert sorted([*set(labels[upper & ~lower]), *set(labels[lower & ~upper])]) == [1, 2]


@pytest.mark.parametrize("mask", [ellipse(0, 0, 25, 4), ellipse(0, 0, 14) & ~ellipse(0, 13, 5, 8)])
def test_a_spindle_and_a_kidney_are_not_cut(mask):
    assert split_at_notches(mask.astype(np.int32), chamfer_distance(mask), 0.5).max() == 1


@pytest.mark.parametrize("seed", range(4))
def test_notches_only_divide_objects(seed):
    before, count = ndimage.label(blobs((120, 120), seed, 2.5))
    after = split_at_notches(before, chamfer_distance(before > 0), 0.5)
    assert after.max() > count
    assert np.array_equal(after > 0, before > 0)
    assert all(len(set(before[after == label])) == 1 for label in range(1, after.max() + 1))


def test_sums_over_objects_equal_scipy():
    random = np.random.default_rng(0)
    labels = split_at_dams(chamfer_distance(blobs((50, 60), 1)))
    rgb = random.integers(256, size=(50, 60, 3), dtype=np.uint8)
    classes = random.integers(1, 3, size=(50, 60), dtype=np.uint8)
    index = np.arange(1, labels.max() + 1)
    areas, centres, colours = describe_objects(labels, rgb)
    assert np.array_equal(areas, ndimage.sum_labels(labels > 0, labels, index))
    assert np.allclose(centres[:, ::-1] - 0.5, ndimage.center_of_mass(labels > 0, labels, index))
    assert np.allclose(colours.T, [ndimage.mean(rgb[..., k], labels, index) for k in range(3)])
    assert np.allclose(positive_shares(labels, classes), ndimage.mean(classes == 1, labels, index))


def test_homogenisation_ignores_filled_holes():
    labels = np.array([[1, 1, 1, 1, 1, 0, 2, 2, 2]], np.int32)
    classes = np.array([[1, 0, 0, 0, 1, 1, 2, 1, 2]], np.uint8)
    assert homogenize(labels, classes).tolist() == [[POSITIVE] * 5 + [0] + [NEGATIVE] * 3]
