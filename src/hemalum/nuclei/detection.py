"""What every way of finding nuclei gives, so that all are measured by the same code."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from hemalum.arrays import RGB, Floats, Labels, Mask
from hemalum.geometry.outlines import Outlines, trace_outlines
from hemalum.settings.count import CountSettings


@dataclass(frozen=True)
class Detection:
    labels: Labels
    """Numbered 1 to n, with none missing."""
    centres: Floats
    """(n, 2) x, y in the array's pixels; the first pixel's centre is (0.5, 0.5)."""
    positivity: Floats
    """(n,) A nucleus is positive if this reaches the cut-off."""
    positive_pixels: Mask

    @cached_property
    def outlines(self) -> Outlines:
        return trace_outlines(self.labels)


class NucleusFinder(Protocol):
    @property
    def mpp(self) -> float:
        """The scale at which `find` wants its pixels."""

    @property
    def window(self) -> int:
        """The side of a window's core, in pixels."""

    @property
    def margin(self) -> int:
        """Nothing further than this many pixels from a nucleus's centre affects it."""

    @property
    def cutoff(self) -> float:
        """The default cut-off on positivity."""

    def find(self, rgb: RGB, white: Floats, settings: CountSettings) -> Detection: ...
