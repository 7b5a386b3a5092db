import numpy as np
import pytest

from hemalum.scores.hot_spots import find_hot_spot


@pytest.mark.parametrize("seed", range(8))
def test_equals_a_brute_force_search(seed):
    random = np.random.default_rng(seed)
    clumps = random.uniform(0, 5000, (4, 2))
    points = (
        random.choice(clumps, 700) + random.normal(0, 10 ** random.uniform(1, 3), (700, 2))
    ).astype("f4")
    positive, size = random.random(700) < 0.3, int(random.choice([20, 100, 700]))
    nearest = np.argsort(((points[:, None] - points) ** 2).sum(axis=2), axis=1)[:, :size]
    spot = find_hot_spot(*points.T, positive, size)
    assert (spot.positive, spot.total) == (positive[nearest].sum(axis=1).max(), size)
    inside = np.hypot(*(points - (spot.x, spot.y)).T) <= spot.radius * (1 + 1e-6)
    assert (positive[inside].sum(), inside.sum()) == (spot.positive, spot.total)


def test_finds_a_planted_spot_among_many_nuclei():
    random = np.random.default_rng(0)
    x, y = random.uniform(0, 4000, (2, 60_000))
    is_hot = np.hypot(x - 900, y - 3100) < 220
    spot = find_hot_spot(x, y, random.random(len(x)) < np.where(is_hot, 0.6, 0.1), 500)
    assert np.hypot(spot.x - 900, spot.y - 3100) < 50
    assert spot.percent > 55


def test_too_few_nuclei_have_none_and_ties_all_count():
    assert find_hot_spot(np.zeros(4), np.zeros(4), np.ones(4, bool), 5) is None
    assert find_hot_spot(np.zeros(9), np.zeros(9), np.ones(9, bool), 5).total == 9
