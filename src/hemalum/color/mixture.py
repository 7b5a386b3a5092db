"""A mixture of von Mises densities and a uniform one, fitted to hues by EM (H&E paper, II-A2)."""

from dataclasses import dataclass

import numpy as np

from hemalum.arrays import Floats, Integers

PAPER_MEANS = (0.0, -1.7, 2.24)
"""The hues of H, E and W on the paper's slides."""
START_CONCENTRATION = 5.0
MAX_CONCENTRATION = 200.0
MAX_UNIFORM_WEIGHT = 0.05
BINS = 360
HALF_TURN = np.cos((np.arange(48) + 0.5) * np.pi / 48)
MAX_ITERATIONS = 200
TOLERANCE = 1e-5
"""The gain in mean log-likelihood at which EM stops."""


@dataclass(frozen=True)
class HueMixture:
    means: Floats
    concentrations: Floats
    weights: Floats
    """One per von Mises component, then the uniform one's."""

    def components(self, hue: Floats) -> Floats:
        """Each weighted component's density, on a new last axis; the uniform one comes last."""
        peaks = von_mises(hue[..., np.newaxis], self.means, self.concentrations)
        flat = np.full((*hue.shape, 1), 1 / (2 * np.pi))
        return np.concatenate([peaks, flat], axis=-1) * self.weights

    def density(self, hue: Floats) -> Floats:
        return self.components(hue).sum(axis=-1)


def von_mises(angle: Floats, mean: Floats, concentration: Floats) -> Floats:
    # The mean of a smooth periodic function is exact on few points, and far quicker than np.i0.
    bessel = np.exp(np.multiply.outer(concentration, HALF_TURN)).mean(axis=-1)
    return np.exp(concentration * np.cos(angle - mean)) / (2 * np.pi * bessel)


def concentration_for(resultant: Floats) -> Floats:
    """The kappa whose mean resultant length is given, by Best and Fisher's approximation."""
    r = np.clip(resultant, 1e-6, 1 - 1e-6)
    low = 2 * r + r**3 + 5 * r**5 / 6
    middle = -0.4 + 1.39 * r + 0.43 / (1 - r)
    high = 1 / (r**3 - 4 * r**2 + 3 * r)
    return np.select([r < 0.53, r < 0.85], [low, middle], high).clip(max=MAX_CONCENTRATION)


def bin_centres(bins: int = BINS) -> Floats:
    return (np.arange(bins) + 0.5) * (2 * np.pi / bins) - np.pi


def hue_bins(hue: Floats, bins: int = BINS) -> Integers:
    return ((hue + np.pi) * (bins / (2 * np.pi))).astype(np.intp) % bins


def fit_mixture(
    hue: Floats,
    *,
    means: Floats | tuple[float, ...] = PAPER_MEANS,
    free_means: bool = True,
    min_concentration: float = 0.0,
) -> HueMixture:
    """Fit one component per starting mean. EM runs on a histogram, so its cost is fixed."""
    share = np.bincount(hue_bins(hue.ravel()), minlength=BINS) / max(1, hue.size)
    centres = bin_centres()
    directions = np.exp(1j * centres)
    count = len(means)
    weights = np.append(np.full(count, (1 - MAX_UNIFORM_WEIGHT) / count), MAX_UNIFORM_WEIGHT)
    mixture = HueMixture(np.array(means, float), np.full(count, START_CONCENTRATION), weights)
    likelihood = -np.inf
    for _ in range(MAX_ITERATIONS if hue.size else 0):
        components = mixture.components(centres) + 1e-300
        density = components.sum(axis=1)
        previous, likelihood = likelihood, share @ np.log(density)
        if abs(likelihood - previous) < TOLERANCE:
            break
        owned = components * (share / density)[:, np.newaxis]
        weights = owned.sum(axis=0) + 1e-12
        resultants = directions @ owned[:, :count] / weights[:count]
        centre = np.angle(resultants) if free_means else mixture.means
        lengths = (resultants * np.exp(-1j * centre)).real
        weights[-1] = min(weights[-1], MAX_UNIFORM_WEIGHT)
        weights[:-1] *= (1 - weights[-1]) / weights[:-1].sum()
        mixture = HueMixture(centre, concentration_for(lengths).clip(min_concentration), weights)
    return mixture
