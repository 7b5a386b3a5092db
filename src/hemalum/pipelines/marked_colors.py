"""Reading the colours that training needs, and no more of a slide than that."""

import math
from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from hemalum.arrays import RGB, Classes, Floats
from hemalum.geometry.box import Box
from hemalum.io.images.image import Image
from hemalum.io.marks import Marks
from hemalum.nuclei.colors.light import balance, smooth
from hemalum.nuclei.colors.references import CLASS_NAMES
from hemalum.pipelines.survey import SAMPLE_MPP, survey

MPP = 0.5
"""The scale of every colour model, whatever the scale of its images."""
FIELD_PIXELS = 2048**2
"""A larger image is sampled."""
BLOCK = 128
BLOCKS_PER_MARK = 9
"""On a slide, a large mark is read in this many places."""
COARSE_SIDE = 256


class Look(NamedTuple):
    """An image's light, and patches of it at `mpp`."""

    white: Floats
    patches: list[RGB]
    mpp: float


_looks: WeakKeyDictionary[Image, Look] = WeakKeyDictionary()


def look_at(image: Image) -> Look:
    """Remembered while the image is open, since a preview trains again at every stroke."""
    if image not in _looks:
        downsample, seen = MPP / image.require_mpp(), survey(image)
        whole = image.box(downsample)
        if whole.area <= FIELD_PIXELS:
            _looks[image] = Look(seen.white, [image.read(whole, downsample).rgb], MPP)
        else:
            _looks[image] = Look(seen.white, seen.sample, SAMPLE_MPP)
    return _looks[image]


def sample_colours(image: Image, target: Floats, smoothing: float, subsample: int) -> RGB:
    """(n, 3) colours from all over an image, as a finder whose white is `target` sees them."""
    white, patches, mpp = look_at(image)
    seen = (smooth(balance(patch, white, target), smoothing / mpp) for patch in patches)
    return np.concatenate([patch[::subsample, ::subsample].reshape(-1, 3) for patch in seen])


def marked_colours(
    image: Image, marks: Marks, target: Floats, smoothing: float
) -> Iterator[tuple[RGB, Classes]]:
    """The (n, 3) colours and (n,) classes of the marked pixels, block by block."""
    downsample, sigma = MPP / image.require_mpp(), smoothing / MPP
    whole = image.box(downsample)
    for block in sorted(_blocks(marks, whole, downsample)):
        painted = marks.rasterize(CLASS_NAMES, block, downsample)
        if not painted.any():
            continue
        outer = block.grown(math.ceil(2 * sigma) + 1).clipped(whole)
        rgb, lost = image.read(outer, downsample)
        colours = smooth(balance(rgb, look_at(image).white, target), sigma)[block.within(outer)]
        marked = painted > 0 if lost is None else (painted > 0) & ~lost[block.within(outer)]
        yield colours[marked], (painted[marked] - 1).astype(np.uint8)


def _blocks(marks: Marks, whole: Box, downsample: float) -> set[Box]:
    """On one grid, so that marks which overlap count once."""
    cells: set[Box] = set()
    for box in marks.boxes(downsample):
        covering = box.scaled(1 / BLOCK)
        if whole.area <= FIELD_PIXELS or covering.area <= BLOCKS_PER_MARK:
            cells.update(covering.split(1))
        else:
            cells.update(_spread_cells(marks, box, downsample))
    return {cell.scaled(BLOCK).clipped(whole) for cell in cells}


def _spread_cells(marks: Marks, box: Box, downsample: float) -> Iterator[Box]:
    """Cells of the grid of blocks, spread over each class's part of a large box."""
    side = COARSE_SIDE if marks.raster is None else max(marks.raster.shape)
    step = max(1, max(box.shape) / side)
    coarse = box.scaled(1 / step)
    painted = marks.rasterize(CLASS_NAMES, coarse, downsample * step)
    for code in range(1, len(CLASS_NAMES) + 1):
        places = np.flatnonzero(painted == code)
        for place in places[:: max(1, math.ceil(len(places) / BLOCKS_PER_MARK))]:
            row, column = divmod(int(place), coarse.width)
            x = int((coarse.left + column + 0.5) * step) // BLOCK
            y = int((coarse.top + row + 0.5) * step) // BLOCK
            yield Box(x, y, x + 1, y + 1)
