"""How well counted nuclei agree with marked ones (IHC paper, section 3.2)."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hemalum.arrays import Floats
from hemalum.evaluation.matching import count_matches

MATCH_RADIUS_UM = 4.0
CLASSES = ("positive", "negative")


class NucleusTally(NamedTuple):
    """One image's counts, from which every measure follows."""

    matched_positive: int
    true_positive: int
    """The positive nuclei in the truth."""
    found_positive: int
    matched_negative: int
    true_negative: int
    found_negative: int


def tally_nuclei(
    truth: Mapping[str, Floats], found: Mapping[str, Floats], mpp: float
) -> NucleusTally:
    """Match (n, 2) centres in pixels, under "positive" and "negative", within each class."""
    counts = []
    for name in CLASSES:
        matched = count_matches(truth[name], found[name], MATCH_RADIUS_UM / mpp)
        counts += [matched, len(truth[name]), len(found[name])]
    return NucleusTally(*counts)


def score_nuclei(tallies: Sequence[NucleusTally]) -> dict[str, float]:
    """The measures of `pool_tallies` over some images."""
    return {name: float(value) for name, value in pool_tallies(np.array(tallies, float)).items()}


def pool_tallies(tallies: Floats) -> dict[str, Floats]:
    """Measures from (..., images, 6) tallies; NaN where one is undefined.

    F1 and agreement pool the nuclei of all images. `truth_agreement` is the share of marked
    nuclei found with the same class (Fig. 9), `found_agreement` the share of found nuclei marked
    so (Fig. 10). `index_error` is the mean over images, in percentage points (Fig. 11).
    """
    totals = np.moveaxis(tallies.sum(axis=-2), -1, 0)
    (matched, true, found) = totals[:3] + totals[3:]
    f1 = [_ratio(2 * hits, a + b, empty=1.0) for hits, a, b in (totals[:3], totals[3:])]
    true_index, found_index = labelling_indices(tallies)
    # An image where nothing was found must not escape the mean.
    error = np.nan_to_num(found_index) - np.nan_to_num(true_index)
    return {
        "f1": (f1[0] + f1[1]) / 2,
        "f1_positive": f1[0],
        "f1_negative": f1[1],
        "truth_agreement": _ratio(matched, true),
        "found_agreement": _ratio(matched, found),
        "index_error": np.abs(error).mean(axis=-1),
        "icc": intraclass_correlation(true_index, found_index),
    }


def labelling_indices(tallies: Floats) -> tuple[Floats, Floats]:
    """Each image's true and found percentage of positive nuclei; NaN if it has no nuclei."""
    percent = 100 * _ratio(tallies[..., :3], tallies[..., :3] + tallies[..., 3:])
    return percent[..., 1], percent[..., 2]


def intraclass_correlation(first: Floats, second: Floats) -> Floats:
    """ICC(2,1), absolute agreement, of two raters along the last axis. NaN pairs are left out."""
    n = np.isfinite(first + second).sum(axis=-1)
    _, sum_variance = _mean_and_variance(first + second)
    bias, difference_variance = _mean_and_variance(second - first)
    subjects, error, raters = sum_variance / 2, difference_variance / 2, n * bias**2 / 2
    return _ratio(subjects - error, subjects + error + _ratio(2 * (raters - error), n))


def limits_of_agreement(truth: Floats, found: Floats) -> tuple[float, float, float]:
    """Bland and Altman's mean of found - truth, and the bounds for 95% of such differences."""
    bias, variance = _mean_and_variance(found - truth)
    reach = 1.96 * np.sqrt(variance)
    return float(bias), float(bias - reach), float(bias + reach)


def _mean_and_variance(values: Floats) -> tuple[Floats, Floats]:
    n = np.isfinite(values).sum(axis=-1)
    mean = _ratio(np.nansum(values, axis=-1), n)
    return mean, _ratio(np.nansum((values - mean[..., None]) ** 2, axis=-1), n - 1)


def _ratio(top: Floats, bottom: Floats, *, empty: float = np.nan) -> Floats:
    return np.divide(top, bottom, out=np.full(np.shape(top), empty), where=bottom > 0)
