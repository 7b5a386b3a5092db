"""The parts of an image that have figures of their own, and what each part is made of."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from hemalum.arrays import Floats, Integers, Mask
from hemalum.errors import InputError
from hemalum.geometry.box import Box
from hemalum.geometry.fill import fill
from hemalum.results.corrections import AddRegion, Correction, Exclude, RemoveRegion
from hemalum.results.run import Run
from hemalum.tissue.mask import Ground

SPOILT = {
    Ground.INK: "ink or black",
    Ground.FOLD: "folds",
    Ground.BLUR: "out of focus",
    Ground.UNREADABLE: "unreadable",
}
NOTABLE_SHARE = 0.02


class Areas(NamedTuple):
    whole: BaseGeometry | None
    """All that counts: the regions together, less exclusions. None is the whole image."""
    regions: dict[str, BaseGeometry]

    def scopes(self) -> list[tuple[str, BaseGeometry | None]]:
        return [("", self.whole), *self.regions.items()]


def corrected_areas(
    frame: Box, regions: Mapping[str, str], corrections: Iterable[Correction]
) -> Areas:
    shapes = {name: shapely.from_wkt(text) for name, text in regions.items()}
    exclusions = []
    for correction in corrections:
        match correction:
            case AddRegion(name, text):
                shapes[name] = read_area(text)
            case RemoveRegion(name):
                shapes.pop(name, None)
            case Exclude(text):
                exclusions.append(read_area(text))
    if not shapes and not exclusions:
        return Areas(None, {})
    allowed = shapely.box(*frame).difference(shapely.union_all(exclusions or [shapely.Polygon()]))
    shapes = {name: shape.intersection(allowed).buffer(0) for name, shape in shapes.items()}
    return Areas(shapely.union_all(list(shapes.values())) if shapes else allowed, shapes)


def read_area(text: str) -> BaseGeometry:
    """A freehand outline may cross itself."""
    shape = shapely.from_wkt(text, on_invalid="ignore")
    if shape is None or not np.isfinite(shape.bounds).all():
        raise InputError("The outline is not valid well-known text.")
    return shapely.make_valid(shape, method="structure", keep_collapsed=False).buffer(0)


def points_inside(area: BaseGeometry, x: Floats, y: Floats) -> Mask:
    left, top, right, bottom = area.bounds
    inside = (x >= left) & (x <= right) & (y >= top) & (y <= bottom)
    shapely.prepare(area)
    # Nudged, so that a point on the border of two regions belongs to just one.
    inside[inside] = shapely.contains_xy(area, *(v[inside].astype(float) + 1e-6 for v in (x, y)))
    return inside


def tally_pixels(
    codes: Integers, count: int, box: Box, run: Run, area: BaseGeometry | None
) -> Integers:
    """How many pixels of a raster's chunk have each code, within an area."""
    downsample = run.downsample
    # The last pixels of the grid may lie mostly outside the image.
    inner = Box(0, 0, *(round(run.image[side] / downsample) for side in ("width", "height")))
    codes, box = codes[box.clipped(inner).within(box)], box.clipped(inner)
    if area is not None:
        if area.is_empty or not Box.around(*area.bounds).clipped(box.scaled(downsample)).area:
            return np.zeros(count, np.int64)
        codes = codes[fill(area, box, downsample)]
    return np.bincount(codes.ravel(), minlength=count)


def ground_figures(mm2: Floats) -> tuple[dict[str, Any], list[str]]:
    """Columns and warnings from the area of each `Ground`."""
    spoilt = {name: float(mm2[code]) for code, name in SPOILT.items()}
    tissue, left_out = float(mm2[Ground.TISSUE]), sum(spoilt.values())
    warnings = [
        f"{100 * area / (tissue + left_out):.2g}% was left out as {name}"
        for name, area in spoilt.items()
        if area > (name != SPOILT[Ground.UNREADABLE]) * NOTABLE_SHARE * (tissue + left_out)
    ]
    lost = spoilt[SPOILT[Ground.UNREADABLE]]
    return {"tissue_mm2": tissue, "left_out_mm2": left_out, "unreadable_mm2": lost}, warnings
