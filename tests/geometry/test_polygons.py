import numpy as np
import pytest
import shapely

from hemalum.geometry.box import Box
from hemalum.geometry.polygons import build_polygons, find_corners


def trace(labels, side):
    padded, whole = np.pad(labels, 1), Box(0, 0, *labels.shape[::-1])
    corners = [
        find_corners(padded[b.grown(1).within(whole.grown(1))], b) for b in whole.split(side)
    ]
    return build_polygons(np.concatenate(corners), labels.max())


@pytest.mark.parametrize("seed", range(10))
def test_noise_gives_valid_polygons_whatever_the_windows(seed):
    labels = np.random.default_rng(seed).choice([0, 1, 1, 1, 2], (23, 31)).astype(np.int32)
    whole, tiled = trace(labels, 99), trace(labels, 5)
    assert shapely.is_valid(whole).all()
    assert shapely.equals(whole[1:], tiled[1:]).all()
    assert whole[1].area == pytest.approx((labels == 1).sum(), rel=0.15)


def test_an_island_in_a_hole():
    labels = np.ones((40, 40), np.int32)
    labels[8:32, 8:32], labels[16:24, 16:24] = 0, 1
    ring, island = sorted(trace(labels, 16)[1].geoms, key=lambda part: -part.area)
    assert (len(ring.interiors), len(island.interiors)) == (1, 0)
    assert ring.area + island.area == pytest.approx(labels.sum(), rel=0.05)
