"""Outlines over an image, in colours that colour-blind readers can tell apart."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import cv2
import imagecodecs
import numpy as np
import shapely
from numpy.typing import NDArray

from hemalum.arrays import RGB, Floats, Integers
from hemalum.geometry.box import Box
from hemalum.geometry.outlines import Outlines

Colour: TypeAlias = tuple[int, int, int]

POSITIVE, NEGATIVE = (255, 150, 0), (0, 95, 235)
PALETTE = (
    (0, 114, 178),
    (0, 158, 115),
    (213, 94, 0),
    (20, 20, 20),
    (235, 190, 0),
    (86, 180, 233),
    (204, 121, 167),
)
"""After Okabe and Ito."""
FRACTION_BITS = 3
FILL_OPACITY = 0.16
FONT = cv2.FONT_HERSHEY_SIMPLEX


class Overlay:
    """A clear sheet over a box on the grid of `downsample`. Shapes are at full resolution."""

    def __init__(self, box: Box, downsample: float) -> None:
        self.box, self.downsample = box, downsample
        self.premultiplied = np.zeros((*box.shape, 4), np.uint8)

    @property
    def shown(self) -> Box:
        return self.box.scaled(self.downsample)

    def dots(
        self, x: Floats, y: Floats, colours: Sequence[Colour], choice: Integers, side: int
    ) -> None:
        pixels = self.premultiplied.view(np.uint32)[..., 0]
        inks = np.array([(*colour, 255) for colour in colours], np.uint8).view(np.uint32)[choice, 0]
        columns = np.floor(x / self.downsample - (self.box.left + (side - 1) / 2)).astype(np.int32)
        rows = np.floor(y / self.downsample - (self.box.top + (side - 1) / 2)).astype(np.int32)
        for down, across in np.ndindex(side, side):
            v, u = rows + down, columns + across
            seen = (u >= 0) & (u < self.box.width) & (v >= 0) & (v < self.box.height)
            pixels[v[seen], u[seen]] = inks[seen]

    def wash(self, codes: Integers, colours: Sequence[Colour]) -> None:
        """Replace all with a pale colour for each code from 1."""
        inks = FILL_OPACITY * np.array([(0, 0, 0, 0), *((*colour, 255) for colour in colours)])
        self.premultiplied[:] = inks.astype(np.uint8).take(codes, axis=0)

    def rings(self, outlines: Outlines, colour: Colour, width: int = 1) -> None:
        lines = self._split(*outlines)
        cv2.polylines(
            self.premultiplied, lines, True, (*colour, 255), width, cv2.LINE_AA, FRACTION_BITS
        )

    def outline(
        self,
        shapes: Sequence[Any] | NDArray[Any],
        colour: Colour,
        width: int = 1,
        *,
        tint: bool = False,
    ) -> None:
        # Far-off corners would overflow OpenCV's fixed-point numbers.
        near = shapely.clip_by_rect(shapes, *self.box.grown(8).scaled(self.downsample))
        rings = shapely.get_rings(shapely.get_parts(near))
        starts = np.append(0, shapely.get_num_coordinates(rings).cumsum())
        outlines = Outlines(shapely.get_coordinates(rings), starts)
        if tint and len(rings):
            wash = [FILL_OPACITY * value for value in (*colour, 255)]
            cv2.fillPoly(self.premultiplied, self._split(*outlines), wash, shift=FRACTION_BITS)
        self.rings(outlines, colour, width)

    def _split(self, points: Floats, starts: Integers) -> list[Integers]:
        placed = points / self.downsample - (self.box.left + 0.5, self.box.top + 0.5)
        fixed = np.rint(placed * 2**FRACTION_BITS).astype(np.int32)
        return [fixed[start:stop] for start, stop in pairwise(starts.tolist())]

    def rgba(self) -> NDArray[np.uint8]:
        return cv2.cvtColor(self.premultiplied, cv2.COLOR_mRGBA2RGBA)

    def finish(self, backdrop: RGB, legend: Mapping[str, Colour], mpp: float | None) -> RGB:
        """Lay the sheet on its image, and add a legend and, with `mpp`, a scale bar."""
        clear = cv2.cvtColor(255 - self.premultiplied[..., 3], cv2.COLOR_GRAY2RGB)
        ink = cv2.cvtColor(self.premultiplied, cv2.COLOR_RGBA2RGB)
        picture = cv2.add(cv2.multiply(backdrop, clear, scale=1 / 255), ink)
        _add_key(picture, legend, mpp)
        return picture


def _add_key(picture: RGB, legend: Mapping[str, Colour], mpp: float | None) -> None:
    height, width = picture.shape[:2]
    unit = max(14, width // 60)
    scale, base, x = unit / 32, height - unit // 2, unit // 2
    entries = [(name, colour, unit) for name, colour in legend.items()]
    if mpp:
        lengths = (digit * 10.0**power for power in range(-2, 6) for digit in (1, 2, 5))
        um = max(length for length in lengths if length <= max(0.01, mpp * width / 6))
        words = f"{um / 1000:g} mm" if um >= 1000 else f"{um:g} um"
        entries.insert(0, (words, (0, 0, 0), round(um / mpp)))
    for words, colour, length in entries:
        end = x + length + cv2.getTextSize(words, FONT, scale, 1)[0][0] + unit
        cv2.rectangle(picture, (x - unit // 2, base - unit), (end, height), (255, 255, 255), -1)
        cv2.rectangle(
            picture, (x, base - unit // 2), (x + length - 1, base - unit // 5), colour, -1
        )
        cv2.putText(
            picture, words, (x + length + unit // 3, base), FONT, scale, (0, 0, 0), 1, cv2.LINE_AA
        )
        x = end + unit // 2


def encode_jpeg(rgb: RGB, quality: int = 88) -> bytes:
    return bytes(imagecodecs.jpeg8_encode(np.ascontiguousarray(rgb), level=quality))


def decode_jpeg(data: bytes) -> RGB:
    return imagecodecs.jpeg8_decode(data)
