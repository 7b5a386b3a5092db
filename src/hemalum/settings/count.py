"""How nuclei are found and called positive."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Literal, TypeAlias, get_args

from hemalum.errors import UsageError

Likelihood: TypeAlias = Literal["min-distance", "uncorrelated", "equal-covariance", "general"]
ClassifierName: TypeAlias = Literal["box", Likelihood]
ColorSpace: TypeAlias = Literal["opponent", "rgb"]

MAX_RELAXATION = 15
MAX_SMOOTHING_UM = 3.0
MAX_MIN_AREA_UM2 = 200.0


@dataclass(frozen=True, kw_only=True)
class CountSettings:
    threshold: float | None = None
    """A nucleus is positive from this positivity up. The default is the model's own cut-off; for
    a colour model, positivity is the share of a nucleus's pixels that are positive."""

    smoothing: float = 0.7
    """Colour models: blur, in um, before colours are classified. More mends speckled nuclei but
    joins close ones."""

    relaxation: int = 3
    """Colour models: side, in pixels, of the square whose commonest class each pixel takes. It
    is odd; 1 turns relaxation off."""

    cut_seams: bool = True
    """Colour models: leave out pixels paler than their surroundings, which parts close nuclei and
    trims their halos."""

    fill_holes: bool = True
    """Colour models: fill the pale centres of nuclei. Rings of nuclei stay open."""

    dam_ratio: float = 0.8
    """Colour models: touching nuclei are split where the neck is narrower than this share of the
    smaller one's width. Higher splits more."""

    cut_notches: bool = True
    """Colour models: also split where two notches in an outline point at each other, as they do
    between elongated nuclei that lie side by side."""

    min_area: float = 10.0
    """Colour models: smaller objects, in um2, are not nuclei."""

    def __post_init__(self) -> None:
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise UsageError(f"--threshold is {self.threshold}, but must be a number.")
        for option, value, limit in (
            ("--smoothing", self.smoothing, MAX_SMOOTHING_UM),
            ("--dam-ratio", self.dam_ratio, 1),
            ("--min-area", self.min_area, MAX_MIN_AREA_UM2),
        ):
            if not 0 <= value <= limit:
                raise UsageError(f"{option} is {value}, but must lie between 0 and {limit:g}.")
        if self.relaxation not in range(1, MAX_RELAXATION + 1, 2):
            raise UsageError(
                f"--relaxation is {self.relaxation}, but must be odd, from 1 to {MAX_RELAXATION}."
            )


@dataclass(frozen=True, kw_only=True)
class ColorOptions:
    classifier: ClassifierName = "box"
    """Boxes in colour space, or maximum likelihood under one of four assumptions."""

    space: ColorSpace = "opponent"
    """The colour axes: brightness and two of hue, which bear changes of stain better, or the
    paper's red, green and blue."""

    subsample: int = 4
    """Of the image's own colours, use one row and one column in this many. Marks are not
    thinned."""

    darker: bool = True
    """Boxes: also learn darker shades of the two marked stains, so that a dark blue nucleus
    is not taken for a brown one."""

    smoothing: float = CountSettings.smoothing
    """Blur, in um, before colours are read. Count with the same value."""

    def __post_init__(self) -> None:
        for option, value, names in (
            ("--classifier", self.classifier, get_args(ClassifierName)),
            ("--space", self.space, get_args(ColorSpace)),
        ):
            if value not in names:
                raise UsageError(f"{option} is {value!r}, but must be one of {', '.join(names)}.")
        if not isinstance(self.subsample, Integral) or self.subsample < 1:
            raise UsageError(f"--subsample is {self.subsample}, but must be a whole number from 1.")
        CountSettings(smoothing=self.smoothing)
