"""Choosing and reading the marked parts of images, within a bound on memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest

import numpy as np
import shapely

from hemalum.arrays import Integers, Labels
from hemalum.geometry.box import Box
from hemalum.io.label_images import sample_labels
from hemalum.io.marks import Marks, paint
from hemalum.pipelines.tissue_marks import Meaning
from hemalum.structures.pieces import connect

CELL, MARGIN = 384, 48
MAX_CELLS = 160
"""With their margins, about 250 MB of lessons."""
MAX_FIELD = 2048
"""A larger image on the model's grid is read only around its marks."""
STROKE_UM = 12.0
"""Narrower outlines are a brush's strokes, whose ends are no borders."""
SAME_OBJECT = 0.2
"""Outlines of one class that share this much of the smaller one mark one object."""


@dataclass(frozen=True)
class Painter:
    """One image's marks on the model's grid, whose pixels are `downsample` of its own wide."""

    marks: Marks
    meaning: Meaning
    downsample: float
    mpp: float

    @property
    def whole(self) -> Box:
        return Box(0, 0, *(math.ceil(side / self.downsample) for side in self.marks.size))

    @property
    def is_slide(self) -> bool:
        return max(self.whole.shape) > MAX_FIELD

    def cells(self) -> list[tuple[Box, set[int]]]:
        """Those that can teach something, each with the classes that are marked in or by it."""
        longest = max(self.whole.shape)
        cells = self.whole.split(math.ceil(longest / math.ceil(longest / CELL)))
        found = [(cell, self._classes_in(cell.grown(MARGIN))) for cell in cells]
        rest = {self.meaning.rest} if self.meaning.rest and not self.is_slide else set()
        return [(cell, classes or rest) for cell, classes in found if classes or rest]

    def paint(self, box: Box) -> tuple[Labels, Labels]:
        """Each pixel's class from 1, and its object; both are 0 where that is not known."""
        if self.marks.raster is not None:
            classes, objects = self._sample(box, self.marks.raster)
            return np.where(classes, classes, self.meaning.rest).astype(np.int32), objects
        near = self._near(box)
        shapes = [self.marks.annotations[i] for i in near]
        shown = paint(shapes, (near + 1).tolist(), box, self.downsample)
        classes = np.append(self.meaning.rest, self._classes)[shown].astype(np.int32)
        exclusions = [replace(a, excluded=False) for a in shapes if a.excluded]
        classes[paint(exclusions, [1] * len(exclusions), box, self.downsample) > 0] = 0
        return classes, np.append(0, self._objects)[shown].astype(np.int32)

    def _sample(self, box: Box, raster: Integers) -> tuple[Integers, Labels]:
        sides = zip(raster.shape[::-1], self.marks.size, strict=True)
        values = sample_labels(raster, box, *(self.downsample * a / b for a, b in sides))
        if self.meaning.values is None:
            return (values > 0).astype(np.int32), values.astype(np.int32)
        return np.searchsorted([0, *self.meaning.values], values), np.zeros(box.shape, np.int32)

    def _classes_in(self, box: Box) -> set[int]:
        if self.marks.raster is None:
            return set(self._classes[self._near(box)].tolist()) - {0}
        counts = np.bincount(self._sample(box, self.marks.raster)[0].ravel())
        return set(np.flatnonzero(counts).tolist()) - {0}

    def _near(self, box: Box) -> Integers:
        radii = self._radii.max(initial=0) + self.downsample
        return np.sort(
            self._tree.query(shapely.box(*box.scaled(self.downsample)), "dwithin", radii)
        )

    @cached_property
    def _radii(self) -> np.ndarray:
        return np.array([a.radius for a in self.marks.annotations])

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree([a.geometry for a in self.marks.annotations])

    @cached_property
    def _classes(self) -> Integers:
        codes = {name.casefold(): i for i, name in enumerate(self.meaning.classes, 1)}
        shapes = self.marks.annotations
        return np.array([0 if a.excluded else codes[str(a.label).casefold()] for a in shapes], int)

    @cached_property
    def _objects(self) -> Integers:
        """Each shape's object, from 1; 0 for strokes and points."""
        shapes = self._tree.geometries
        areas, pixel_um = shapely.area(shapes), self.mpp / self.downsample
        is_outline = 2 * areas * pixel_um > STROKE_UM * shapely.length(shapes)
        one, other = pairs = self._tree.query(shapes, "intersects")
        pairs = pairs[:, (one < other) & (self._classes[one] == self._classes[other])]
        shared = shapely.area(shapely.intersection(*shapes[pairs]))
        links = pairs[:, shared > SAME_OBJECT * areas[pairs].min(axis=0)]
        return (connect(len(shapes), links.T) + 1) * is_outline


def choose_patches(painters: Sequence[Painter], seed: int) -> list[list[Box]]:
    """For each image, the boxes to read. Classes take turns, so that a rare one is not lost."""
    cells = [(i, *found) for i, painter in enumerate(painters) for found in painter.cells()]
    order = np.random.default_rng(seed).permutation(len(cells)).tolist()
    kinds = range(1, len(painters[0].meaning.classes) + 1)
    queues = [[i for i in order if kind in cells[i][2]] for kind in kinds]
    turns = dict.fromkeys(i for turn in zip_longest(*queues) for i in turn if i is not None)
    boxes: list[list[Box]] = [[] for _ in painters]
    for image, cell, _ in (cells[i] for i in sorted(list(turns)[:MAX_CELLS])):
        boxes[image].append(cell.grown(MARGIN).clipped(painters[image].whole))
    return boxes
