import numpy as np
import pytest
import shapely
from scipy import ndimage

from hemalum.geometry.outlines import Outlines, trace_outlines
from hemalum.io.geojson import ring_polygons


@pytest.mark.parametrize("blur", [0, 0.7, 2])
def test_rings_are_valid_after_rounding_and_keep_their_area(blur):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(150, 170)), blur)
    labels, count = ndimage.label(noise > 0.4 * noise.std(), np.ones((3, 3)))
    points, starts = trace_outlines(labels).placed(100, 200)
    polygons = ring_polygons(points.round(2), starts)
    assert len(polygons) == count
    assert shapely.is_valid(polygons).all()
    areas = [ndimage.binary_fill_holes(labels == n).sum() for n in range(1, count + 1)]
    assert shapely.area(polygons) == pytest.approx(areas, abs=0.6)


def test_a_disc_gets_a_round_ring_of_few_points_despite_a_stray_pixel():
    y, x = np.mgrid[:30, :30] + 0.5
    labels = (np.hypot(x - 15, y - 16) < 8).astype(np.int32)
    labels[0, 0] = 1
    points, _ = trace_outlines(labels)
    assert len(points) < 25
    assert np.hypot(*(points - [15, 16]).T) == pytest.approx(8.15, abs=0.3)


def test_selecting_and_joining():
    outlines = trace_outlines(np.array([[1, 0, 2, 2, 3]]))
    parts = [outlines.select(np.array([True, False, False])), outlines.select(np.array([1, 2]))]
    for found, expected in zip(Outlines.joined(parts), outlines, strict=True):
        assert np.array_equal(found, expected)
    assert outlines.select(np.array([2])).placed(1, 0, 2).points.mean(axis=0).tolist() == [11, 1]
    assert trace_outlines(np.zeros((2, 2), np.int32)).starts.tolist() == [0]
