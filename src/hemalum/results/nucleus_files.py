"""Nuclei as a table, and as outlines for QuPath."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from hemalum.arrays import Classes, Integers, Mask, Table
from hemalum.geometry.outlines import Outlines
from hemalum.io.geojson import Features, ring_polygons, write_geojson
from hemalum.io.tables import write_columns
from hemalum.nuclei.measure import COLUMNS
from hemalum.results.areas import Areas, points_inside
from hemalum.results.run import Run

if TYPE_CHECKING:
    from hemalum.results.count import CountResult

EXPORTS = TABLE, OUTLINES, HOT_SPOTS = "nuclei.csv", "nuclei.geojson", "hot_spots.geojson"
MAX_OUTLINES = 100_000
"""QuPath parses a file whole, so more are left to `export`, by region."""
CLASS_NAMES = np.array(["negative", "positive"])
QUPATH_NAMES = {
    "positivity": "Positivity",
    "area_um2": "Nucleus: Area",
    "perimeter_um": "Nucleus: Perimeter",
    "circularity": "Nucleus: Circularity",
    "max_caliper_um": "Nucleus: Max caliper",
    "min_caliper_um": "Nucleus: Min caliper",
    "eccentricity": "Nucleus: Eccentricity",
    "haematoxylin_od": "Nucleus: Hematoxylin OD mean",
    "dab_od": "Nucleus: DAB OD mean",
}


class Batch(NamedTuple):
    ids: Integers
    table: Table
    outlines: Outlines
    grades: Classes
    corrected: Mask


def nucleus_table(batch: Batch, run: Run, areas: Areas) -> dict[str, NDArray[Any]]:
    x, y = batch.table["x"], batch.table["y"]
    columns = {"id": batch.ids, "x": x, "y": y, "class": CLASS_NAMES[batch.grades.clip(max=1)]}
    columns["grade"] = batch.grades
    if run.classes:
        columns["tissue"] = np.array(["", *run.classes])[batch.table["tissue"]]
    if areas.regions:
        inside = np.array([points_inside(area, x, y) for area in areas.regions.values()])
        columns["region"] = np.array(list(areas.regions))[inside.argmax(axis=0)]
    for name in COLUMNS[2:]:
        stem, is_size, power = name.partition("_um")
        if is_size and run.mpp_is_estimated:
            columns[f"{stem}_px{power}"] = batch.table[name] / run.mpp ** int(power or 1)
        else:
            columns[name] = batch.table[name]
    return columns | {"corrected": batch.corrected.view(np.uint8)}


def export_nuclei(result: "CountResult", folder: Path) -> list[Path]:
    tables = (nucleus_table(batch, result.run, result.areas) for batch in result.batches())
    first = next(tables)
    write_columns(folder / TABLE, list(first), chain([first], tables))
    files = [folder / TABLE]
    if result.counts().total <= MAX_OUTLINES:
        write_nuclei(result, folder / OUTLINES)
        files.append(folder / OUTLINES)
    return files


def export_hot_spots(result: "CountResult", folder: Path) -> list[Path]:
    if spots := result.hot_spots():
        discs = [shapely.Point(spot.x, spot.y).buffer(spot.radius) for spot in spots.values()]
        names = [f"Hot spot of {size} nuclei" for size in spots]
        figures = {"Positive %": [spot.percent for spot in spots.values()]}
        write_geojson(folder / HOT_SPOTS, [Features(discs, "annotation", None, names, figures)])
    return [folder / HOT_SPOTS] * bool(spots)


def write_nuclei(result: "CountResult", path: Path, shift: tuple[int, int] = (0, 0)) -> None:
    write_geojson(path, _features(result, shift))


def _features(result: "CountResult", shift: tuple[int, int]) -> Iterator[Features]:
    run = result.run
    bases = ["", *(f"{name}: " for name in run.classes)]
    classes = np.array([[f"{base}Negative", f"{base}Positive"] for base in bases])
    names = {k: v for k, v in QUPATH_NAMES.items() if not ("_um" in k and run.mpp_is_estimated)}
    for batch in result.batches():
        yield Features(
            ring_polygons(batch.outlines.points + np.array(shift, float), batch.outlines.starts),
            "detection",
            classes[batch.table["tissue"], batch.grades.clip(max=1)],
            measurements={theirs: batch.table[ours] for ours, theirs in names.items()},
        )
