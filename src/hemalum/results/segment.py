"""The result of `segment`."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from hemalum.arrays import Labels, Table
from hemalum.errors import InputError, UsageError
from hemalum.figures.overlay import PALETTE, Colour, Overlay
from hemalum.geometry.box import Box
from hemalum.io.geojson import Features, write_geojson
from hemalum.io.label_images import sample_labels
from hemalum.io.pyramid import BLOCK, Block, LabelPyramid
from hemalum.io.tables import write_columns
from hemalum.results import structure_tables
from hemalum.results.areas import ground_figures, tally_pixels
from hemalum.results.ledger import OK, Row
from hemalum.results.result import NO_TISSUE, Result
from hemalum.results.structure_edits import EditedLabels
from hemalum.results.structure_tables import Columns
from hemalum.settings.run import Execution
from hemalum.structures.kinds import BACKGROUND, Kind
from hemalum.tiling.runners import run_tasks
from hemalum.tissue.mask import Ground

LABELS, TABLE, OUTLINES = "labels.tif", "structures.csv", "structures.geojson"
NEIGHBOURS, FAT_CELLS = "neighbours.csv", "fat_cells.csv"
BUILT_IN_KINDS = [kind.name.lower() for kind in Kind if kind not in BACKGROUND]


class SegmentResult(Result):
    EXPORTS = LABELS, TABLE, OUTLINES, NEIGHBOURS, FAT_CELLS

    def __repr__(self) -> str:
        return f"<SegmentResult {self.name}: {len(self.structures['id'])} structures>"

    @property
    def grid(self) -> Box:
        """The box of the stored rasters."""
        return Box(0, 0, *(int(np.ceil(side / self.run.downsample)) for side in self.frame[2:]))

    @property
    def grid_mpp(self) -> float:
        return self.run.mpp * self.run.downsample

    @property
    def labels(self) -> Labels:
        """At the image's size; 0 is stroma or glass. For a slide, use `read_labels`."""
        return self.read_labels(self.frame)

    def read_labels(self, box: tuple[int, int, int, int]) -> Labels:
        """The labels of (left, top, right, bottom), in full-resolution pixels."""
        step, wanted = 1 / self.run.downsample, Box(*box)
        shown = wanted.scaled(step).clipped(self.grid)
        return sample_labels(self.edited.read(shown), wanted, step, step, origin=shown[:2])

    @cached_property
    def polygons(self) -> NDArray[Any]:
        """A Shapely geometry for each label; empty for 0 and for absent labels."""
        return structure_tables.trace_structures(self)

    @cached_property
    def structures(self) -> Columns:
        """The columns of structures.csv. `pandas.DataFrame` takes them as they are."""
        return structure_tables.measure_structures(self)

    @cached_property
    def neighbours(self) -> Table:
        return structure_tables.measure_neighbours(self)

    @cached_property
    def fat_cells(self) -> Columns:
        return structure_tables.measure_fat_cells(self)

    def ranked(self, by: str = "area_um2") -> Columns:
        """`structures`, from the highest value of a column to the lowest."""
        if by not in self.structures:
            raise UsageError(f"{by!r} is not one of the columns {', '.join(self.structures)}.")
        order = np.argsort(self.structures[by], kind="stable")[::-1]
        return {name: values[order] for name, values in self.structures.items()}

    @cached_property
    def edited(self) -> EditedLabels:
        names = [kind.name.lower() for kind in Kind] + self.run.classes
        kinds = [names[code] for code in self.store.get("kinds", list[int])]
        edited = EditedLabels(self.store, kinds, self.run.downsample, self.areas.whole)
        edited.apply(self.corrections)
        return edited

    def _check_last_correction(self) -> None:
        if self.edited.missed and self.edited.missed[-1] is self.corrections[-1]:
            raise InputError("There is no structure at that place, or the line does not part one.")

    @cached_property
    def kinds(self) -> list[str]:
        """Those that the method can give, then those that the user named."""
        return list(dict.fromkeys([*(self.run.classes or BUILT_IN_KINDS), *self.edited.kinds[1:]]))

    @cached_property
    def summary(self) -> list[Row]:
        rows = [self._row(*scope) | self._provenance() for scope in self.areas.scopes()]
        notes = [*self.run.warnings, rows[0]["warnings"]]
        if self.edited.missed:
            notes.append(f"{len(self.edited.missed)} corrections no longer meet a structure")
        rows[0]["warnings"] = "; ".join(filter(None, notes))
        return rows

    def _row(self, region: str, area: BaseGeometry | None) -> Row:
        names, step = np.array(self.edited.kinds), self.run.downsample
        ground, pixels = np.zeros(len(Ground)), np.zeros(len(names))
        for box in self.edited.boxes(area and Box.around(*area.bounds).scaled(1 / step)):
            ground += tally_pixels(
                self.store.chunk("tissue", box), len(ground), box, self.run, area
            )
            pixels += tally_pixels(self.edited.read(box), len(pixels), box, self.run, area)
        pixels[0], pixel_mm2 = 0, (self.grid_mpp / 1000) ** 2
        figures, warnings = ground_figures(ground * pixel_mm2)
        row: Row = {"status": OK, "warnings": "; ".join(warnings), "region": region}
        if not (tissue := ground[Ground.TISSUE]):
            return row | figures | {"status": NO_TISSUE}
        row |= {"structures": int(np.count_nonzero(pixels))} | figures
        row["outside_structures_percent"] = 100 * max(0, 1 - pixels.sum() / tissue)
        for kind in self.kinds:
            own = pixels[names == kind]
            row[f"{kind}_count"] = int(np.count_nonzero(own))
            row[f"{kind}_area_mm2"] = own.sum() * pixel_mm2
            row[f"{kind}_percent_of_tissue"] = 100 * own.sum() / tissue
        return {name: v.item() if isinstance(v, np.generic) else v for name, v in row.items()}

    @property
    def legend(self) -> dict[str, Colour]:
        present = set(self.edited.kinds[1:])
        return {k: PALETTE[i % len(PALETTE)] for i, k in enumerate(self.kinds) if k in present}

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree(self.polygons)

    def _paint(self, overlay: Overlay) -> None:
        near = np.sort(self._tree.query(shapely.box(*overlay.shown)))
        kinds = np.array(self.edited.kinds)[near]
        width = 1 + (overlay.downsample < 2 * self.run.downsample)
        for kind, colour in self.legend.items():
            overlay.outline(self.polygons[near[kinds == kind]], colour, width, tint=True)

    def _export(self, folder: Path) -> list[Path]:
        def write(name: str, columns: Any, names: Any) -> Path:
            write_columns(folder / name, list(names), [columns])
            return folder / name

        def outlines() -> list[Path]:
            self.export_geojson(folder / OUTLINES)
            return [folder / OUTLINES, write(TABLE, self.structures, self.structures)]

        def others() -> list[Path]:
            files = [write(NEIGHBOURS, self.neighbours, self.neighbours.dtype.names)]
            if len(self.fat_cells["x"]):
                files.append(write(FAT_CELLS, self.fat_cells, self.fat_cells))
            return files

        is_slide = len(self.edited.boxes()) > 4
        execution = Execution(workers=self._workers if is_slide else 1)
        files = run_tasks(lambda part: part(), [outlines, others], execution)
        return [*(path for paths in files for path in paths), self._write_labels(folder, execution)]

    def _write_labels(self, folder: Path, execution: Execution) -> Path:
        pyramid = LabelPyramid(*self.frame[2:], self.run.mpp, len(self.edited.kinds))

        def encode(box: Box) -> Block:
            shown = box.scaled(1 / self.run.downsample).clipped(self.grid)
            labels = self.edited.read(shown)
            return pyramid.encode(box, labels, downsample=self.run.downsample, shown=shown)

        pyramid.write(folder / LABELS, run_tasks(encode, pyramid.blocks(2 * BLOCK), execution))
        return folder / LABELS

    def export_geojson(self, path: Path, *, shift: tuple[int, int] = (0, 0)) -> None:
        table = dict(self.structures)
        ids, kinds = table.pop("id"), table.pop("kind")
        shapes = shapely.transform(self.polygons[ids], lambda points: points + shift)
        names = [f"{kind} {number}" for kind, number in zip(kinds, ids, strict=True)]
        del table["x"], table["y"]
        table = {
            "Area µm^2": table.pop("area_um2"),
            "Perimeter µm": table.pop("perimeter_um"),
        } | table
        write_geojson(path, [Features(shapes, "annotation", kinds, names, table)])
