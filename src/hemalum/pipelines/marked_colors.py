"""Reading the colours that training needs, and no more of a slide than that."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from hemalum.arrays import RGB, Classes, Floats, Mask
from hemalum.geometry.box import Box
from hemalum.io.images.image import Image
from hemalum.io.marks import Marks
from hemalum.nuclei.colors.light import balance, smooth
from hemalum.nuclei.colors.references import CLASS_NAMES
from hemalum.pipelines.survey import Survey, survey

MPP = 0.7
"""The scale of every colour model, whatever the scale of its images."""
FIELD_PIXELS = 2048**2
"""A larger image is sampled."""
BLOCK = 128
BLOCKS_PER_MARK = 9
"""On a slide, a large mark is read in this many places."""
COARSE_SIDE = 256
SAMPLE_BLOCKS = 24
GOLDEN_RATIO = (1 + 5**0.5) / 2


class Look(NamedTuple):
    """An image's light, and the image at `MPP`: a field whole, a slide in patches."""

    white: Floats
    patches: list[RGB]


_looks: WeakKeyDictionary[Image, Look] = WeakKeyDictionary()


def look_at(image: Image) -> Look:
    """Remembered while the image is open, since a preview trains again at every stroke."""
    if image not in _looks:
        downsample, seen = MPP / image.require_mpp(), survey(image)
        whole = image.box(downsample)
        boxes = [whole]
        if whole.area > FIELD_PIXELS:
            boxes = _to_blocks(_tissue_cells(seen, downsample), whole)
        _looks[image] = Look(seen.white, [image.read(box, downsample).rgb for box in boxes])
    return _looks[image]


def sample_colours(image: Image, smoothing: float, subsample: int) -> RGB:
    """(n, 3) balanced and smoothed colours from all over an image."""
    white, patches = look_at(image)
    seen = (smooth(balance(patch, white), smoothing / MPP) for patch in patches)
    return np.concatenate([patch[::subsample, ::subsample].reshape(-1, 3) for patch in seen])


def marked_colours(image: Image, marks: Marks, smoothing: float) -> Iterator[tuple[RGB, Classes]]:
    """The (n, 3) colours and (n,) classes of the marked pixels, block by block."""
    downsample, sigma = MPP / image.require_mpp(), smoothing / MPP
    whole = image.box(downsample)
    for block in _to_blocks(_marked_cells(marks, whole, downsample), whole):
        painted = marks.rasterize(CLASS_NAMES, block, downsample)
        if not painted.any():
            continue
        outer = block.grown(math.ceil(2 * sigma) + 1).clipped(whole)
        rgb, lost = image.read(outer, downsample)
        colours = smooth(balance(rgb, look_at(image).white), sigma)[block.within(outer)]
        marked = painted > 0 if lost is None else (painted > 0) & ~lost[block.within(outer)]
        yield colours[marked], (painted[marked] - 1).astype(np.uint8)


def _to_blocks(cells: Iterable[Box], whole: Box) -> list[Box]:
    """Blocks lie on one grid, so that marks which overlap count once."""
    blocks = (cell.scaled(BLOCK).clipped(whole) for cell in sorted(set(cells)))
    return [block for block in blocks if block.area]


def _tissue_cells(seen: Survey, downsample: float) -> Iterator[Box]:
    green = seen.thumbnail[..., 1]
    darker = green <= green.mean()
    return _spread(darker, seen.frame.scaled(1 / seen.step), seen.step / downsample, SAMPLE_BLOCKS)


def _marked_cells(marks: Marks, whole: Box, downsample: float) -> Iterator[Box]:
    side = COARSE_SIDE if marks.raster is None else max(marks.raster.shape)
    for box in marks.boxes(downsample):
        covering = box.scaled(1 / BLOCK)
        if whole.area <= FIELD_PIXELS or covering.area <= BLOCKS_PER_MARK:
            yield from covering.split(1)
            continue
        step = max(1, max(box.shape) / side)
        coarse = box.scaled(1 / step)
        painted = marks.rasterize(CLASS_NAMES, coarse, downsample * step)
        for code in range(1, len(CLASS_NAMES) + 1):
            yield from _spread(painted == code, coarse, step, BLOCKS_PER_MARK)


def _spread(mask: Mask, shown: Box, step: float, count: int) -> Iterator[Box]:
    """Up to `count` cells of the grid of blocks, spread over a mask with pixels `step` wide."""
    places = np.flatnonzero(mask)
    shares = (np.arange(count) * GOLDEN_RATIO + 0.5) % 1  # Even steps could line up in a column.
    for place in places[(shares * len(places)).astype(int)] if len(places) else ():
        row, column = divmod(int(place), shown.width)
        x = int((shown.left + column + 0.5) * step) // BLOCK
        y = int((shown.top + row + 0.5) * step) // BLOCK
        yield Box(x, y, x + 1, y + 1)
