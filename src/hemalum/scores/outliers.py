"""Slides whose staining is far from the rest of their cohort."""

from collections.abc import Mapping, Sequence

import numpy as np

MIN_COHORT = 5
MAX_DEVIATIONS = 3.5
MIN_RATIO = 1.7
"""Even in a very even cohort, a smaller difference in density is not worth a look."""


def flag_staining(profiles: Sequence[Mapping[str, float]]) -> list[list[str]]:
    """Warnings for each image, from the density of each of its stains. 0 is an absent stain."""
    flags: list[list[str]] = [[] for _ in profiles]
    for stain in dict.fromkeys(name for profile in profiles for name in profile):
        having = [i for i, profile in enumerate(profiles) if profile.get(stain, 0) > 0]
        if len(having) < MIN_COHORT:
            continue
        gaps = np.log([profiles[i][stain] for i in having])
        gaps -= np.median(gaps)
        limit = max(np.log(MIN_RATIO), MAX_DEVIATIONS * 1.4826 * np.median(np.abs(gaps)))
        for i, gap in zip(having, gaps, strict=True):
            if abs(gap) > limit:
                flags[i].append(f"its {stain} is {np.exp(gap):.1f} times as dense as the cohort's")
    return flags
