"""A rectangle of whole pixels."""

import math
from typing import NamedTuple


class Box(NamedTuple):
    """The pixels with left <= x < right and top <= y < bottom."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, left: float, top: float, right: float, bottom: float) -> "Box":
        """The smallest box that holds these bounds."""
        return cls(math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom))

    @property
    def width(self) -> int:
        return max(0, self.right - self.left)

    @property
    def height(self) -> int:
        return max(0, self.bottom - self.top)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def area(self) -> int:
        return self.width * self.height

    def grown(self, margin: int) -> "Box":
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def scaled(self, factor: float) -> "Box":
        return Box.around(*(edge * factor for edge in self))

    def clipped(self, other: "Box") -> "Box":
        """The part inside `other`; its area is 0 when they do not meet."""
        left, top = max(self.left, other.left), max(self.top, other.top)
        right, bottom = min(self.right, other.right), min(self.bottom, other.bottom)
        return Box(left, top, max(left, right), max(top, bottom))

    def within(self, outer: "Box") -> tuple[slice, slice]:
        """The index of this box in an array that shows `outer`."""
        return (
            slice(self.top - outer.top, self.bottom - outer.top),
            slice(self.left - outer.left, self.right - outer.left),
        )

    def split(self, side: int) -> list["Box"]:
        """Squares of `side` from the top left, row by row, cut short at the far edges."""
        return [
            Box(x, y, min(x + side, self.right), min(y + side, self.bottom))
            for y in range(self.top, self.bottom, side)
            for x in range(self.left, self.right, side)
        ]
