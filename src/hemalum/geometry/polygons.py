"""Polygons with holes from a label image that is seen one window at a time.

Each window gives the corners of its labels' borders. Along one row or column, a label's edges
cannot overlap, so sorting their starts and their ends pairs them up, whatever windows they cross.
"""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from hemalum.arrays import Integers, Labels
from hemalum.geometry.box import Box
from hemalum.kernels import kernel

CORNER = np.dtype([("label", "i4"), ("x", "i4"), ("y", "i4"), ("enter", "i1"), ("leave", "i1")])
HEADINGS = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)], np.float32)
"""East, south, west and north. A border runs with its label on the right."""
TOLERANCE = 0.6
"""In pixels: enough to straighten the steps of a slanted edge."""
CORNERS_PER_BATCH = 200_000


def find_corners(padded: Labels, box: Box) -> NDArray[np.void]:
    """The corners that the pixels of `box` own. `padded` shows `box.grown(1)`."""
    core = padded[1:-1, 1:-1]
    is_border = (core != padded[:-2, :-2]) | (core != padded[:-2, 2:])
    is_border |= (core != padded[2:, :-2]) | (core != padded[2:, 2:])
    is_border |= (core != padded[1:-1, :-2]) | (core != padded[1:-1, 2:])
    ys, xs = np.nonzero(is_border & (core > 0))
    labels = core[ys, xs]
    found = []
    for heading, (dx, dy) in enumerate([(-1, -1), (1, -1), (1, 1), (-1, 1)]):
        beside = padded[ys + 1, xs + 1 + dx] == labels
        above = padded[ys + 1 + dy, xs + 1] == labels
        across = padded[ys + 1 + dy, xs + 1 + dx] == labels
        before = (heading - 1) % 4
        for chosen, turn in (
            (~beside & ~above, (before, heading)),
            (beside & above & ~across, (heading, before)),
        ):
            corners = np.empty(chosen.sum(), CORNER)
            corners["label"] = labels[chosen]
            corners["x"] = xs[chosen] + box.left + (dx > 0)
            corners["y"] = ys[chosen] + box.top + (dy > 0)
            corners["enter"], corners["leave"] = turn
            found.append(corners)
    return np.concatenate(found)


def build_polygons(corners: NDArray[np.void], count: int) -> NDArray[Any]:
    """A valid polygon or multipolygon for each label up to `count`; empty for an absent one."""
    polygons = np.full(count + 1, shapely.Polygon())
    batch_of = np.bincount(corners["label"], minlength=1).cumsum() // CORNERS_PER_BATCH
    batches = batch_of.astype(np.int32)[corners["label"]]
    for batch in np.unique(batches):
        labels, rings = _rings(corners[batches == batch])
        starts = np.flatnonzero(np.diff(labels, prepend=0))
        shapes = [_assemble(group) for group in np.split(rings, starts[1:])]
        polygons[labels[starts]] = _simplify(np.array(shapes))
    return polygons


def _rings(corners: NDArray[np.void]) -> tuple[Integers, NDArray[Any]]:
    """Rings in the order of their labels. Corners are cut, so rings never touch."""
    corners = corners[np.lexsort([corners[key] for key in ("leave", "x", "y", "label")])]
    following = np.empty(len(corners), np.int64)
    for heading in range(4):
        starts, ends = (np.flatnonzero(corners[way] == heading) for way in ("leave", "enter"))
        if heading % 2:
            starts, ends = (
                each[np.lexsort((corners["x"][each], corners["label"][each]))]
                for each in (starts, ends)
            )
        following[starts] = ends
    order, ring = _walk(following)
    corners = corners[order]
    places = np.column_stack([corners["x"], corners["y"]])
    cut = [places - HEADINGS[corners["enter"]] / 2, places + HEADINGS[corners["leave"]] / 2]
    rings = shapely.linearrings(np.stack(cut, axis=1).reshape(-1, 2), indices=ring.repeat(2))
    return corners["label"][np.flatnonzero(np.diff(ring, prepend=-1))], rings


@kernel
def _walk(following: Integers) -> tuple[Integers, Integers]:
    """The corners ring by ring, and each one's ring. `following` is used up."""
    order, ring = np.empty_like(following), np.empty_like(following)
    place = count = 0
    for start in range(len(following)):
        at = start
        if following[at] >= 0:
            while following[at] >= 0:
                order[place], ring[place] = at, count
                after = following[at]
                following[at] = -1
                at = after
                place += 1
            count += 1
    return order, ring


def _assemble(rings: NDArray[Any]) -> Any:
    if len(rings) == 1:
        return shapely.Polygon(rings[0])
    is_shell = shapely.is_ccw(rings)
    shells, holes = shapely.polygons(rings[is_shell]), rings[~is_shell]
    if len(shells) == 1:
        return shapely.Polygon(shells[0].exterior, list(holes))
    # An island can lie in a hole, so a hole belongs to the smallest shell around it.
    shells = shells[np.argsort(-shapely.area(shells), kind="stable")]
    around, hole = shapely.STRtree(shapely.get_point(holes, 0)).query(shells, "contains")
    owner = np.zeros(len(holes), int)
    np.maximum.at(owner, hole, around)
    parts = [shapely.Polygon(s.exterior, list(holes[owner == i])) for i, s in enumerate(shells)]
    return shapely.MultiPolygon(parts)


def _simplify(shapes: NDArray[Any]) -> NDArray[Any]:
    """The quick way repairs what it breaks, but may drop a thin part; then the slow way serves."""
    simple = shapely.simplify(shapes, TOLERANCE, preserve_topology=False)
    has_changed = ~np.isclose(shapely.area(simple), shapely.area(shapes), rtol=0.05)
    simple[has_changed] = shapely.simplify(shapes[has_changed], TOLERANCE / 2)
    return simple
