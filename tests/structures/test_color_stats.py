import pickle
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest

from hemalum.errors import UsageError
from hemalum.figures.color_stats import explain_color_stats
from hemalum.phantoms.he import he_phantom
from hemalum.settings.segment import SegmentSettings
from hemalum.structures.color_stats.method import apply_threshold, fit_color_stats
from hemalum.structures.color_stats.segments import spread_within
from hemalum.structures.kinds import CUT, Kind, StructureMap
from hemalum.structures.morphology import grow, shrink
from hemalum.structures.pieces import label_pieces
from hemalum.tissue.white import estimate_white

SETTINGS = SegmentSettings(method="color-stats")


def fit(rgb, **settings):
    return fit_color_stats([rgb], 2.0, estimate_white(rgb), replace(SETTINGS, **settings))


@pytest.fixture(scope="module")
def phantom():
    y, x = np.indices((191, 401))
    is_nest = (np.hypot(y - 95, x - 200) < 65) | (np.hypot(y - 60, x - 60) < 35)
    return he_phantom(mpp=2.0, layout=np.where(is_nest, Kind.NEST, Kind.STROMA))


@pytest.mark.parametrize("paper", [False, True])
def test_contours_outline_the_nests(phantom, paper):
    found = fit(phantom.rgb, paper=paper).find(phantom.rgb)
    truth, nests = phantom.labels > 0, found.kinds % CUT == Kind.NEST
    assert (truth & nests).sum() / (truth | nests).sum() > 0.85
    strongest = found.contours > found.contours.max() / 2
    outline = grow(truth, 6) & ~shrink(truth, 6)
    assert outline[strongest].mean() > (0.5 if paper else 0.8) > 4 * outline.mean()


def test_overlapping_windows_agree(phantom):
    segmenter = pickle.loads(pickle.dumps(fit(phantom.rgb)))
    margin = segmenter.margin
    left = segmenter.find(phantom.rgb[:, : 200 + margin])
    right = segmenter.find(phantom.rgb[:, 200 - margin :])
    here, there = np.s_[:, 190:210], np.s_[:, margin - 10 : margin + 10]
    assert (left.kinds[here] == right.kinds[there]).mean() > 0.995
    assert left.contours[here].max() == pytest.approx(right.contours[there].max(), rel=0.1)


def test_stored_rasters_give_the_result_of_another_threshold(phantom):
    found = fit(phantom.rgb).find(phantom.rgb)
    stored = StructureMap(None, None, None, found.contours, found.votes)
    again = apply_threshold(stored, 2.0, replace(SETTINGS, threshold=0.02)).kinds
    np.testing.assert_array_equal(again, fit(phantom.rgb, threshold=0.02).find(phantom.rgb).kinds)
    assert (again != found.kinds).any()
    with pytest.raises(UsageError, match="color-stats"):
        apply_threshold(found._replace(contours=None), 2.0, SETTINGS)


@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize(("threshold", "count"), [(0.3, 2), (0.6, 1)])
def test_a_contour_above_the_threshold_parts_touching_nests(paper, threshold, count):
    votes = np.full((100, 200), Kind.NEST, np.uint8)
    contours = np.zeros_like(votes)
    contours[:, 99] = 128
    settings = replace(SETTINGS, threshold=threshold, paper=paper)
    kinds = apply_threshold(StructureMap(votes, None, None, contours, votes), 2.0, settings).kinds
    assert label_pieces(kinds % CUT, kinds >= CUT).max() + 1 == count


def test_votes_spread_as_far_as_asked_but_not_across_walls():
    values, walls = np.zeros((61, 61), np.float32), np.zeros((122, 122), bool)
    values[30, 30] = 1
    profile = spread_within(values, walls, 4).sum(axis=0)
    assert profile @ np.arange(-30, 31) ** 2 == pytest.approx(16, rel=0.02)
    walls[:, 63] = True
    assert not spread_within(values, walls, 4)[:, 32:].any()


@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (3, 2), (7, 301), (90, 90)])
def test_blank_and_tiny_windows(phantom, shape, paper):
    blank = np.full((*shape, 3), 240, np.uint8)
    assert not np.isin(fit(blank, paper=paper).find(blank).kinds % CUT, Kind.NEST).any()
    sliver = phantom.rgb[60 : 60 + shape[0], 60 : 60 + shape[1]]
    found = fit(sliver, paper=paper).find(sliver)
    assert found.kinds.shape == found.contours.shape == shape


@pytest.mark.parametrize("side", [3, 120])
def test_figures_can_be_saved(phantom, side):
    figures = explain_color_stats(phantom.rgb[:side, :side], fit(phantom.rgb))
    assert list(figures) == ["pairs", "affinities", "contours"]
    for figure in figures.values():
        figure.savefig(BytesIO(), dpi=30)
