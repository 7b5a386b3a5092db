import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator
from scipy.stats import vonmises

from hemalum.color.classes import Stain, fit_colors
from hemalum.color.mixture import fit_mixture, von_mises
from hemalum.color.moments import Moments, match_moments, measure_moments, quantile_knots
from hemalum.color.normalize import BUILT_IN_TARGET, class_moments, fit_normalizer
from hemalum.color.space import PUBLISHED_MATRIX, fit_matrix, from_channels, to_channels
from hemalum.color.tables import (
    NODES,
    cell_colours,
    look_up,
    node_colours,
    pack_shifts,
    shift_colours,
)
from hemalum.tissue.white import estimate_white

COLOURS = np.random.default_rng(0).integers(0, 256, (5000, 3), np.uint8)


def test_the_space_inverts_and_grey_has_the_papers_hue():
    assert from_channels(to_channels(COLOURS)) == pytest.approx(COLOURS, abs=0.01)
    assert to_channels(np.array([[200, 200, 200]])).hue == pytest.approx(2.244, abs=0.001)


def test_pixels_spread_along_the_published_axes_give_them_back():
    spread = np.random.default_rng(0).normal(0, [30, 20, 6], (40_000, 3))
    pixels = (spread + np.array([280, 0, 0])) @ PUBLISHED_MATRIX
    assert fit_matrix(pixels[:100], pixels[100:]) == pytest.approx(PUBLISHED_MATRIX, abs=0.01)


def test_em_recovers_a_known_mixture():
    random, means, kappas = np.random.default_rng(1), [0.3, -1.9, 2.5], [12, 6, 30]
    sizes = [12_000, 20_000, 6400]
    parts = [random.vonmises(*each) for each in zip(means, kappas, sizes, strict=True)]
    mixture = fit_mixture(np.concatenate([*parts, random.uniform(-np.pi, np.pi, 1600)]))
    assert mixture.means == pytest.approx(means, abs=0.02)
    assert mixture.concentrations == pytest.approx(kappas, rel=0.1)
    assert mixture.weights == pytest.approx([0.3, 0.5, 0.16, 0.04], abs=0.01)


@pytest.mark.parametrize("kappa", [0.0, 3.0, 200.0])
def test_the_von_mises_density_is_scipys(kappa):
    angles = np.linspace(-3, 3, 25)
    assert von_mises(angles, 0.4, np.array(kappa)) == pytest.approx(
        vonmises.pdf(angles, kappa, 0.4)
    )


def test_four_moments_are_matched_by_a_rising_map():
    goal = Moments(2.0, 0.5, -0.4, 2.8)
    moved = match_moments(quantile_knots(np.random.default_rng(0).gamma(8, 1, 5000)), goal)
    assert measure_moments(moved) == pytest.approx(goal, abs=0.07)
    assert (np.diff(moved) >= 0).all()


def test_the_tables_equal_plain_look_ups():
    classes = (cell_colours().astype(int).sum(axis=1) % 3).astype(np.uint8)
    assert (look_up(COLOURS, classes) == (COLOURS // 4 * 4 + 2).astype(int).sum(axis=1) % 3).all()
    shifts = 20 * np.sin(node_colours()[:, ::-1] / 50)
    slow = RegularGridInterpolator(
        [np.arange(NODES) * 8] * 3, shifts.reshape(NODES, NODES, NODES, 3)
    )
    expected = np.where(look_up(COLOURS, classes)[:, None] < 2, COLOURS + slow(COLOURS), COLOURS)
    shifted = shift_colours(COLOURS, pack_shifts(shifts), classes, 2)
    assert shifted == pytest.approx(expected.clip(0, 255), abs=1)


@pytest.mark.parametrize("gamma", [(1, 1, 1), (1.5, 1.2, 1.3), (0.7, 0.6, 0.8)])
def test_normalised_classes_have_the_targets_moments_and_white_stays(he, gamma):
    rgb = (255 * (he.rgb / 255) ** np.array(gamma)).astype(np.uint8)
    white = estimate_white(rgb)
    colors = fit_colors([rgb], white)
    classes, normalised = colors.classify(rgb), fit_normalizer([rgb], colors)(rgb)
    assert (normalised[classes >= Stain.W] == rgb[classes >= Stain.W]).all()
    for stain, goal in (Stain.H, BUILT_IN_TARGET.haematoxylin), (Stain.E, BUILT_IN_TARGET.eosin):
        miss = np.abs(np.array(class_moments(normalised[classes == stain], white)) - goal)
        assert (miss[:2] < [0.02, 0.02, 0.8, 2]).all()
        assert (miss[2] < [0.15, 0.15, 1.5, 5]).all()


def test_a_gradient_from_purple_to_pink_gets_no_step(he):
    normalizer = fit_normalizer([he.rgb], fit_colors([he.rgb], estimate_white(he.rgb)))
    ramp = np.linspace([80, 50, 140], [235, 170, 205], 156).round().astype(np.uint8)
    assert np.abs(np.diff(normalizer(ramp).astype(int), axis=0)).max() <= 6


def test_pure_eosin_gets_no_haematoxylin():
    depth = np.random.default_rng(0).uniform(0.15, 0.6, (100, 100, 1))
    rgb = (245 * 10 ** (-depth * [0.12, 0.85, 0.4])).astype(np.uint8)
    assert not (fit_colors([rgb], np.full(3, 245.0)).classify(rgb) == Stain.H).any()
