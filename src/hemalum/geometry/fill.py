"""Which pixels a shape covers."""

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from hemalum.arrays import Mask
from hemalum.geometry.box import Box


def fill(geometry: BaseGeometry, box: Box, downsample: float = 1.0) -> Mask:
    """The pixels of a box whose centres lie inside a valid polygon or multipolygon.

    The geometry is in full-resolution pixels, the box on the grid of `downsample`. Shapes that
    share an edge share no pixel, and a pixel's value does not depend on the box.
    """
    rings = shapely.get_rings(shapely.get_parts(geometry))
    points, ring = shapely.get_coordinates(rings, return_index=True)
    points = points / downsample - 0.5  # so that centres lie on whole numbers
    is_edge = ring[:-1] == ring[1:]
    start, end = points[:-1][is_edge], points[1:][is_edge]
    is_upward = start[:, 1:] > end[:, 1:]
    start, end = np.where(is_upward, end, start), np.where(is_upward, start, end)

    first, stop = (np.ceil(p[:, 1]).clip(box.top, box.bottom).astype(int) for p in (start, end))
    counts = stop - first
    edge = np.repeat(np.arange(len(counts)), counts)
    y = np.arange(len(edge)) + (first - counts.cumsum() + counts)[edge]
    (x0, y0), (x1, y1) = start[edge].T, end[edge].T
    x = np.ceil(x0 + (y - y0) * (x1 - x0) / (y1 - y0)).clip(box.left, box.right).astype(int)

    # Each row crosses the outline an even number of times, so the runs alternate: out, in, out.
    crossings = np.sort((y - box.top) * box.width + (x - box.left))
    runs = np.diff(crossings, prepend=0, append=box.area)
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(box.shape)
