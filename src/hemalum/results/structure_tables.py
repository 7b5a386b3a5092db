"""Measuring structures, their neighbours and their fat cells, chunk by chunk."""

import math
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import shapely
from numpy.typing import NDArray

from hemalum.arrays import Integers, Labels, Table
from hemalum.geometry.box import Box
from hemalum.geometry.polygons import CORNER, build_polygons, find_corners
from hemalum.kernels import kernel
from hemalum.structures.fat import CELL_AREAS_UM2, NECK_UM, rims
from hemalum.structures.neighbours import NEAR_UM, NEIGHBOURS, find_neighbours, merge_neighbours
from hemalum.structures.pieces import describe_pieces, join_pieces, label_pieces

if TYPE_CHECKING:
    from hemalum.results.segment import SegmentResult

Columns: TypeAlias = dict[str, NDArray[Any]]

NUCLEAR, WHITE = 1, 2
"""The bits of the evidence raster."""


def trace_structures(result: "SegmentResult") -> NDArray[Any]:
    """A polygon for each label, in full-resolution pixels."""
    labels = result.edited
    corners = [find_corners(labels.read(box.grown(1)), box) for box in labels.boxes()]
    polygons = build_polygons(
        np.concatenate([np.empty(0, CORNER), *corners]), len(labels.kinds) - 1
    )
    size = result.frame.width, result.frame.height
    scaled = shapely.transform(polygons, lambda points: points * result.run.downsample)
    # The last pixels of the grid may overhang the image.
    overhangs = (shapely.bounds(scaled)[:, 2:] > size).any(axis=1)
    scaled[overhangs] = shapely.buffer(
        shapely.intersection(scaled[overhangs], shapely.box(0, 0, *size)), 0
    )
    return scaled


def measure_structures(result: "SegmentResult") -> Columns:
    labels, mpp = result.edited, result.run.mpp
    sums = np.zeros((len(labels.kinds), 3), np.int64)
    for box in labels.boxes():
        _sum_evidence(labels.read(box), result.store.chunk("evidence", box), sums)
    ids = np.flatnonzero((sums[:, 0] > 0) & ~shapely.is_empty(result.polygons))
    pixels, nuclear, white = sums[ids].T
    shapes = result.polygons[ids]
    area = pixels * result.grid_mpp**2
    outer = shapely.length(shapely.get_exterior_ring(shapes))
    perimeter = mpp * np.where(np.isnan(outer), shapely.length(shapes), outer)
    hulls = shapely.convex_hull(shapes)
    box = shapely.get_coordinates(shapely.oriented_envelope(hulls)).reshape(-1, 5, 2)
    sides = np.linalg.norm(np.diff(box[:, :3], axis=1), axis=2)
    x, y = shapely.get_coordinates(shapely.centroid(shapes)).T
    return {
        "id": ids,
        "kind": np.array(labels.kinds)[ids],
        "x": x,
        "y": y,
        "area_um2": area,
        "diameter_um": 2 * np.sqrt(area / np.pi),
        "perimeter_um": perimeter,
        "circularity": 4 * np.pi * shapely.area(shapes) * (mpp / perimeter) ** 2,
        "solidity": shapely.area(shapes) / shapely.area(hulls),
        "elongation": sides.max(axis=1) / sides.min(axis=1),
        "lumen_share": white / pixels,
        "nuclear_share": nuclear / np.maximum(pixels - white, nuclear).clip(1),
        "corrected": np.isin(ids, list(labels.corrected)).view(np.uint8),
    }


def measure_neighbours(result: "SegmentResult") -> Table:
    margin = math.ceil(NEAR_UM / 2 / result.grid_mpp) + 1
    pairs = [np.empty(0, NEIGHBOURS)]
    for box in result.edited.boxes():
        outer = box.grown(margin).clipped(result.grid)
        down, across = box.within(outer)
        core = Box(across.start, down.start, across.stop, down.stop)
        pairs.append(find_neighbours(result.edited.read(outer), core, result.grid_mpp))
    return merge_neighbours(np.concatenate(pairs))


def measure_fat_cells(result: "SegmentResult") -> Columns:
    """Whole cells only: none that the edge of the image cuts."""
    labels, mpp = result.edited, result.grid_mpp
    is_fat, windows, sums = np.array(labels.kinds) == "fat", {}, [np.empty((0, 2))]
    for box in labels.boxes() if is_fat.any() else ():
        outer = box.grown(math.ceil(NECK_UM / mpp) + 2).clipped(result.grid)
        owners = labels.read(outer)
        white = is_fat.take(owners) & (result.store.read_raster("evidence", outer, "u1") >= WHITE)
        inside = box.within(outer)
        if white[inside].any():
            codes, cut = (owners * white)[inside], np.ascontiguousarray(rims(white, mpp)[inside])
            pieces = label_pieces(codes, cut)
            windows[box] = describe_pieces(codes, cut, pieces)
            y, x = np.nonzero(codes)
            places = x + box.left + 0.5, y + box.top + 0.5
            count = len(windows[box].codes)
            sums.append(np.column_stack([np.bincount(pieces[y, x], v, count) for v in places]))
    if not windows:
        return dict.fromkeys(("structure", "x", "y", "area_um2", "diameter_um"), np.empty(0))
    graph, numbers = join_pieces(windows)
    number, area = np.concatenate(list(numbers.values())), graph.areas * mpp**2
    is_cell = (graph.codes > 0) & (graph.frame == 0)
    is_cell &= (area >= CELL_AREAS_UM2[0]) & (area <= CELL_AREAS_UM2[1])
    centres = [
        np.bincount(number, v) / graph.areas * result.run.downsample for v in np.vstack(sums).T
    ]
    columns = {"structure": graph.codes, "x": centres[0], "y": centres[1], "area_um2": area}
    columns["diameter_um"] = 2 * np.sqrt(area / np.pi)
    return {name: values[is_cell] for name, values in columns.items()}


@kernel
def _sum_evidence(labels: Labels, evidence: Integers, sums: Integers) -> None:
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = labels[y, x]
            if label:
                sums[label, 0] += 1
                sums[label, 1] += evidence[y, x] & NUCLEAR > 0
                sums[label, 2] += evidence[y, x] & WHITE > 0
