import numpy as np
import pytest

from hemalum.geometry.box import Box
from hemalum.structures.neighbours import find_neighbours


def test_gaps_and_shared_borders_of_squares():
    labels = np.zeros((40, 200), np.int32)
    labels[10:30, 0:20], labels[10:30, 20:40], labels[10:30, 50:70], labels[10:30, 150:] = (
        1,
        2,
        3,
        4,
    )
    pairs = find_neighbours(labels, Box(0, 0, 200, 40), mpp=2)
    assert pairs[["a", "b", "distance_um"]].tolist() == [(1, 2, 0), (2, 3, 20)]
    assert pairs["shared_border_um"] == pytest.approx([40, 0], rel=0.25)
