import numpy as np
import pytest
import shapely

from hemalum.geometry.box import Box
from hemalum.geometry.fill import fill


@pytest.mark.parametrize("seed", range(10))
def test_fill_equals_a_test_of_each_centre(seed):
    random = np.random.default_rng(seed)
    tangle = shapely.make_valid(
        shapely.Polygon(random.uniform(-20, 90, (12, 2))), method="structure"
    )
    shape = tangle.difference(shapely.Point(30, 30).buffer(8))
    box, downsample = Box(3, 5, 40, 33), random.uniform(0.5, 3)
    y, x = (np.mgrid[box.top : box.bottom, box.left : box.right] + 0.5) * downsample
    assert np.array_equal(fill(shape, box, downsample), shapely.contains_xy(shape, x, y))


def test_neighbours_share_no_pixel_and_leave_no_gap():
    box = Box(0, 0, 8, 8)
    halves = (shapely.Polygon([(0, 0), corner, (8, 8)]) for corner in [(8, 0), (0, 8)])
    assert (sum(fill(half, box) for half in halves) == 1).all()
    assert not fill(shapely.Polygon(), box).any()
