"""What the page says about one image."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely

from hemalum.arrays import Table
from hemalum.geometry.box import Box
from hemalum.report.pictures import data_uri, heat_map, histogram
from hemalum.results.count import CountResult
from hemalum.results.count_figures import Scope
from hemalum.results.ledger import OK, Row
from hemalum.results.result import Result
from hemalum.results.segment import SegmentResult
from hemalum.scores.hot_spots import HotSpot

CROP_SIDE = 560
HOT_SPOT_COLOUR = (20, 20, 20)
LARGEST_STRUCTURES = 25


def describe(result: Result, rows: list[Row], overlay: Path | None = None) -> dict[str, Any]:
    is_saved = overlay is not None and overlay.exists()
    section = {
        "name": rows[0].get("image", result.name),
        "run": result.run,
        "whole": rows[0],
        "parts": rows[1:],
        "overlay": data_uri(overlay.read_bytes() if overlay and is_saved else result.overlay()),
        "corrections": [
            (each.__struct_config__.tag, getattr(each, "x", None), getattr(each, "y", None))
            for each in result.corrections
        ],
        "histograms": [],
    }
    if rows[0]["status"] == OK and isinstance(result, CountResult):
        return section | _nuclei(result)
    if rows[0]["status"] == OK and isinstance(result, SegmentResult):
        return section | _structures(result)
    return section


def _nuclei(result: CountResult) -> dict[str, Any]:
    members, scoring = result.members(Scope()), result.scoring
    positive = result.grades()[members] > 0
    x, y = (result.column(axis)[members] for axis in "xy")
    heat, top = heat_map(x, y, positive, *result.frame[2:])
    grades = {"2+": scoring.moderate, "3+": scoring.strong}
    return {
        "heat_map": data_uri(heat),
        "heat_top": top,
        "hot_spots": [(spot, _crop(result, spot)) for spot in result.hot_spots().values()],
        "histograms": [
            histogram(
                "Positivity of all nuclei",
                result.column("positivity")[members],
                {"cut-off": result.threshold},
            ),
            histogram(
                "DAB optical density of positive nuclei",
                result.column("dab_od")[members][positive],
                grades,
            ),
        ],
    }


def _crop(result: Result, spot: HotSpot) -> str:
    disc = shapely.Point(spot.x, spot.y).buffer(spot.radius)
    bounds = Box.around(*disc.buffer(spot.radius / 20).bounds).clipped(result.frame)
    downsample = max(bounds.shape) / CROP_SIDE
    box = Box(*(int(edge / downsample) for edge in bounds))
    overlay = result.draw(box, downsample)
    overlay.outline([disc], HOT_SPOT_COLOUR, 2)
    mpp = None if result.run.mpp_is_estimated else result.run.mpp * downsample
    return data_uri(overlay.finish(result.pixels(box, downsample), {}, mpp))


def _structures(result: SegmentResult) -> dict[str, Any]:
    table, cells = result.ranked(), result.fat_cells["diameter_um"]
    largest = zip(*(values[:LARGEST_STRUCTURES].tolist() for values in table.values()), strict=True)
    sizes = {
        "Diameter of structures (µm)": table["diameter_um"],
        "Diameter of fat cells (µm)": cells,
    }
    return {
        "kinds": result.legend,
        "largest": [dict(zip(table, row, strict=True)) for row in largest],
        "meetings": _meetings(result.neighbours, result.edited.kinds),
        "histograms": [
            histogram(title, values, {}) for title, values in sizes.items() if len(values)
        ],
    }


def _meetings(pairs: Table, kinds: list[str]) -> list[tuple[str, str, int, int, float, float]]:
    """For each two kinds: pairs, touching pairs, their shared border, and the median gap."""
    names, rows = np.sort(np.array(kinds)[np.column_stack([pairs["a"], pairs["b"]])], axis=1), []
    for one, other in sorted(set(map(tuple, names.tolist()))):
        own = pairs[(names[:, 0] == one) & (names[:, 1] == other)]
        border, gap = own["shared_border_um"], float(np.median(own["distance_um"]))
        rows.append((one, other, len(own), int((border > 0).sum()), float(border.sum()), gap))
    return rows
