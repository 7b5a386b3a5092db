import numpy as np
import pytest

from hemalum.color.mixture import bin_centres, fit_mixture, von_mises
from hemalum.structures.color_stats.affinity import joint_table, mutual_information, sample_pairs
from hemalum.structures.color_stats.bivariate import (
    BINS,
    PairMixture,
    cosine_density,
    cosine_marginal,
    fit_pair_mixture,
)

FINE = bin_centres(400)
STEP = 2 * np.pi / len(FINE)
KNOWN = PairMixture(
    np.array(
        [
            [0.1, 0.1, 8, 8, -0.8],
            [0.0, -1.9, 10, 5, 0.6],
            [-0.1, 2.2, 7, 20, 0],
            [-1.8, -1.8, 6, 6, -0.5],
            [-1.7, 2.3, 5, 25, 0],
            [2.2, 2.2, 30, 30, 0],
        ]
    ),
    np.array([0.2, 0.2, 0.08, 0.3, 0.1, 0.1, 0.02]),
)


def draw(mixture, count):
    density = mixture.density(FINE[:, np.newaxis], FINE).ravel()
    cells = np.random.default_rng(0).choice(len(density), count, p=density / density.sum())
    return FINE[np.column_stack(np.divmod(cells, len(FINE)))]


def test_each_density_and_the_mixture_integrate_to_one():
    each = cosine_density(FINE[:, np.newaxis], FINE, KNOWN.components)
    assert each.sum(axis=(0, 1)) * STEP**2 == pytest.approx(1, abs=1e-9)
    assert KNOWN.density(FINE[:, np.newaxis], FINE).sum() * STEP**2 == pytest.approx(1, abs=1e-9)


def test_the_marginal_is_the_integral_over_the_other_hue():
    integral = cosine_density(FINE[:, np.newaxis], FINE, KNOWN.components).sum(axis=0) * STEP
    np.testing.assert_allclose(cosine_marginal(FINE, KNOWN.components), integral, rtol=1e-9)


def test_without_interaction_the_hues_are_independent():
    joint = cosine_density(FINE[:, np.newaxis], FINE, KNOWN.components[2:3])[..., 0]
    np.testing.assert_allclose(joint, np.outer(von_mises(FINE, -0.1, 7), von_mises(FINE, 2.2, 20)))


def test_em_recovers_known_parameters():
    pairs = draw(KNOWN, 400_000)
    fitted = fit_pair_mixture(pairs, fit_mixture(pairs))
    np.testing.assert_allclose(fitted.weights, KNOWN.weights, atol=0.005)
    np.testing.assert_allclose(fitted.components[:, :2], KNOWN.components[:, :2], atol=0.02)
    np.testing.assert_allclose(fitted.components[:, 2:4], KNOWN.components[:, 2:4], rtol=0.08)
    np.testing.assert_allclose(fitted.components[:, 4], KNOWN.components[:, 4], atol=0.25)


@pytest.mark.parametrize("sign", [1, -1])
def test_em_keeps_to_the_constraints(sign):
    random = np.random.default_rng(1)
    first = random.vonmises(0, 1.5, 20_000)
    pairs = np.column_stack([first, sign * first + random.normal(0, 0.05, len(first))])
    kappa1, kappa2, kappa3 = fit_pair_mixture(pairs, fit_mixture(pairs)).components[:, 2:].T
    assert np.abs(kappa3).max() == 1
    assert (kappa3 < kappa1 * kappa2 / (kappa1 + kappa2)).all()


def test_components_of_an_absent_class_lose_their_weight():
    pairs = draw(PairMixture(KNOWN.components, np.array([0.4, 0.2, 0, 0.4, 0, 0, 0])), 20_000)
    fitted = fit_pair_mixture(pairs, fit_mixture(pairs, free_means=False), free_means=False)
    assert fitted.weights[[2, 4, 5]].sum() < 0.01


@pytest.mark.parametrize("sigma", [1, 7])
def test_pairs_lie_at_the_papers_distances(sigma):
    places = np.arange(1000**2).reshape(1000, 1000)
    y, x = np.divmod(sample_pairs([places], sigma), 1000)
    distance = np.hypot(np.diff(y), np.diff(x))
    assert distance.mean() == pytest.approx(2 + 2 * np.sqrt(sigma * np.pi / 2), rel=0.02)


def test_pmi_is_zero_for_independent_hues_and_favours_rare_partners():
    hues = von_mises(bin_centres(BINS), 1, 2)
    np.testing.assert_allclose(mutual_information(np.outer(hues, hues), rho=1), 0, atol=1e-9)

    mostly_stroma = PairMixture(KNOWN.components, np.array([0.03, 0.1, 0, 0.87, 0, 0, 0]))
    joint, purple, pink = joint_table(mostly_stroma), 32, 13
    assert joint[purple, purple] < joint[purple, pink]
    information = mutual_information(joint, rho=1)
    assert information[purple, purple] > information[purple, pink] + 1
