"""The first four moments, and a rising map that gives a sample other ones (H&E paper, II-A2)."""

from typing import NamedTuple

import numpy as np

from hemalum.arrays import Floats

KNOTS = 200
NEWTON_STEPS = 8
CLOSE_ENOUGH = 0.02
MAX_SHAPE = np.array([2.0, 1.2])
"""Limits of the map's skew and log tail weight; beyond them it would be nearly a step."""


class Moments(NamedTuple):
    mean: float
    deviation: float
    skewness: float
    kurtosis: float


def measure_moments(values: Floats) -> Moments:
    mean, deviation = float(values.mean()), float(values.std())
    scores = (values - mean) / max(deviation, 1e-9)
    squares = scores * scores
    return Moments(mean, deviation, float(np.mean(squares * scores)), float(np.mean(squares**2)))


def quantile_knots(values: Floats) -> Floats:
    """Evenly spread quantiles, which stand for the whole sample."""
    ordered = np.sort(values).astype(float)
    return ordered[((np.arange(KNOTS) + 0.5) / KNOTS * len(ordered)).astype(int)]


def match_moments(knots: Floats, target: Moments, shape: Floats | None = None) -> Floats:
    """Sorted values, moved so that they have the target's moments and keep their order.

    The paper's polynomials can fold back on themselves. A sinh-arcsinh map sets skewness and
    kurtosis with two parameters, and always rises. `shape` holds their first guess, and is
    left at the answer, so that a near target is reached in a step or two.
    """
    source = measure_moments(knots)
    stretched = np.arcsinh((knots - source.mean) / max(source.deviation, 1e-9))
    wanted = np.array([target.skewness, np.log(max(target.kurtosis, 1.0))])
    shape = np.zeros(2) if shape is None else shape
    nudges = np.array([[0, 0], [1e-4, 0], [0, 1e-4]])
    for _ in range(NEWTON_STEPS):
        scores = _reshaped(stretched, shape + nudges)
        squares = scores * scores
        reached = np.array([np.vecdot(squares, scores), np.vecdot(squares, squares)]) / len(knots)
        reached[1] = np.log(reached[1] + 1e-9)
        if np.abs(wanted - reached[:, 0]).max() < CLOSE_ENOUGH:
            break
        slopes = (reached[:, 1:] - reached[:, :1]) / 1e-4
        damped = slopes.T @ slopes + 1e-3 * np.eye(2)
        step = np.linalg.solve(damped, slopes.T @ (wanted - reached[:, 0]))
        moved = (shape + step.clip(-0.5, 0.5)).clip(-MAX_SHAPE, MAX_SHAPE)
        if np.abs(moved - shape).max() < CLOSE_ENOUGH / 4:  # The target is out of reach.
            break
        shape[:] = moved
    return target.mean + target.deviation * _reshaped(stretched, shape[np.newaxis])[0]


def _reshaped(stretched: Floats, shapes: Floats) -> Floats:
    """Standard scores under each row of (skew, log tail weight)."""
    values = np.sinh(np.exp(shapes[:, 1:]) * stretched + shapes[:, :1])
    values -= values.sum(axis=1, keepdims=True) / len(stretched)
    return values / (np.sqrt(np.vecdot(values, values) / len(stretched))[:, np.newaxis] + 1e-9)
