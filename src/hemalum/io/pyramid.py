"""Writing a slide's colours or labels as a pyramid, block by block, in flat memory.

Workers call `encode` on blocks, in any order, and one thread passes the results to `write`:

    pyramid = RgbPyramid(width, height, mpp)
    pyramid.write(path, (pyramid.encode(box, pixels(box)) for box in pyramid.blocks()))
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from hemalum.arrays import RGB, Integers
from hemalum.geometry.box import Box
from hemalum.io.files import atomic
from hemalum.io.images.resample import halve
from hemalum.io.tiff_layout import TILE, Tile, write_tiles

STEP = 4
"""From one level to the next."""
BLOCK = TILE * STEP
"""A block starts at a multiple of this, and ends at one or at the image's edge."""
SMALLEST_LEVEL_SIDE = 1024
MAX_LOSSLESS_PIXELS = 64_000_000
JPEG_QUALITY = 90
DEFLATE_LEVEL = 1


class Block(NamedTuple):
    """A block's tiles on the two finest levels, and its few pixels on the third."""

    box: Box
    tiles: list[Tile]
    overview: NDArray[Any]


@dataclass(frozen=True)
class _Pyramid:
    width: int
    height: int
    mpp: float | None

    def blocks(self, side: int = BLOCK) -> list[Box]:
        return self._box(0).split(side)

    def write(self, path: Path, blocks: Iterable[Block]) -> None:
        levels = range(self._level_count())
        empty = self._empty()
        shapes = [self._box(level).shape + empty.shape[2:] for level in levels]
        mpps = [self.mpp and self.mpp * STEP**level for level in levels]
        with atomic(path) as scratch:
            tiles = self._all_tiles(blocks)
            write_tiles(scratch, tiles, shapes, mpps, dtype=empty.dtype, **self._encoding())

    def _all_tiles(self, blocks: Iterable[Block]) -> Iterator[Tile]:
        count, empty = self._level_count(), self._empty()
        overview = np.zeros(self._box(2).shape + empty.shape[2:], empty.dtype)
        for block in blocks:
            yield from (tile for tile in block.tiles if tile.level < count)
            overview[_on_level(block.box, 2).within(self._box(2))] = block.overview
        for level in range(2, count):
            yield from self._tiles(level, self._box(level), overview)
            overview = self._shrink(overview)

    def _tiles(self, level: int, box: Box, pixels: NDArray[Any]) -> list[Tile]:
        return [
            _tile(level, part, self._compress(pixels[part.within(box)])) for part in box.split(TILE)
        ]

    def _check_block(self, box: Box) -> None:
        whole = self._box(0)
        if box.scaled(1 / BLOCK).scaled(BLOCK).clipped(whole) != box:
            raise ValueError(f"{box} is not on the grid of {BLOCK} px blocks in {whole}")

    def _box(self, level: int) -> Box:
        return _on_level(Box(0, 0, self.width, self.height), level)

    def _level_count(self) -> int:
        level = 0
        while max(self._box(level).shape) > SMALLEST_LEVEL_SIDE:
            level += 1
        return level + 1

    def _empty(self) -> NDArray[Any]:
        raise NotImplementedError

    def _encoding(self) -> dict[str, Any]:
        raise NotImplementedError

    def _compress(self, pixels: NDArray[Any]) -> bytes:
        raise NotImplementedError

    def _shrink(self, pixels: NDArray[Any]) -> NDArray[Any]:
        raise NotImplementedError


