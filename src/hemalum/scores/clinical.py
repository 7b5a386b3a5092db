"""The index and the scores that follow from counts. Bands are decided before any rounding."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from hemalum.arrays import Classes, Floats, Mask
from hemalum.settings.scores import Category, ScoreSettings

MIN_NUCLEI = 500
Z_95 = 1.959964
LIMITS: dict[Category, tuple[int, int]] = {
    "er": (1, 10),
    "ki67-breast": (5, 30),
    "ki67-net": (3, 20),
}


class Counts(NamedTuple):
    """Negative nuclei, then positive ones by grade."""

    negative: int
    weak: int
    moderate: int
    strong: int

    @classmethod
    def of(cls, grades: Classes) -> "Counts":
        return cls(*(int(np.count_nonzero(grades == grade)) for grade in range(4)))

    @classmethod
    def pooled(cls, parts: Sequence["Counts"]) -> "Counts":
        return cls(*(sum(part[grade] for part in parts) for grade in range(4)))

    @property
    def total(self) -> int:
        return sum(self)

    @property
    def positive(self) -> int:
        return self.total - self.negative

    @property
    def percent(self) -> Fraction:
        return Fraction(100 * self.positive, self.total)

    @property
    def grade_sum(self) -> int:
        return self.weak + 2 * self.moderate + 3 * self.strong


def grade_nuclei(positive: Mask, dab: Floats, settings: ScoreSettings) -> Classes:
    """0 for a negative nucleus, and 1 to 3 for a positive one."""
    return positive * (np.uint8(1) + (dab >= settings.moderate) + (dab >= settings.strong))


def wilson_interval(positive: int, total: int) -> tuple[float, float]:
    """The index's 95% interval in percent. It covers sampling only, not errors of detection."""
    middle = positive + Z_95**2 / 2
    reach = Z_95 * math.sqrt(positive * (total - positive) / total + Z_95**2 / 4)
    low, high = (100 * edge / (total + Z_95**2) for edge in (middle - reach, middle + reach))
    return max(0.0, low), min(100.0, high)


def allred(counts: Counts) -> tuple[int, int]:
    """The proportion and intensity scores. Exactly 10% scores 2, as in the CAP template."""
    if not counts.positive:
        return 0, 0
    percent, mean_grade = counts.percent, Fraction(counts.grade_sum, counts.positive)
    proportion = 1 + (percent >= 1) + (percent > 10) + (3 * percent > 100) + (3 * percent >= 200)
    return proportion, 1 + (3 * mean_grade > 5) + (3 * mean_grade > 7)


def band(percent: Fraction, category: Category) -> str:
    low, high = LIMITS[category]
    if category == "ki67-breast":
        return ("low", "intermediate", "high")[(percent > low) + (percent >= high)]
    rank = (percent >= low) + (percent > high)
    if category == "er":
        return ("negative", "low positive", "positive")[rank]
    return (f"below {low}%", f"{low} to {high}%", f"above {high}%")[rank]


def score_counts(counts: Counts, category: Category | None = None) -> dict[str, Any]:
    """Figures under the names of the summary's columns. With no nuclei there are only counts."""
    figures: dict[str, Any] = {
        "positive": counts.positive,
        "negative": counts.negative,
        "total": counts.total,
    }
    if not counts.total:
        return figures | {"index": None}
    proportion, intensity = allred(counts)
    low, high = wilson_interval(counts.positive, counts.total)
    figures |= {"index": float(counts.percent), "index_low": low, "index_high": high}
    if category:
        figures |= {"category": band(counts.percent, category), "scheme": category}
    return figures | {
        "weak": counts.weak,
        "moderate": counts.moderate,
        "strong": counts.strong,
        "h_score": 100 * counts.grade_sum / counts.total,
        "allred_proportion": proportion,
        "allred_intensity": intensity,
        "allred": proportion + intensity,
    }


def flag_counts(counts: Counts, category: Category | None = None) -> list[str]:
    if not counts.total:
        return []
    flags = [f"only {counts.total} nuclei (under {MIN_NUCLEI})"] * (counts.total < MIN_NUCLEI)
    low, high = wilson_interval(counts.positive, counts.total)
    limits = LIMITS[category] if category else ()
    return flags + [f"the index is near the {n}% cut-off" for n in limits if low <= n <= high]
