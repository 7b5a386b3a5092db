"""From pairs of neighbouring hues to the weights of the pixel graph (II-B3)."""

import numpy as np

from hemalum.arrays import Floats
from hemalum.color.mixture import bin_centres
from hemalum.structures.color_stats.bivariate import BINS, PairMixture

PAIRS = 40_000


def sample_pairs(hues: list[Floats], sigma: float, count: int = PAIRS) -> Floats:
    """Up to `count` rows of two hues, 2 + 2|r| pixels apart in one of the hue maps.

    The offset r is normal in two dimensions, with variance `sigma`. The draw is always the same.
    """
    random = np.random.default_rng(0)
    total = sum(hue.size for hue in hues)
    pairs = []
    for hue in hues:
        drawn = count * hue.size // total
        centres = random.uniform(0, hue.shape, (drawn, 2))
        offsets = random.normal(0, sigma**0.5, (drawn, 2))
        offsets += offsets / np.linalg.norm(offsets, axis=1, keepdims=True)
        ends = np.floor([centres + offsets, centres - offsets]).astype(np.intp)
        ends = ends[:, ((ends >= 0) & (ends < hue.shape)).all(axis=(0, 2))]
        pairs.append(hue[ends[..., 0], ends[..., 1]].T)
    return np.concatenate(pairs)


def joint_table(mixture: PairMixture) -> Floats:
    """The joint density at the centre of each two hue bins."""
    centres = bin_centres(BINS)
    return mixture.density(centres[:, np.newaxis], centres)


def mutual_information(joint: Floats, rho: float, floor: float = 0.0) -> Floats:
    """The paper's PMI, log(P(a, b)^rho / P(a) P(b)), from a table of the joint density.

    `floor` is added to both densities, so that rare hues cannot have extreme values.
    """
    marginal = 2 * np.pi * joint.mean(axis=0)
    return rho * np.log(joint + floor) - np.log(np.outer(marginal, marginal) + floor)
