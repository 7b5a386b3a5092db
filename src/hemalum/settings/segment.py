"""How H&E structures are found."""

from dataclasses import dataclass
from typing import Literal, get_args

from hemalum.errors import UsageError

Method = Literal["nuclei-graph", "color-stats"]

FINEST_DETAIL_UM = 5.0
COARSEST_DETAIL_UM = 60.0
TAU_RANGE_UM = (4.0, 150.0)


@dataclass(frozen=True, kw_only=True)
class SegmentSettings:
    method: Method = "nuclei-graph"
    """nuclei-graph groups nuclei that lie close together. color-stats draws outlines where
    neighbouring colours seldom occur together, and is slower."""

    detail: float = 20.0
    """How coarse a structure is, in um, from 5 to 60: narrower gaps and bumps are smoothed over.
    20 gives whole nests and ducts, as a pathologist draws them; under 8 gives tight outlines
    of the epithelium alone, without fat or vessels."""

    max_segments: int | None = None
    """Keep only this many of the largest structures. The paper kept 15. By default all stay."""

    paper: bool = False
    """Follow the paper's own steps and settings, for comparison. They are less accurate."""

    tau: float | Literal["median"] | None = None
    """nuclei-graph: neighbouring nuclei closer than this many um belong together; "median" takes
    it from the image's own distances. By default it follows the detail; the paper's is 52.5."""

    rho: float = 2.5
    """color-stats: the power of the joint probability of two hues. Higher binds common pairs
    more strongly than rare ones."""

    sigma: float = 7.0
    """color-stats: the variance of the distance between sampled pairs, in pixels of 4 um."""

    threshold: float | None = None
    """color-stats: contours weaker than this, from 0 to 1, are dropped. Higher gives fewer and
    larger structures. The default is the method's own."""

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            choices = " or ".join(get_args(Method))
            raise UsageError(f"--method is {self.method!r}, but must be {choices}.")
        if isinstance(self.tau, str) and self.tau != "median":
            raise UsageError(f"--tau is {self.tau!r}, but must be a distance in um, or median.")
        for option, value, (low, high) in (
            ("--detail", self.detail, (FINEST_DETAIL_UM, COARSEST_DETAIL_UM)),
            ("--tau", self.tau, TAU_RANGE_UM),
            ("--rho", self.rho, (1, 5)),
            ("--sigma", self.sigma, (0.1, 50)),
            ("--threshold", self.threshold, (0, 1)),
        ):
            if not isinstance(value, str | None) and not low <= value <= high:
                raise UsageError(f"{option} is {value}, but must lie between {low:g} and {high:g}.")
        if self.max_segments is not None and self.max_segments < 1:
            raise UsageError(f"--max-segments is {self.max_segments}, but must be 1 or more.")
