"""The joint density of neighbouring hues: a mixture of cosine von Mises densities (II-B2).

A component is a row of (mu, nu, kappa1, kappa2, kappa3). A negative kappa3 correlates the hues.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from hemalum.arrays import Floats
from hemalum.color.mixture import MAX_UNIFORM_WEIGHT, HueMixture, bin_centres, hue_bins

BINS = 64
CONCENTRATIONS = (0.5, 50.0)
"""A sharper peak would fall between the bins."""
MAX_INTERACTION = 1.0
MAX_ITERATIONS = 80
TOLERANCE = 1e-5
"""The gain in mean log-likelihood at which EM stops."""
UNIFORM_DENSITY = 1 / (2 * np.pi) ** 2


@dataclass(frozen=True)
class PairMixture:
    """A pair has no order, so each component shares its weight with its mirror image."""

    components: Floats
    weights: Floats
    """One per component, then the uniform one's."""

    def density(self, first: Floats, second: Floats) -> Floats:
        both = cosine_density(first, second, self.components)
        both += cosine_density(second, first, self.components)
        return both @ self.weights[:-1] / 2 + self.weights[-1] * UNIFORM_DENSITY


def cosine_density(first: Floats, second: Floats, components: Floats) -> Floats:
    """The paper's equation 1 for each component, on a new last axis."""
    mu, nu, kappa1, kappa2, kappa3 = components.T
    a, b = first[..., np.newaxis] - mu, second[..., np.newaxis] - nu
    exponent = kappa1 * np.cos(a) + kappa2 * np.cos(b) - kappa3 * np.cos(a - b)
    return np.exp(exponent) / _total(components)


def cosine_marginal(second: Floats, components: Floats) -> Floats:
    """Each component's density of the second hue alone, on a new last axis."""
    return _unscaled_marginal(second, components) / _total(components)


def _unscaled_marginal(second: Floats, components: Floats) -> Floats:
    _, nu, kappa1, kappa2, kappa3 = components.T
    b = second[..., np.newaxis] - nu
    kappa13 = np.abs(kappa1 - kappa3 * np.exp(1j * b))
    return 2 * np.pi * np.i0(kappa13) * np.exp(kappa2 * np.cos(b))


def _total(components: Floats) -> Floats:
    return 2 * np.pi * _unscaled_marginal(bin_centres(BINS), components).mean(axis=0)


def pair_histogram(pairs: Floats) -> Floats:
    """The share of (n, 2) pairs of hues in each cell of the torus, counting both orders."""
    first, second = hue_bins(pairs, BINS).T
    counts = np.bincount(first * BINS + second, minlength=BINS**2).reshape(BINS, BINS)
    return (counts + counts.T) / max(1, 2 * len(pairs))


def fit_pair_mixture(pairs: Floats, hues: HueMixture, *, free_means: bool = True) -> PairMixture:
    """Fit one component per two classes of `hues`, by EM on a histogram of (n, 2) pairs."""
    share = pair_histogram(pairs).ravel()
    classes = np.array(list(combinations_with_replacement(range(len(hues.means)), 2)))
    count = len(classes)
    start = [hues.means[classes], hues.concentrations[classes], np.zeros(count)]
    components = _constrain(np.column_stack(start))
    weights = np.append(np.full(count, (1 - MAX_UNIFORM_WEIGHT) / count), MAX_UNIFORM_WEIGHT)
    likelihood = -np.inf
    for _ in range(MAX_ITERATIONS if len(pairs) else 0):
        slopes = _slopes(components)
        cells = np.exp(components[:, np.newaxis, 2:] @ slopes[:, 2:])[:, 0]
        cells /= cells.sum(axis=1, keepdims=True)
        ordered = (weights[:-1] @ cells + weights[-1] / BINS**2).reshape(BINS, BINS)
        joint = (ordered + ordered.T).ravel() / 2 + 1e-300
        previous, likelihood = likelihood, share @ np.log(joint)
        if abs(likelihood - previous) < TOLERANCE:
            break
        # The histogram is symmetric, so a mirror image owns just what its twin does.
        owned = cells * (share / joint) + 1e-300
        weights[:-1] *= owned.sum(axis=1)
        weights[-1] = min(weights[-1] * np.mean(share / joint), MAX_UNIFORM_WEIGHT)
        weights[:-1] *= (1 - weights[-1]) / weights[:-1].sum()
        free = np.s_[0 if free_means else 2 :]
        components[:, free] += _scoring_step(components, slopes, cells, owned, free)
        components = _constrain(components)
    return PairMixture(components, weights)


def _slopes(components: Floats) -> Floats:
    """The (components, 5, cells) derivatives of equation 1's exponent by its parameters."""
    mu, nu, kappa1, kappa2, kappa3 = components.T[..., np.newaxis, np.newaxis]
    centres = bin_centres(BINS)
    a, b = np.exp(1j * (centres[:, np.newaxis] - mu)), np.exp(1j * (centres - nu))
    between = a * b.conj()
    by_mu = kappa1 * a.imag - kappa3 * between.imag
    by_nu = kappa2 * b.imag + kappa3 * between.imag
    slopes = np.broadcast_arrays(by_mu, by_nu, a.real, b.real, -between.real)
    return np.stack(slopes, axis=1).reshape(len(components), 5, -1)


def _scoring_step(
    components: Floats, slopes: Floats, cells: Floats, owned: Floats, free: slice
) -> Floats:
    """One step of Fisher scoring, since the M-step has no closed form."""
    centred = slopes - slopes @ cells[..., np.newaxis]
    gradient = (centred @ owned[..., np.newaxis])[..., 0] / owned.sum(axis=1, keepdims=True)
    # A parameter that presses on its limit stays out, or the others would move as if it gave way.
    moves = _constrain(components + 1e-3 * np.sign(gradient)) != components
    centred *= moves[..., np.newaxis]
    information = (centred * cells[:, np.newaxis]) @ centred.mT + 1e-7 * np.eye(5)
    step = np.linalg.solve(information[:, free, free], (gradient * moves)[:, free, np.newaxis])
    # Far from the optimum a full step overshoots.
    limit = np.where([0, 0, 1, 1, 0], components / 2, 0.3)[:, free]
    return step[..., 0] / np.abs(step[..., 0] / limit).max(axis=1, keepdims=True).clip(1)


def _constrain(components: Floats) -> Floats:
    """The nearest components that are unimodal and whose kappa3 lies between -1 and 1."""
    kappas = components[:, 2:4].clip(*CONCENTRATIONS)
    unimodal = 0.99 * kappas.prod(axis=1) / kappas.sum(axis=1)
    kappa3 = components[:, 4].clip(-MAX_INTERACTION, unimodal.clip(max=MAX_INTERACTION))
    return np.column_stack([components[:, :2], kappas, kappa3])
