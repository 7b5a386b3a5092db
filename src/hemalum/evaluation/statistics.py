"""Confidence intervals and paired tests, with the image as the unit of chance.

A `Pooling` turns (..., images, values) rows into measures of shape (...), so that thousands of
resampled sets of images are scored at once. The random draws are seeded.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from hemalum.arrays import Floats, Integers, Mask

Pooling: TypeAlias = Callable[[Floats], dict[str, Floats]]
Interval: TypeAlias = tuple[float, float]

RESAMPLES = 4096
BATCH = 256
MIN_IMAGES = 3
"""Fewer images say nothing about the spread between images."""
NO_INTERVAL = (np.nan, np.nan)


@dataclass(frozen=True)
class Difference:
    """One measure of a run, less that of another run on the same images."""

    difference: float
    interval: Interval
    p_value: float


def confidence_intervals(rows: Floats, pool: Pooling) -> dict[str, Interval]:
    """The 95% percentile bootstrap interval of each measure."""
    resampled = _gather(pool(rows[draw]) for draw in _draws(len(rows)))
    return {name: _middle(values, len(rows)) for name, values in resampled.items()}


def compare_runs(rows: Floats, other: Floats, pool: Pooling) -> dict[str, Difference]:
    """Paired differences. The two-sided p-value comes from swapping each image's two results.

    Unlike a t-test, that also suits pooled measures such as F1. It is exact up to 12 images.
    """

    def gaps(first: Floats, second: Floats) -> dict[str, Floats]:
        subtrahends = pool(second)
        return {name: value - subtrahends[name] for name, value in pool(first).items()}

    resampled = _gather(gaps(rows[draw], other[draw]) for draw in _draws(len(rows)))
    swapped = _gather(
        gaps(np.where(swap, other, rows), np.where(swap, rows, other)) for swap in _swaps(len(rows))
    )
    differences = {}
    for name, gap in gaps(rows, other).items():
        as_extreme = ~(np.abs(swapped[name]) < np.abs(gap) - 1e-12)
        p_value = float(as_extreme.mean()) if np.isfinite(gap) else np.nan
        differences[name] = Difference(float(gap), _middle(resampled[name], len(rows)), p_value)
    return differences


def _draws(images: int) -> Iterator[Integers]:
    random = np.random.default_rng(0)
    for _ in range(RESAMPLES // BATCH):
        yield random.integers(images, size=(BATCH, images))


def _swaps(images: int) -> list[Mask]:
    if 2**images <= RESAMPLES:
        return [(np.arange(2**images)[:, None, None] >> np.arange(images)[:, None]) % 2 == 1]
    swaps = np.random.default_rng(0).integers(2, size=(RESAMPLES, images, 1), dtype=bool)
    swaps[0] = False  # the observed arrangement counts, so that p is never 0
    return np.split(swaps, RESAMPLES // BATCH)


def _gather(batches: Iterable[dict[str, Floats]]) -> dict[str, Floats]:
    scored = list(batches)
    return {name: np.concatenate([batch[name] for batch in scored]) for name in scored[0]}


def _middle(values: Floats, images: int) -> Interval:
    values = values[np.isfinite(values)]
    if images < MIN_IMAGES or not len(values):
        return NO_INTERVAL
    low, high = np.percentile(values, [2.5, 97.5])
    return float(low), float(high)
