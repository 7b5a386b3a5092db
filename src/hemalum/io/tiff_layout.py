"""A tiled TIFF pyramid that OpenSlide and OME readers both take, filled in any order.

OME readers look for the smaller levels in SubIFDs, OpenSlide in further pages. Each level gets
both directories, which point to the same tiles.
"""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile

TILE = 256
SHARED_TILE_BYTES = 2048
"""Tiles this small are nearly plain, and so are often the same as an earlier one."""
MAX_SHARED_TILES = 10_000
UM_PER_CM = 1e4


class Tile(NamedTuple):
    level: int
    row: int
    column: int
    data: bytes


def write_tiles(
    path: Path,
    tiles: Iterable[Tile],
    shapes: Sequence[tuple[int, ...]],
    mpps: Sequence[float | None],
    *,
    dtype: np.dtype[Any],
    **encoding: Any,
) -> None:
    """Write the directories, append the tiles as they come, then record where each one lies."""
    grids = [(-(-shape[0] // TILE), -(-shape[1] // TILE)) for shape in shapes]
    _write_directories(path, shapes, mpps, grids, dtype, encoding)
    offsets, sizes = ([np.zeros(grid, np.uint64) for grid in grids] for _ in range(2))
    shared: dict[bytes, int] = {}
    with path.open("r+b") as file:
        file.seek(0, os.SEEK_END)
        for level, row, column, data in tiles:
            is_small = len(data) <= SHARED_TILE_BYTES
            offset = shared.get(data) if is_small else None
            if offset is None:
                offset = file.tell()
                file.write(data)
                if is_small and len(shared) < MAX_SHARED_TILES:
                    shared[data] = offset
            offsets[level][row, column], sizes[level][row, column] = offset, len(data)
    if not all(level.all() for level in sizes):
        raise ValueError("the blocks do not cover the image")
    with tifffile.TiffFile(path, mode="r+", is_ome=False) as tiff:
        first = tiff.pages.first
        for level, page in [*enumerate(tiff.pages), *enumerate(first.pages or (), 1)]:
            tags, kind = page.aspage().tags, "Q" if tiff.is_bigtiff else "I"
            tags["TileOffsets"].overwrite(offsets[level].ravel().tolist(), dtype=kind)
            tags["TileByteCounts"].overwrite(sizes[level].ravel().tolist(), dtype=kind)


def _write_directories(
    path: Path,
    shapes: Sequence[tuple[int, ...]],
    mpps: Sequence[float | None],
    grids: Sequence[tuple[int, int]],
    dtype: np.dtype[Any],
    encoding: dict[str, Any],
) -> None:
    smaller = range(1, len(shapes))
    is_big = np.prod(shapes[0], dtype=float) * dtype.itemsize > 2**31
    with tifffile.TiffWriter(path, bigtiff=bool(is_big), ome=False, byteorder="<") as tiff:
        for level in [0, *smaller, *smaller]:
            mpp = mpps[level]
            tiff.write(
                iter([b"\0"] * (grids[level][0] * grids[level][1])),
                shape=shapes[level],
                dtype=dtype,
                tile=(TILE, TILE),
                subifds=None if level else len(smaller),
                subfiletype=1 if level else 0,
                description=None if level else _ome_xml(shapes[0], dtype, mpp),
                resolution=(UM_PER_CM / mpp,) * 2 if mpp else None,
                resolutionunit="CENTIMETER" if mpp else None,
                software="hemalum",
                metadata=None,
                **encoding,
            )


def _ome_xml(shape: tuple[int, ...], dtype: np.dtype[Any], mpp: float | None) -> str:
    is_rgb = len(shape) == 3
    scale = {"PhysicalSizeX": mpp, "PhysicalSizeY": mpp} if mpp else {}
    xml = tifffile.OmeXml(Creator="hemalum", UUID="00000000-0000-0000-0000-000000000000")
    stored = (1, 1, 1, shape[0], shape[1], 3 if is_rgb else 1)
    xml.addimage(dtype, shape, stored, axes="YXS" if is_rgb else "YX", **scale)
    return xml.tostring(declaration=True)
