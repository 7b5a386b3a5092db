"""The summary rows of a count."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from shapely.geometry.base import BaseGeometry

from hemalum.arrays import Floats
from hemalum.results.areas import ground_figures, tally_pixels
from hemalum.results.ledger import OK, Row
from hemalum.results.result import NO_TISSUE
from hemalum.scores.clinical import Counts, flag_counts, score_counts
from hemalum.tissue.mask import Ground

if TYPE_CHECKING:
    from hemalum.results.count import CountResult

NO_NUCLEI = "no nuclei were found"
NUDGE = 1.25
MAX_SWING = 10
"""Points by which the index may move when the cut-off is nudged both ways, before it is flagged."""


class Scope(NamedTuple):
    """An empty name stands for all."""

    region: str = ""
    tissue: str = ""


def summarise(result: "CountResult") -> list[Row]:
    rows = []
    for region, area in result.areas.scopes():
        mm2 = _ground_by_class(result, area)
        for number, tissue in enumerate(["", *result.run.classes]):
            rows.append(_row(result, Scope(region, tissue), mm2[number] if tissue else mm2.sum(0)))
    notes = list(result.run.warnings)
    if result.edits.missed:
        notes.append(f"{len(result.edits.missed)} corrections no longer meet a nucleus")
    rows[0]["warnings"] = "; ".join(filter(None, [*notes, rows[0]["warnings"]]))
    return rows


def _row(result: "CountResult", scope: Scope, mm2: Floats) -> Row:
    members, category = result.members(scope), result.scoring.category
    counts = Counts.of(result.grades()[members])
    ground, warnings = ground_figures(mm2)
    row: Row = {"status": OK, "warnings": "", **scope._asdict()}
    if counts.total:
        row |= score_counts(counts, category)
        whole, stained = (
            float(area.sum(where=members, dtype=float)) for area in result.stained_areas
        )
        row["area_percent"] = 100 * stained / whole if whole else None
        for size, spot in result.hot_spots(scope).items():
            row[f"hot_spot_{size}_index"] = spot.percent
        warnings += flag_counts(counts, category)
        if not 0 < result.threshold <= 1 and counts.positive in (0, counts.total):
            warnings.append(f"the cut-off {result.threshold:g} is out of range: try 0.05 to 0.5")
        low, high = (result.grades(result.threshold * f)[members] for f in (1 / NUDGE, NUDGE))
        if 100 * (np.count_nonzero(low) - np.count_nonzero(high)) > MAX_SWING * counts.total:
            warnings.append("many nuclei lie near the cut-off on positivity")
    else:
        row["status"] = NO_NUCLEI if ground["tissue_mm2"] else NO_TISSUE
    if not result.run.mpp_is_estimated:
        row |= ground
        if counts.total and ground["tissue_mm2"]:
            row["positive_per_mm2"] = counts.positive / ground["tissue_mm2"]
    return row | {"warnings": "; ".join(warnings), "threshold": result.threshold}


def _ground_by_class(result: "CountResult", area: BaseGeometry | None) -> Floats:
    """Areas in mm2, with a row per tissue class (0 for none) and a column per `Ground`."""
    run, store = result.run, result.store
    cells = np.zeros((len(run.classes) + 1, len(Ground)))
    for box, codes in store.chunks("ground"):
        if run.classes:
            codes = codes + len(Ground) * store.read_raster("classes", box, np.int32)
        cells += tally_pixels(codes, cells.size, box, run, area).reshape(cells.shape)
    return cells * (run.mpp * run.downsample / 1000) ** 2
