"""The maximum-likelihood classifiers that the IHC paper compares with (section 3.1)."""

from dataclasses import dataclass

import numpy as np

from hemalum.arrays import RGB, Classes, Floats
from hemalum.kernels import kernel
from hemalum.nuclei.colors.references import References
from hemalum.settings.count import Likelihood

ROUNDING_VARIANCE = 1 / 12
"""Of whole-numbered colours. It keeps the covariance of a flat mark invertible."""


@dataclass(frozen=True, eq=False)
class LikelihoodClassifier:
    """A normal distribution per class, as (classes, 3) means and (classes, 3, 3) covariances."""

    means: Floats
    covariances: Floats

    def classify(self, colours: RGB) -> Classes:
        """The likeliest class of each colour, with equal priors."""
        whitening = np.linalg.inv(np.linalg.cholesky(self.covariances))
        penalties = np.linalg.slogdet(self.covariances).logabsdet
        flat = np.ascontiguousarray(colours).ravel()
        return _likeliest(flat, self.means, whitening, penalties).reshape(colours.shape[:-1])


def fit_likelihood(references: References, assumption: Likelihood) -> LikelihoodClassifier:
    """Each class needs a reference. `assumption` restricts the covariances."""
    colours, votes = references.colours.astype(float), references.votes.T
    means = votes @ colours / votes.sum(axis=1, keepdims=True)
    own = np.array([np.cov(colours.T, fweights=counts, ddof=0) for counts in votes])
    own += ROUNDING_VARIANCE * np.eye(3)
    covariances = {
        "min-distance": np.eye(3),
        "uncorrelated": own * np.eye(3),
        "equal-covariance": np.average(own, axis=0, weights=votes.sum(axis=1)),
        "general": own,
    }[assumption]
    return LikelihoodClassifier(means, np.broadcast_to(covariances, own.shape).copy())


def average_colour_distance(colours: RGB, classes: Classes) -> float:
    """The mean distance of the pixels from the mean colour of their class (Table 1)."""
    members = (colours[classes == kind].astype(float) for kind in np.unique(classes))
    total = sum(np.linalg.norm(each - each.mean(axis=0), axis=1).sum() for each in members)
    return float(total / classes.size)


@kernel
def _likeliest(values: RGB, means: Floats, whitening: Floats, penalties: Floats) -> Classes:
    """`whitening` is lower triangular."""
    classes = np.empty(len(values) // 3, np.uint8)
    for i in range(len(classes)):
        least, best = np.inf, 0
        for k in range(len(means)):
            a = values[3 * i] - means[k, 0]
            b = values[3 * i + 1] - means[k, 1]
            c = values[3 * i + 2] - means[k, 2]
            cost = penalties[k] + (whitening[k, 0, 0] * a) ** 2
            cost += (whitening[k, 1, 0] * a + whitening[k, 1, 1] * b) ** 2
            cost += (whitening[k, 2, 0] * a + whitening[k, 2, 1] * b + whitening[k, 2, 2] * c) ** 2
            if cost < least:
                least, best = cost, k
        classes[i] = best
    return classes
