"""What every way of finding structures hands to the join."""

from enum import IntEnum
from typing import NamedTuple, Protocol

from hemalum.arrays import RGB, Classes, Mask


class Kind(IntEnum):
    """A description of what a pixel belongs to, never a diagnosis."""

    STROMA = 0
    GLASS = 1
    NEST = 2
    DUCT = 3
    VESSEL = 4
    LYMPHOCYTES = 5
    FAT = 6
    LUMEN = 7
    """White that joins the structure that encloses it, or else is background."""


FIRST_TAUGHT = len(Kind)
"""The code of the first class that a user taught. The others follow it."""

CUT = 128
"""A flag on pixels that part two touching structures of one kind."""

BACKGROUND = (Kind.STROMA, Kind.GLASS, Kind.LUMEN)


class StructureMap(NamedTuple):
    """One window's findings, each at the window's shape."""

    kinds: Classes
    """A `Kind` or a taught code per pixel, with `CUT` where needed."""
    nuclear: Mask
    white: Mask
    contours: Classes | None = None
    """Contour strength, from methods that can apply another threshold to it."""
    votes: Classes | None = None
    """Each pixel's `Kind` before the contours are heeded. It is stored with them."""


class Segmenter(Protocol):
    """A method that has been fitted to one image. It is picklable."""

    @property
    def mpp(self) -> float:
        """The scale at which `find` takes its pixels."""

    @property
    def window(self) -> int: ...

    @property
    def margin(self) -> int: ...

    @property
    def min_area(self) -> float:
        """The smallest structure, in um2."""

    def find(self, rgb: RGB) -> StructureMap: ...