@dataclass(frozen=True)
class RgbPyramid(_Pyramid):
    """Lossless for a field, JPEG for a slide."""

    @property
    def is_lossless(self) -> bool:
        return self.width * self.height <= MAX_LOSSLESS_PIXELS

    def encode(self, box: Box, rgb: RGB) -> Block:
        self._check_block(box)
        smaller = self._shrink(rgb)
        tiles = self._tiles(0, box, rgb) + self._tiles(1, _on_level(box, 1), smaller)
        return Block(box, tiles, self._shrink(smaller))

    def _empty(self) -> RGB:
        return np.empty((0, 0, 3), np.uint8)

    def _encoding(self) -> dict[str, Any]:
        if self.is_lossless:
            return {"photometric": "rgb", "compression": "zlib", "predictor": True}
        return {"photometric": "ycbcr", "compression": "jpeg", "subsampling": (2, 2)}

    def _compress(self, pixels: RGB) -> bytes:
        tile = _pad_to_tile(pixels)
        if self.is_lossless:
            return _deflate(imagecodecs.delta_encode(tile, axis=1))
        return bytes(imagecodecs.jpeg8_encode(tile, level=JPEG_QUALITY, subsampling="420"))

    def _shrink(self, pixels: RGB) -> RGB:
        return halve(halve(pixels))


@dataclass(frozen=True)
class LabelPyramid(_Pyramid):
    """Lossless, in 16 bits if `largest` label fits them and otherwise in 32."""

    largest: int

    def encode(
        self, box: Box, labels: Integers, *, downsample: float = 1.0, shown: Box | None = None
    ) -> Block:
        """Encode the full-resolution `box` from labels on the grid of `downsample`.

        The labels show the box `shown` of that grid; by default, the least that covers `box`.
        Only the tiles that hold more than one label are ever enlarged.
        """
        self._check_block(box)
        shown = shown or Box.around(*(edge / downsample for edge in box))
        if labels.shape != shown.shape or labels.max() > self.largest:
            raise ValueError(
                f"labels need the shape {shown.shape} and no value over {self.largest}"
            )
        labels = labels.astype(self._empty().dtype, copy=False)
        rows = _nearest(box.top, box.bottom, downsample, shown.top, shown.height)
        columns = _nearest(box.left, box.right, downsample, shown.left, shown.width)
        tiles = []
        for level in (0, 1):
            area = _on_level(box, level)
            for part in area.split(TILE):
                down, across = part.within(area)
                tiles.append(_tile(level, part, _enlarge(labels, rows[down], columns[across])))
            rows, columns = rows[::STEP], columns[::STEP]
        return Block(box, tiles, labels[np.ix_(rows, columns)])

    def _empty(self) -> Integers:
        return np.empty((0, 0), "<u2" if self.largest < 2**16 else "<i4")

    def _encoding(self) -> dict[str, Any]:
        return {"photometric": "minisblack", "compression": "zlib"}

    def _compress(self, pixels: Integers) -> bytes:
        return _deflate(_pad_to_tile(pixels))

    def _shrink(self, pixels: Integers) -> Integers:
        return pixels[::STEP, ::STEP]


def _on_level(box: Box, level: int) -> Box:
    return box.scaled(1 / STEP**level)


def _tile(level: int, box: Box, data: bytes) -> Tile:
    return Tile(level, box.top // TILE, box.left // TILE, data)


def _pad_to_tile(pixels: NDArray[Any]) -> NDArray[Any]:
    missing = [(0, TILE - side) for side in pixels.shape[:2]] + [(0, 0)] * (pixels.ndim - 2)
    return np.ascontiguousarray(np.pad(pixels, missing, "edge") if np.any(missing) else pixels)


def _deflate(tile: NDArray[Any]) -> bytes:
    return bytes(imagecodecs.deflate_encode(tile.tobytes(), level=DEFLATE_LEVEL))


def _nearest(start: int, stop: int, downsample: float, first: int, count: int) -> Integers:
    under_centres = ((np.arange(start, stop) + 0.5) / downsample).astype(np.intp)
    return (under_centres - first).clip(0, count - 1)


def _enlarge(labels: Integers, rows: Integers, columns: Integers) -> bytes:
    part = labels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    if (value := part.min()) == part.max():
        return _plain_tile(int(value), labels.dtype)
    return _deflate(_pad_to_tile(part.take(columns - columns[0], 1).take(rows - rows[0], 0)))


@lru_cache(maxsize=4096)
def _plain_tile(value: int, dtype: np.dtype[Any]) -> bytes:
    return _deflate(np.full((TILE, TILE), value, dtype))
