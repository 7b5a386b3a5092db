import numpy as np
import pytest
from scipy.stats import binomtest

from hemalum.scores.cases import pool_cases
from hemalum.scores.clinical import (
    Counts,
    allred,
    flag_counts,
    grade_nuclei,
    score_counts,
    wilson_interval,
)
from hemalum.scores.outliers import flag_staining
from hemalum.settings.scores import ScoreSettings


@pytest.mark.parametrize(
    ("per_10000", "er", "breast", "net", "proportion"),
    [
        (0, "negative", "low", "below 3%", 0),
        (99, "negative", "low", "below 3%", 1),
        (100, "low positive", "low", "below 3%", 2),
        (299, "low positive", "low", "below 3%", 2),
        (300, "low positive", "low", "3 to 20%", 2),
        (500, "low positive", "low", "3 to 20%", 2),
        (501, "low positive", "intermediate", "3 to 20%", 2),
        (1000, "low positive", "intermediate", "3 to 20%", 2),
        (1001, "positive", "intermediate", "3 to 20%", 3),
        (2000, "positive", "intermediate", "3 to 20%", 3),
        (2001, "positive", "intermediate", "above 20%", 3),
        (2999, "positive", "intermediate", "above 20%", 3),
        (3000, "positive", "high", "above 20%", 3),
        (3400, "positive", "high", "above 20%", 4),
        (6700, "positive", "high", "above 20%", 5),
    ],
)
def test_bands_at_their_boundaries(per_10000, er, breast, net, proportion):
    counts = Counts(10_000 - per_10000, per_10000, 0, 0)
    bands = [score_counts(counts, c)["category"] for c in ("er", "ki67-breast", "ki67-net")]
    assert bands == [er, breast, net]
    assert allred(counts)[0] == proportion


def test_worked_scores():
    figures = score_counts(Counts(negative=40, weak=10, moderate=20, strong=30))
    assert (figures["index"], figures["h_score"], figures["allred"]) == (60, 140, 4 + 2)
    assert allred(Counts(995, 0, 0, 5)) == (1, 3)


def test_no_nuclei_have_no_index():
    assert score_counts(Counts(0, 0, 0, 0), "er") == {
        "positive": 0,
        "negative": 0,
        "total": 0,
        "index": None,
    }


@pytest.mark.parametrize(("positive", "total"), [(15, 500), (60, 2000), (0, 7), (7, 7)])
def test_the_interval_is_wilsons(positive, total):
    expected = binomtest(positive, total).proportion_ci(method="wilson")
    assert wilson_interval(positive, total) == pytest.approx(100 * np.array(expected), abs=1e-4)


def test_flags():
    assert "499" in flag_counts(Counts(400, 99, 0, 0))[0]
    assert flag_counts(Counts(400, 100, 0, 0)) == []
    assert flag_counts(Counts(405, 95, 0, 0), "ki67-net") == ["the index is near the 20% cut-off"]


def test_grades_start_at_their_cut_offs():
    positive, dab = np.array([False, True, True, True]), np.array([0.9, 0.39, 0.4, 0.6])
    assert grade_nuclei(positive, dab, ScoreSettings()).tolist() == [0, 1, 2, 3]


def test_a_case_pools_counts_not_percentages():
    photos = [Counts(0, 10, 0, 0), Counts(990, 0, 0, 0)]
    rows = [{"case": "a", "status": "ok"} | score_counts(counts) for counts in photos]
    [case] = pool_cases([*rows, {"case": "a", "status": "damaged"}], "count")
    assert (case["index"], case["images"]) == (1, 2)
    assert "1 of its images" in case["warnings"]


def test_only_the_odd_stain_is_flagged():
    flags = flag_staining([{"dab": value} for value in (0.5, 0.55, 0.6, 0.45, 0.5, 0.0, 1.9)])
    assert [bool(each) for each in flags] == [False] * 6 + [True]
