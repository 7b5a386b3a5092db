import numpy as np
import pytest

from hemalum.color.density import DAB, HAEMATOXYLIN
from hemalum.nuclei.detection import Detection
from hemalum.nuclei.measure import measure_nuclei

WHITE = np.array([240.0, 235, 230])


def test_a_tilted_ellipse_measures_as_its_formulae_say():
    y, x = np.mgrid[:80, :80] - 39.5
    inside = np.hypot((0.8 * x + 0.6 * y) / 25, (0.8 * y - 0.6 * x) / 15) < 1
    rgb = np.rint(WHITE * 10 ** -(inside[..., None] * (0.3 * HAEMATOXYLIN + 0.5 * DAB))).astype(
        "u1"
    )
    found = Detection(inside.astype(np.int32), np.array([[40.0, 40]]), np.array([0.7]), x > 0)
    [row] = measure_nuclei(found, rgb, WHITE, 0.5)
    expected = {
        "x": 40,
        "positivity": 0.7,
        "area_um2": np.pi * 12.5 * 7.5,
        "perimeter_um": 63.82,
        "circularity": 0.909,
        "eccentricity": 0.8,
        "max_caliper_um": 25,
        "min_caliper_um": 15,
        "positive_fraction": 0.5,
        "haematoxylin_od": 0.3,
        "dab_od": 0.5,
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected, rel=0.025)


@pytest.mark.parametrize("count", [0, 1])
def test_no_nucleus_or_one_pixel(count):
    labels = np.full((1, 1), count, np.int32)
    found = Detection(labels, np.full((count, 2), 0.5), np.zeros(count), labels > 0)
    table = measure_nuclei(found, np.zeros((1, 1, 3), np.uint8), WHITE, 0.5)
    assert len(table) == count
    assert np.isfinite(table.tolist()).all()
