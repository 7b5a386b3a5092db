"""The result of `count`."""

from collections.abc import Iterator
from functools import cached_property
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hemalum.arrays import Classes, Floats, Mask, Table
from hemalum.errors import InputError
from hemalum.figures.overlay import NEGATIVE, PALETTE, POSITIVE, Colour, Overlay
from hemalum.geometry.box import Box
from hemalum.geometry.outlines import Outlines
from hemalum.io.label_images import sample_labels
from hemalum.results.areas import points_inside
from hemalum.results.count_figures import Scope, summarise
from hemalum.results.ledger import Row
from hemalum.results.nucleus_chunks import (
    CLICK_REACH_UM,
    Edits,
    NucleusChunks,
    edit_nuclei,
    nearest_row,
)
from hemalum.results.nucleus_files import (
    EXPORTS,
    MAX_OUTLINES,
    Batch,
    export_hot_spots,
    export_nuclei,
    nucleus_table,
    write_nuclei,
)
from hemalum.results.result import Result
from hemalum.scores.clinical import Counts, grade_nuclei
from hemalum.scores.hot_spots import SIZES, HotSpot, find_hot_spot
from hemalum.settings.run import Execution, take_settings
from hemalum.settings.scores import ScoreSettings
from hemalum.tiling.runners import run_tasks

MAX_OUTLINED_MPP = 1.5
CLASS_COLOURS = [PALETTE[i] for i in (1, 6, 3, 4, 5)]
DOT_UM = 5.0
NO_NUCLEUS = "There is no nucleus at that place."


