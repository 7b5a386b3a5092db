"""The project's vocabulary of arrays. Images are indexed [y, x]; points are (x, y)."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

RGB: TypeAlias = NDArray[np.uint8]
"""Colours, with red, green and blue on the last axis."""

Mask: TypeAlias = NDArray[np.bool_]

Classes: TypeAlias = NDArray[np.uint8]
"""A small code per pixel that says what it shows."""

Labels: TypeAlias = NDArray[np.int32]
"""An object's number per pixel; 0 is no object."""

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]

Table: TypeAlias = NDArray[np.void]
"""A structured array with a row per object."""


def ramp(values: Floats, ends: tuple[float, float]) -> Floats:
    """0 up to the first end, and 1 from the second."""
    return ((values - ends[0]) / (ends[1] - ends[0])).clip(0, 1).astype(np.float32, copy=False)
