"""An image of any format and size, read box by box at any scale."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from hemalum.errors import InputError
from hemalum.geometry.box import Box
from hemalum.io.images.levels import Pixels
from hemalum.io.images.resample import resample
from hemalum.io.images.source import Source

__all__ = ["Image", "Pixels"]

LEVEL_SLACK = 1.1
"""A level this much coarser than asked still serves: the next one has 4 to 16 times the pixels."""
SCALE_DISAGREEMENT = 0.05


class Image:
    """A field or a slide, made by `open_image`. Safe to share between threads, and to pickle.

    `offset` is where its origin lies on the scanner's canvas, for slides that have bounds.
    """

    def __init__(self, source: Source, path: Path | None, mpp: float | None = None) -> None:
        self.source = source
        self.path = path
        self.name = path.name if path else "array"
        self.height, self.width = source.levels[0].box.shape
        self.offset = source.offset
        self.mpp = mpp or source.scale.mpp
        self.mpp_source = "given" if mpp else source.scale.source
        self.warnings = list(source.warnings)
        self._given_mpp = mpp
        stated = source.scale.mpp
        if mpp and stated and not math.isclose(mpp, stated, rel_tol=SCALE_DISAGREEMENT):
            self.warnings.append(f"{mpp:g} um/px was given, but the file says {stated:g}")

    def __repr__(self) -> str:
        return f"<Image {self.name}: {self.width} x {self.height} px, mpp={self.mpp}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A file travels as its path, and is opened once in each process."""
        from hemalum.io.images.opening import reopen_image

        if self.path is None:
            return Image, (self.source, None, self._given_mpp)
        return reopen_image, (self.path.absolute(), self._given_mpp)

    def require_mpp(self) -> float:
        if self.mpp is None:
            raise InputError(
                f"{self.name} has no usable pixel size ({self.mpp_source}). "
                "Pass --mpp: about 0.25 for a 40x scan, 0.5 for 20x."
            )
        return self.mpp

    def box(self, downsample: float = 1.0) -> Box:
        """The whole grid whose pixels are `downsample` full-resolution pixels wide."""
        return Box(0, 0, math.ceil(self.width / downsample), math.ceil(self.height / downsample))

    def read(self, box: Box, downsample: float = 1.0) -> Pixels:
        """The pixels of a box inside `self.box(downsample)`, in new C-contiguous arrays.

        A pixel's value never depends on the box.
        """
        if not box.area:
            return Pixels(np.empty((*box.shape, 3), np.uint8), None)
        if box.clipped(self.box(downsample)) != box:
            raise ValueError(f"{box} is not inside {self.box(downsample)}")
        levels = self.source.levels
        fine_enough = [level for level in levels if level.downsample <= downsample * LEVEL_SLACK]
        level = fine_enough[-1] if fine_enough else levels[0]
        return resample(level, box, float(downsample / level.downsample))

    def describe(self) -> dict[str, Any]:
        """What the file holds and how it is read, as plain values."""
        return {
            "name": self.name,
            "format": self.source.format,
            "width": self.width,
            "height": self.height,
            "mpp": self.mpp,
            "mpp_source": self.mpp_source,
            "downsamples": [round(level.downsample, 3) for level in self.source.levels],
            "offset": list(self.offset),
            "icc_profile": "present, not applied" if self.source.has_icc_profile else "none",
            "warnings": self.warnings,
        }