class CountResult(Result):
    EXPORTS = EXPORTS

    def __repr__(self) -> str:
        return f"<CountResult {self.name}: {self.positive} positive, {self.negative} negative>"

    @property
    def positive(self) -> int:
        return self.counts().positive

    @property
    def negative(self) -> int:
        return self.counts().negative

    @property
    def index(self) -> float | None:
        """The percentage of positive nuclei; None if there are no nuclei."""
        counts = self.counts()
        return float(counts.percent) if counts.total else None

    @property
    def threshold(self) -> float:
        given = self.run.settings.get("threshold")
        return (self.run.cutoff or 0.0) if given is None else given

    @property
    def scoring(self) -> ScoreSettings:
        return take_settings(ScoreSettings, dict(self.run.settings))

    @cached_property
    def nuclei(self) -> dict[str, NDArray[Any]]:
        """The columns of nuclei.csv. `pandas.DataFrame` takes them as they are."""
        tables = [nucleus_table(batch, self.run, self.areas) for batch in self.batches()]
        return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}

    @cached_property
    def summary(self) -> list[Row]:
        return [row | self._provenance() for row in summarise(self)]

    def counts(self, scope: Scope | None = None, *, threshold: float | None = None) -> Counts:
        """With `threshold`, what the counts would be at that cut-off."""
        return Counts.of(self.grades(threshold)[self.members(scope or Scope())])

    def grades(self, threshold: float | None = None) -> Classes:
        """Of every row, counted or not."""
        if threshold is None:
            return self._grades
        positive = self.column("positivity") >= np.float32(threshold)
        positive[list(self.edits.classes)] = list(self.edits.classes.values())
        return grade_nuclei(positive, self.column("dab_od"), self.scoring)

    @cached_property
    def _grades(self) -> Classes:
        return self.grades(self.threshold)

    def is_positive_at(self, x: float, y: float) -> bool:
        """Of the nucleus that a correction at this place would meet."""
        row = nearest_row(self._read_chunks, self.edits, x, y, CLICK_REACH_UM / self.run.mpp)
        if row is None:
            raise InputError(NO_NUCLEUS)
        return bool(self._grades[row])

    def column(self, name: str) -> NDArray[Any]:
        stored, added = self._read_chunks.columns[name], self.edits.added[name]
        return np.append(stored, added) if len(added) else stored

    def members(self, scope: Scope) -> Mask:
        """Which rows count in a region and a tissue class."""
        members = self._counted
        if scope.region:
            area = self.areas.regions[scope.region]
            members = members & points_inside(area, self.column("x"), self.column("y"))
        if scope.tissue:
            members = members & (self.column("tissue") == self.run.classes.index(scope.tissue) + 1)
        return members

    def hot_spots(self, scope: Scope | None = None) -> dict[int, HotSpot]:
        """By their number of nuclei, for the sizes that there are enough nuclei for."""
        scope = scope or Scope()
        if scope not in self._hot_spots:
            members = self.members(scope)
            rows = slice(None) if members.all() else members
            nuclei = self.column("x")[rows], self.column("y")[rows], self._grades[rows] > 0
            self._hot_spots[scope] = {n: s for n in SIZES if (s := find_hot_spot(*nuclei, n))}
        return self._hot_spots[scope]

    @cached_property
    def _hot_spots(self) -> dict[Scope, dict[int, HotSpot]]:
        return {}

    @cached_property
    def stained_areas(self) -> tuple[Floats, Floats]:
        """Each row's area and the positive part of it."""
        areas = np.zeros((2, len(self._counted)), np.float32)
        for box, rows in self._read_chunks.near():
            table = self._read_chunks.table(box)
            areas[:, rows] = table["area_um2"], table["area_um2"] * table["positive_fraction"]
        return areas[0], areas[1]

    @cached_property
    def _read_chunks(self) -> NucleusChunks:
        return NucleusChunks(self.store)

    @cached_property
    def edits(self) -> Edits:
        edits = edit_nuclei(self._read_chunks, self.corrections, self.run.mpp)
        for nucleus in edits.added if self.run.classes else ():
            x, y = (int(nucleus[axis] / self.run.downsample) for axis in "xy")
            nucleus["tissue"] = self.store.read_raster(
                "classes", Box(x, y, x + 1, y + 1), "u1"
            ).item()
        return edits

    @cached_property
    def _counted(self) -> Mask:
        x, y, area = self.column("x"), self.column("y"), self.areas.whole
        counted = np.ones(len(x), bool) if area is None else points_inside(area, x, y)
        counted[list(self.edits.deleted)] = False
        return counted

    def _check_last_correction(self) -> None:
        super()._check_last_correction()
        if self.edits.missed and self.edits.missed[-1] is self.corrections[-1]:
            raise InputError(NO_NUCLEUS)

    def batches(self, near: Box | None = None) -> Iterator[Batch]:
        """The counted nuclei, a chunk at a time; the last batch holds those added by hand."""
        chunks, edits = self._read_chunks, self.edits
        for box, rows in chunks.near(near):
            yield self._batch(rows, chunks.table(box), chunks.outlines(box))
        added = slice(chunks.count, len(self._counted))
        yield self._batch(added, edits.added, edits.added_outlines(self.run.mpp))

    def _batch(self, rows: slice, table: Table, outlines: Outlines) -> Batch:
        kept = np.flatnonzero(self._counted[rows])
        numbers = kept + rows.start
        if len(kept) < len(table):
            table, outlines = table[kept], outlines.select(kept)
        corrected = np.isin(numbers, list(self.edits.classes))
        return Batch(numbers + 1, table, outlines, self._grades[numbers], corrected)

    @property
    def legend(self) -> dict[str, Colour]:
        classes = zip(self.run.classes, cycle(CLASS_COLOURS))
        return {"positive": POSITIVE, "negative": NEGATIVE} | dict(classes)

    def _tint_classes(self, overlay: Overlay) -> None:
        step, codes = (
            overlay.downsample / self.run.downsample,
            np.zeros(overlay.box.shape, np.uint8),
        )
        for box, chunk in self.store.chunks("classes", overlay.box.scaled(step)):
            part = Box(*(round(edge / step) for edge in box)).clipped(overlay.box)
            codes[part.within(overlay.box)] = sample_labels(chunk, part, step, step, origin=box[:2])
        overlay.wash(codes, [self.legend[name] for name in self.run.classes])

    def _paint(self, overlay: Overlay) -> None:
        mpp = self.run.mpp * overlay.downsample
        near = overlay.shown.grown(round(20 / self.run.mpp))
        if self.run.classes:
            self._tint_classes(overlay)
        if mpp > MAX_OUTLINED_MPP:
            spans = [rows for _, rows in self._read_chunks.near(near)]
            x, y, side = self.column("x"), self.column("y"), max(1, round(DOT_UM / mpp))
            for rows in [*_joined(spans), slice(self._read_chunks.count, None)]:
                kept = self._counted[rows]
                choice = self._grades[rows][kept].clip(max=1)
                overlay.dots(x[rows][kept], y[rows][kept], [NEGATIVE, POSITIVE], choice, side)
            return
        for batch in self.batches(near):
            x, y = batch.table["x"], batch.table["y"]
            seen = (x > near.left) & (x < near.right) & (y > near.top) & (y < near.bottom)
            for chosen, colour in (batch.grades == 0, NEGATIVE), (batch.grades > 0, POSITIVE):
                overlay.rings(batch.outlines.select(chosen & seen), colour, 1 + (mpp < 0.35))

    def _export(self, folder: Path) -> list[Path]:
        # Writing text holds the GIL and hot spots do not, so on a slide the two overlap.
        execution = Execution(workers=self._workers if len(self._grades) > MAX_OUTLINES else 1)
        parts = run_tasks(
            lambda write: write(self, folder), [export_nuclei, export_hot_spots], execution
        )
        return [path for paths in parts for path in paths]

    def export_geojson(self, path: Path, *, shift: tuple[int, int] = (0, 0)) -> None:
        write_nuclei(self, path, shift)


def _joined(spans: list[slice], longest: int = 200_000) -> list[slice]:
    """Fewer and longer spans of the same rows."""
    joined = spans[:1]
    for span in spans[1:]:
        if joined[-1].stop == span.start and span.stop - joined[-1].start < longest:
            joined[-1] = slice(joined[-1].start, span.stop)
        else:
            joined.append(span)
    return joined
