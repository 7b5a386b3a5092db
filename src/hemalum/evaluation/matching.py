"""Matching two sets of points one to one."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow
from scipy.spatial import KDTree

from hemalum.arrays import Floats, Integers


def count_matches(
    first: Floats,
    second: Floats,
    radius: float,
    *,
    weights: tuple[Integers, Integers] | None = None,
) -> int:
    """The most pairs that two sets of (n, 2) points can form, each pair at most `radius` apart.

    With `weights`, a point stands for that many points in one place.
    """
    m, n = len(first), len(second)
    if not m or not n:
        return 0
    supply, demand = weights or (np.ones(m, np.int32), np.ones(n, np.int32))
    near = KDTree(first).sparse_distance_matrix(KDTree(second), radius, output_type="ndarray")
    source, sink = m + n, m + n + 1
    tails = np.concatenate([np.full(m, source), near["i"], np.arange(m, m + n)], dtype=np.int32)
    heads = np.concatenate([np.arange(m), near["j"] + m, np.full(n, sink)], dtype=np.int32)
    capacities = np.concatenate([supply, supply[near["i"]], demand], dtype=np.int32)
    network = csr_array((capacities, (tails, heads)), shape=(sink + 1, sink + 1))
    return int(maximum_flow(network, source, sink).flow_value)


def f_measure(matched: float, truth: float, found: float) -> float:
    """The harmonic mean of precision and recall; 1 if there is nothing, and nothing is found."""
    return float(2 * matched / (truth + found)) if truth + found else 1.0
