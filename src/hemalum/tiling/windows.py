"""The fixed grid of windows on which every job works.

A window is a core plus a margin. The grid depends on the image and the job alone. A tile is a
square of windows that one task reads at once, so neither its size nor who runs it can change
what a window sees.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from hemalum.arrays import RGB, Mask
from hemalum.geometry.box import Box
from hemalum.settings.run import Execution
from hemalum.tiling.progress import report_progress
from hemalum.tiling.runners import run_tasks

Outcome = TypeVar("Outcome")

DEFAULT_TILE_SIZE = 4096
MIN_TILES_PER_THREAD = 8
"""With fewer, the last tile keeps the other threads waiting for much of the run."""


class Readable(Protocol):
    def box(self, downsample: float = ...) -> Box: ...

    def read(self, box: Box, downsample: float = ...) -> tuple[RGB, Mask | None]: ...


@dataclass(frozen=True)
class Grid:
    """`side` and `margin` are in the grid's pixels, each `downsample` image pixels wide."""

    downsample: float
    side: int
    margin: int = 0


class Window(NamedTuple):
    """`rgb` and `lost` show `outer`, which is `core` plus the margin that the image allows."""

    rgb: RGB
    lost: Mask | None
    outer: Box
    core: Box

    @property
    def inside(self) -> tuple[slice, slice]:
        """The index of the core in the window's arrays."""
        return self.core.within(self.outer)


def map_windows(
    image: Readable,
    grid: Grid,
    task: Callable[[Window], Outcome],
    execution: Execution,
    *,
    wanted: Callable[[Box], bool] | None = None,
    label: str = "",
) -> Iterator[tuple[Box, Outcome]]:
    """Yield each window's core with what `task` makes of it, tile by tile.

    Tiles come row by row, and so do the windows of a tile. `wanted` is given a core in
    full-resolution pixels; a window that it declines is not read.
    """
    whole = image.box(grid.downsample)
    tiles = whole.split(grid.side * _windows_per_side(whole, grid, execution))
    if len(tiles) == 1 and execution.scheduler is None:
        execution = Execution(workers=1)
    plans = (
        [c for c in tile.split(grid.side) if wanted is None or wanted(c.scaled(grid.downsample))]
        for tile in tiles
    )
    outcomes = run_tasks(partial(_run_tile, image, grid, task), plans, execution)
    for done, outcome in enumerate(outcomes, 1):
        yield from outcome
        report_progress(label, done, len(tiles))


def _windows_per_side(whole: Box, grid: Grid, execution: Execution) -> int:
    size = execution.tile_size or DEFAULT_TILE_SIZE
    count = max(1, round(size / (grid.side * max(1, grid.downsample))))
    if execution.tile_size is None:
        enough = MIN_TILES_PER_THREAD * execution.threads
        while count > 1 and whole.area < enough * (count * grid.side) ** 2:
            count -= 1
    return count


def _run_tile(
    image: Readable, grid: Grid, task: Callable[[Window], Outcome], cores: list[Box]
) -> list[tuple[Box, Outcome]]:
    if not cores:
        return []
    whole = image.box(grid.downsample)
    outers = [core.grown(grid.margin).clipped(whole) for core in cores]
    lefts, tops, rights, bottoms = zip(*outers, strict=True)
    tile = Box(min(lefts), min(tops), max(rights), max(bottoms))
    rgb, lost = image.read(tile, grid.downsample)
    outcomes = []
    for core, outer in zip(cores, outers, strict=True):
        part = outer.within(tile)
        lost_here = lost[part] if lost is not None and lost[part].any() else None
        # Windows overlap, so each gets pixels of its own to change.
        pixels = rgb if len(cores) == 1 else np.array(rgb[part], order="C")
        outcomes.append((core, task(Window(pixels, lost_here, outer, core))))
    return outcomes
