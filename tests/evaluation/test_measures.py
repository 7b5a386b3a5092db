import numpy as np
import pytest
from scipy import ndimage, stats
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from hemalum.errors import InputError
from hemalum.evaluation import structures
from hemalum.evaluation.matching import count_matches
from hemalum.evaluation.nuclei import (
    NucleusTally,
    intraclass_correlation,
    limits_of_agreement,
    score_nuclei,
    tally_nuclei,
)
from hemalum.evaluation.statistics import compare_runs, confidence_intervals
from hemalum.evaluation.structures import boundary_score, pair_dice, score_structures


def stripes(*labels):
    return np.repeat([labels], 10, axis=0)


def blobs(seed, side):
    noise = np.random.default_rng(seed).normal(size=(side, side))
    return ndimage.label(ndimage.gaussian_filter(noise, side / 25) > 0)[0]


@pytest.mark.parametrize("seed", range(5))
def test_matching_is_the_largest_possible(seed):
    first, second = np.split(np.random.default_rng(seed).uniform(0, 30, (70, 2)), [30])
    near = cdist(first, second) <= 4
    assert count_matches(first, second, 4) == near[linear_sum_assignment(near, True)].sum()


@pytest.mark.parametrize(
    ("truth", "found", "fr", "object_f1", "mask_dice"),
    [
        ([0, 0, 1, 1, 1, 1], [0, 0, 7, 7, 7, 7], 1, 1, 1),
        # Split in two: only the larger part counts.
        ([0, 0, 1, 1, 1, 1], [0, 0, 1, 1, 1, 2], 0.75 * 3 / 4 + 0.25, 2 / 3, 1),
        # Merged: the larger structure takes the segment, and the other gets nothing.
        ([0, 0, 1, 1, 1, 2], [0, 0, 1, 1, 1, 1], 0.75 * (3 / 4 * 3 / 4) + 0.25, 2 / 3, 1),
        # No background: the foreground has all the weight.
        ([1, 1, 1, 1, 2, 2], [1, 1, 1, 2, 2, 2], 4 / 6 * 3 / 4 + 2 / 6 * 2 / 3, 1, 1),
        # Nothing found: the background uses up the only segment.
        ([0, 0, 1, 1, 1, 1], [0, 0, 0, 0, 0, 0], 0.25 * 2 / 6, 0, 0),
        ([0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0], 1, 1, 1),
    ],
)
def test_hand_worked_segmentations(truth, found, fr, object_f1, mask_dice):
    scores = score_structures(stripes(*truth), stripes(*found))
    assert [scores["fr"], scores["object_f1"], scores["mask_dice"]] == pytest.approx(
        [fr, object_f1, mask_dice]
    )


def test_a_pinhole_in_the_truth_does_not_claim_its_structure():
    found = np.ones((50, 50), int)
    truth = found.copy()
    truth[9, 9] = 0
    assert score_structures(truth, found)["fr"] == pytest.approx(2499 / 2500)


def test_pair_dice_equals_counting_pairs():
    truth, found = (blobs(seed, 25) + 1 for seed in (0, 1))
    a, b = (np.triu(each.ravel() == each.ravel()[:, None], 1) for each in (truth, found))
    assert pair_dice(truth, found) == pytest.approx(2 * (a & b).sum() / (a.sum() + b.sum()))


def test_boundaries_match_within_the_tolerance_and_only_once():
    x = np.arange(200) + np.zeros((200, 1), int)  # the tolerance is 4.2 px
    truth = (x >= 100) * 1
    assert boundary_score(truth, (x >= 104) * 1) == 1
    assert boundary_score(truth, (x >= 105) * 1) == 0
    assert boundary_score(truth, (x >= 99) * 1 + (x >= 101)) == pytest.approx(2 / 3)
    with pytest.raises(InputError, match=r"\(200, 200\).*\(200, 199\)"):
        boundary_score(truth, truth[:, 1:])


def test_matching_by_cells_is_close_to_matching_by_pixels(monkeypatch):
    truth, found = blobs(0, 800), blobs(1, 800)
    by_cells = boundary_score(truth, found)
    monkeypatch.setattr(structures, "CELLS_PER_TOLERANCE", 100)
    assert by_cells == pytest.approx(boundary_score(truth, found), abs=0.005)


def test_hand_worked_nuclei():
    truth = {"positive": np.array([[0, 0], [50, 0]]), "negative": np.array([[100, 0], [150, 0]])}
    found = {
        "positive": np.array([[8, 0], [59, 0], [100, 0]]),
        "negative": np.array([[150, 1]] * 2),
    }
    tally = tally_nuclei(truth, found, 0.5)
    assert tally == (1, 2, 3, 1, 2, 2)
    expected = {"f1": 0.45, "truth_agreement": 2 / 4, "found_agreement": 2 / 5, "index_error": 10}
    assert {name: score_nuclei([tally])[name] for name in expected} == pytest.approx(expected)
    assert score_nuclei([tally, NucleusTally(0, 3, 0, 0, 7, 0)])["index_error"] == pytest.approx(20)


def test_icc_equals_the_analysis_of_variance():
    ratings = np.random.default_rng(0).normal([0, 2], 1, (9, 2)) + np.arange(9)[:, None]
    rows, columns = 2 * ratings.mean(1).var(ddof=1), 9 * ratings.mean(0).var(ddof=1)
    error = (17 * ratings.var(ddof=1) - 8 * rows - columns) / 8
    expected = (rows - error) / (rows + error + 2 * (columns - error) / 9)
    assert intraclass_correlation(*np.vstack([ratings, [np.nan, 1]]).T) == pytest.approx(expected)
    assert np.isnan(intraclass_correlation(*ratings[:1].T))


def test_limits_of_agreement():
    found = limits_of_agreement(np.array([10.0, 20, 30]), np.array([11.0, 22, 33]))
    assert found == pytest.approx((2, 2 - 1.96, 2 + 1.96))


def mean(rows):
    return {"mean": rows[..., 0].mean(axis=-1)}


def test_intervals_agree_with_the_t_interval():
    rows = np.random.default_rng(0).normal(size=(100, 1))
    expected = stats.ttest_1samp(rows[:, 0], 0).confidence_interval()
    assert confidence_intervals(rows, mean)["mean"] == pytest.approx(tuple(expected), abs=0.02)
    assert np.isnan(confidence_intervals(rows[:2], mean)["mean"]).all()


@pytest.mark.parametrize(("images", "tolerance"), [(8, 1e-9), (15, 0.02)])
def test_paired_test_equals_scipys(images, tolerance):
    first, second = np.random.default_rng(1).normal([[[0.4]], [[0]]], 1, (2, images, 1))
    gaps = (first - second)[:, 0]
    expected = stats.permutation_test(
        [gaps], np.mean, permutation_type="samples", n_resamples=np.inf
    )
    found = compare_runs(first, second, mean)["mean"]
    assert found.p_value == pytest.approx(expected.pvalue, abs=tolerance)
    assert found.interval[0] < gaps.mean() < found.interval[1]
    assert compare_runs(first, first, mean)["mean"].p_value == 1
