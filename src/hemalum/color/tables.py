"""Functions of colour as tables, which cost the same per pixel however involved they are."""

from functools import cache

import numpy as np

from hemalum.arrays import RGB, Classes, Floats, Integers
from hemalum.kernels import kernel

CELLS = 64
"""Per channel, in a table of classes."""
NODES = 33
"""Per channel, in a table of shifts, which is interpolated."""
SHIFT_UNITS = 16
"""Per grey level."""


@cache
def cell_colours() -> RGB:
    """The (n, 3) colour in the middle of each cell of a class table."""
    return _cube((np.arange(CELLS) * 4 + 2).astype(np.uint8))


@cache
def node_colours() -> RGB:
    """The (n, 3) colour at each node of a shift table."""
    return _cube((np.arange(NODES) * 8).clip(max=255).astype(np.uint8))


def _cube(steps: RGB) -> RGB:
    return np.stack(np.meshgrid(steps, steps, steps, indexing="ij"), axis=-1).reshape(-1, 3)


def look_up(rgb: RGB, table: Classes) -> Classes:
    """Each pixel's class, from the classes of `cell_colours`."""
    return _look_up(np.ascontiguousarray(rgb).ravel(), table).reshape(rgb.shape[:-1])


def pack_shifts(shifts: Floats) -> Integers:
    """The (n, 3) shifts of `node_colours`, each as three 21-bit fields of one integer.

    One multiplication then weights all three channels at once.
    """
    fields = np.rint((shifts.clip(-255, 255) + 256) * SHIFT_UNITS).astype(np.int64)
    return fields[:, 0] << 42 | fields[:, 1] << 21 | fields[:, 2]


def shift_colours(rgb: RGB, packed: Integers, classes: Classes, movable: int) -> RGB:
    """Add the interpolated shift to each pixel whose class is below `movable`."""
    return _shift(np.ascontiguousarray(rgb).ravel(), packed, classes, movable).reshape(rgb.shape)


@kernel
def _cell(red: int, green: int, blue: int) -> int:
    return (red >> 2) << 12 | (green >> 2) << 6 | blue >> 2


@kernel
def _look_up(values: RGB, table: Classes) -> Classes:
    classes = np.empty(len(values) // 3, np.uint8)
    for i in range(len(classes)):
        classes[i] = table[_cell(values[3 * i], values[3 * i + 1], values[3 * i + 2])]
    return classes


@kernel
def _shift(values: RGB, packed: Integers, classes: Classes, movable: int) -> RGB:
    shifted = np.empty_like(values)
    unmoved = 256 * SHIFT_UNITS * 8
    for i in range(len(values) // 3):
        r, g, b = np.int64(values[3 * i]), np.int64(values[3 * i + 1]), np.int64(values[3 * i + 2])
        # Tetrahedral interpolation walks from a cell's lowest corner to its highest, along the
        # axes in the order of the fractions. Each key holds a fraction above its axis's stride.
        red, green, blue = (r & 7) << 16 | NODES * NODES, (g & 7) << 16 | NODES, (b & 7) << 16 | 1
        first, last = max(red, green, blue), min(red, green, blue)
        second = red + green + blue - first - last
        node = ((r >> 3) * NODES + (g >> 3)) * NODES + (b >> 3)
        total = (8 - (first >> 16)) * packed[np.uint64(node)]
        node += first & 0xFFFF
        total += ((first >> 16) - (second >> 16)) * packed[np.uint64(node)]
        node += second & 0xFFFF
        total += ((second >> 16) - (last >> 16)) * packed[np.uint64(node)]
        total += (last >> 16) * packed[np.uint64(node + (last & 0xFFFF))]
        moves = classes[np.uint64(_cell(r, g, b))] < movable  # type: ignore[arg-type]
        for channel, value in enumerate((r, g, b)):
            field = total >> (42 - 21 * channel) & 0x1FFFFF
            step = (field - unmoved + 4 * SHIFT_UNITS) // (8 * SHIFT_UNITS)
            shifted[3 * i + channel] = min(255, max(0, value + step * moves))
    return shifted
