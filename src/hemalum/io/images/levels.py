"""One resolution of an image: held in memory, or decoded chunk by chunk."""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import product
from typing import NamedTuple, Protocol

import numpy as np

from hemalum.arrays import RGB, Mask
from hemalum.geometry.box import Box

WHITE = 255
TILE_CACHE_BYTES = 64 << 20
"""Neighbouring reads overlap by their margins, and so share the tiles along their edges."""
STRIP_CACHE_BYTES = 448 << 20
"""A strip spans the image, so a whole row of reads shares it."""


class Pixels(NamedTuple):
    """What a box shows. `lost` marks unreadable pixels, which are white; None if there are none."""

    rgb: RGB
    lost: Mask | None


class Level(Protocol):
    box: Box
    downsample: float

    def read(self, box: Box) -> Pixels:
        """New arrays for a box inside `self.box`."""
        ...


class DamagedChunkError(Exception):
    """A tile or a strip cannot be decoded, though the rest of the file may be sound."""


class ArrayLevel:
    def __init__(self, rgb: RGB) -> None:
        self.rgb = rgb
        self.box = Box(0, 0, rgb.shape[1], rgb.shape[0])
        self.downsample = 1.0

    def read(self, box: Box) -> Pixels:
        return Pixels(self.rgb[box.within(self.box)].copy(), None)


class ChunkedLevel:
    """A level whose pixels come from `decode(box)`, called for the chunks of a fixed grid.

    `decode` returns at least the box's pixels, or None where nothing was scanned, or raises
    `DamagedChunkError`. Shapes are (height, width).
    """

    def __init__(
        self,
        shape: tuple[int, int],
        chunk_shape: tuple[int, int],
        downsample: float,
        decode: Callable[[Box], RGB | None],
    ) -> None:
        self.box = Box(0, 0, shape[1], shape[0])
        self.downsample = downsample
        self._chunk_shape = chunk_shape
        budget = STRIP_CACHE_BYTES if chunk_shape[1] >= shape[1] else TILE_CACHE_BYTES
        capacity = max(1, budget // (3 * math.prod(chunk_shape)))
        self._decode = lru_cache(capacity)(partial(_decode_or_whiten, decode))

    def read(self, box: Box) -> Pixels:
        rgb = np.empty((*box.shape, 3), np.uint8)
        lost = None
        for chunk in self.chunks(box):
            part = chunk.clipped(box)
            try:
                rgb[part.within(box)] = self._decode(chunk)[part.within(chunk)]
            except DamagedChunkError:
                lost = np.zeros(box.shape, bool) if lost is None else lost
                lost[part.within(box)] = True
                rgb[part.within(box)] = WHITE
        return Pixels(rgb, lost)

    def chunks(self, box: Box) -> list[Box]:
        height, width = self._chunk_shape
        tops = range(box.top - box.top % height, box.bottom, height)
        lefts = range(box.left - box.left % width, box.right, width)
        return [
            Box(x, y, min(x + width, self.box.right), min(y + height, self.box.bottom))
            for y, x in product(tops, lefts)
        ]


def _decode_or_whiten(decode: Callable[[Box], RGB | None], chunk: Box) -> RGB:
    rgb = decode(chunk)
    return np.broadcast_to(np.uint8(WHITE), (*chunk.shape, 3)) if rgb is None else rgb


def level_downsample(full: tuple[int, ...], level: tuple[int, ...]) -> float:
    """A level's factor from its sides. Writers round them, so a whole factor is preferred."""
    ratio = sum(full) / sum(level)
    for factor in (2 ** round(math.log2(ratio)), max(1, round(ratio))):
        if all(abs(a / factor - b) < 1 for a, b in zip(full, level, strict=True)):
            return float(factor)
    return ratio
