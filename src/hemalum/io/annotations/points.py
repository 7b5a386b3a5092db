"""Points in a table: x, y, class and radius, or the TSV of QuPath's counting tool."""

from pathlib import Path

import numpy as np
import shapely

from hemalum.io.annotations.annotation import Annotation, checked_points
from hemalum.io.tables import read_sheet

ALIASES = {
    **{f"{axis}{unit}": axis for axis in "xy" for unit in (" (px)", " px", "_px", " [px]")},
    "centroid x px": "x",
    "centroid y px": "y",
    "radius (px)": "radius",
    "classification": "class",
    "label": "class",
}


def read_point_table(path: Path) -> list[Annotation]:
    sheet = read_sheet(path, ["x", "y"], aliases=ALIASES)
    if len({name for name in sheet.columns.get("image", ()) if name}) > 1:
        raise ValueError("it holds the points of several images; save one file for each")
    points = checked_points(np.column_stack([sheet.numbers("x"), sheet.numbers("y")]))
    blank = [""] * len(points)
    radii = sheet.numbers("radius", empty=0) if "radius" in sheet.columns else [0.0] * len(points)
    labels, names = sheet.columns.get("class", blank), sheet.columns.get("name", blank)
    if any(labels) and not all(labels):
        raise ValueError(f"line {sheet.lines[labels.index('')]} has no class")
    return [
        Annotation(point, label or None, name or None, radius=radius)
        for point, label, name, radius in zip(
            shapely.points(points), labels, names, radii, strict=True
        )
    ]
