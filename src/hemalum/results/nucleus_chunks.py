"""Stored nuclei: the few columns that every figure needs in memory, the rest read by chunk."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from hemalum.arrays import Integers, Mask, Table
from hemalum.geometry.box import Box
from hemalum.geometry.outlines import Outlines
from hemalum.io.store import Store
from hemalum.nuclei.measure import COLUMNS
from hemalum.results.corrections import AddNucleus, ClassifyNucleus, Correction, DeleteNucleus

STORED = np.dtype([*((name, "f4") for name in COLUMNS), ("tissue", "u1")])
"""x and y are in full-resolution pixels; `tissue` numbers the run's classes from 1."""
IN_MEMORY = ("x", "y", "positivity", "dab_od", "tissue")
CLICK_REACH_UM = 6.0
SAME_NUCLEUS_UM = 2.0
ADDED_RADIUS_UM = 3.5


def put_nuclei(store: Store, box: Box, table: Table, outlines: Outlines) -> None:
    for layer, array in ("nuclei", table), ("points", outlines.points), ("starts", outlines.starts):
        store.put(layer, box, array)


class NucleusChunks:
    """Rows are numbered through the chunks, whose order does not depend on the tiles."""

    def __init__(self, store: Store) -> None:
        self._store = store
        boxes = store.boxes("nuclei")
        ends = np.cumsum([0, *(len(store.chunk("starts", box)) - 1 for box in boxes)]).tolist()
        self.rows = {box: slice(*ends[i : i + 2]) for i, box in enumerate(boxes)}
        self.count: int = ends[-1]
        self.columns = {name: np.empty(self.count, STORED[name]) for name in IN_MEMORY}
        for box, rows in self.rows.items():
            table = self.table(box)
            for name, column in self.columns.items():
                column[rows] = table[name]

    def near(self, box: Box | None = None) -> Iterator[tuple[Box, slice]]:
        return ((each, self.rows[each]) for each in self._store.boxes("nuclei", box))

    def table(self, box: Box) -> Table:
        return self._store.chunk("nuclei", box)

    def outlines(self, box: Box) -> Outlines:
        return Outlines(self._store.chunk("points", box), self._store.chunk("starts", box))


@dataclass
class Edits:
    """What corrections do to the stored rows. Added nuclei are numbered after those."""

    added: Table = field(default_factory=lambda: np.empty(0, STORED))
    deleted: set[int] = field(default_factory=set)
    classes: dict[int, bool] = field(default_factory=dict)
    missed: list[Correction] = field(default_factory=list)
    """Corrections that found no nucleus at their place."""

    def added_outlines(self, mpp: float) -> Outlines:
        angles = np.arange(12) * np.pi / 6
        ring = np.column_stack([np.cos(angles), np.sin(angles)]) * ADDED_RADIUS_UM / mpp
        centres = np.column_stack([self.added["x"], self.added["y"]])
        points = (centres[:, None] + ring).reshape(-1, 2)
        return Outlines(points, np.arange(len(centres) + 1) * len(ring))


def edit_nuclei(chunks: NucleusChunks, corrections: Iterable[Correction], mpp: float) -> Edits:
    edits = Edits()
    for correction in corrections:
        if not isinstance(correction, AddNucleus | ClassifyNucleus | DeleteNucleus):
            continue
        is_addition = isinstance(correction, AddNucleus)
        reach = (SAME_NUCLEUS_UM if is_addition else CLICK_REACH_UM) / mpp
        row = nearest_row(chunks, edits, correction.x, correction.y, reach)
        if row is None and is_addition:  # Otherwise a later run has found it by itself.
            row, new = chunks.count + len(edits.added), np.zeros(1, STORED)
            new[list(COLUMNS)] = (correction.x, correction.y, *[np.nan] * (len(COLUMNS) - 2))
            edits.added = np.append(edits.added, new)
        if row is None:
            edits.missed.append(correction)
        elif isinstance(correction, DeleteNucleus):
            edits.deleted.add(row)
        else:
            edits.classes[row] = correction.positive
    return edits


def nearest_row(
    chunks: NucleusChunks, edits: Edits, x: float, y: float, reach: float
) -> int | None:
    spans = [
        rows for _, rows in chunks.near(Box.around(x - reach, y - reach, x + reach, y + reach))
    ]
    stored: Integers = np.concatenate([np.arange(0), *(np.arange(s.start, s.stop) for s in spans)])
    rows = np.append(stored, chunks.count + np.arange(len(edits.added)))
    xs, ys = (np.append(chunks.columns[axis][stored], edits.added[axis]) for axis in "xy")
    distances = np.hypot(xs - x, ys - y)
    is_near: Mask = (distances <= reach) & ~np.isin(rows, list(edits.deleted))
    return int(rows[is_near][distances[is_near].argmin()]) if is_near.any() else None
