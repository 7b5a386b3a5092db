"""Applying a user's regions and corrections to stored structures."""

from collections.abc import Iterable

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from hemalum.arrays import Labels, Mask
from hemalum.errors import InputError
from hemalum.geometry.box import Box
from hemalum.geometry.fill import fill
from hemalum.io.store import Store
from hemalum.results.corrections import (
    Correction,
    CutStructures,
    DeleteStructure,
    MergeStructures,
    RenameStructure,
)
from hemalum.structures.pieces import describe_pieces, join_pieces, label_pieces

MAX_NAME_LENGTH = 100


class EditedLabels:
    """The labels as the user sees them. The stored ones are never changed."""

    def __init__(
        self, store: Store, kinds: list[str], downsample: float, area: BaseGeometry | None
    ) -> None:
        self.kinds = list(kinds)
        """By label."""
        self.corrected: set[int] = set()
        self.missed: list[Correction] = []
        self._store, self._downsample, self._area = store, downsample, area
        self._after_cuts = Store.create()
        self._current = np.arange(len(kinds), dtype=np.int32)
        self._is_renumbered = False

    def boxes(self, near: Box | None = None) -> list[Box]:
        return self._store.boxes("labels", near)

    def read(self, box: Box) -> Labels:
        labels = self._read_uncropped(box)
        if self._area is not None:
            labels *= not self._area.is_empty and fill(self._area, box, self._downsample)
        return labels

    def apply(self, corrections: Iterable[Correction]) -> None:
        for correction in corrections:
            match correction:
                case DeleteStructure(x, y):
                    label = self._label_at(x, y)
                    self._renumber(label, 0)
                case RenameStructure(x, y, kind):
                    if not 0 < len(kind.strip()) <= MAX_NAME_LENGTH:
                        raise InputError(f"A kind's name has 1 to {MAX_NAME_LENGTH} characters.")
                    if label := self._label_at(x, y):
                        self.kinds[label] = kind.strip()
                case MergeStructures(x, y, other_x, other_y):
                    other = self._label_at(other_x, other_y)
                    if label := other and self._label_at(x, y):
                        self._renumber(other, label)
                case CutStructures(shape):
                    label = self._cut(shape)
                case _:
                    continue
            self.corrected.add(label)
            if not label:
                self.missed.append(correction)

    def _read_uncropped(self, box: Box) -> Labels:
        labels = self._store.read_raster("labels", box, np.int32)
        for place, chunk in self._after_cuts.chunks("labels", box):
            shared = place.clipped(box)
            labels[shared.within(box)] = chunk[shared.within(place)]
        return self._current.take(labels) if self._is_renumbered else labels

    def _label_at(self, x: float, y: float) -> int:
        column, row = int(x // self._downsample), int(y // self._downsample)
        return int(self._read_uncropped(Box(column, row, column + 1, row + 1)).item())

    def _renumber(self, old: int, new: int) -> None:
        self._current[self._current == old] = new
        self._is_renumbered = True

    def _cut(self, text: str) -> int:
        """The largest part of each structure keeps its label. Returns a new label, or 0."""
        line = shapely.from_wkt(text, on_invalid="ignore")
        if line is None or not np.isfinite(line.bounds).all():
            raise InputError("The cut is not valid well-known text.")
        stroke = line.buffer(self._downsample)
        reach = Box.around(*stroke.bounds).scaled(1 / self._downsample)
        cuts: dict[Box, Mask] = {b: fill(stroke, b, self._downsample) for b in self.boxes(reach)}
        under = [np.unique(self._read_uncropped(box)[cut]) for box, cut in cuts.items()]
        is_crossed = np.isin(np.arange(len(self.kinds)), np.concatenate([[], *under]))
        is_crossed[0] = False
        pieces, described, on_line = Store.create(), {}, {}
        for box in self.boxes():
            labels = self._read_uncropped(box)
            labels *= is_crossed[labels]
            if labels.any():
                cut = cuts.get(box, np.zeros(box.shape, bool))
                numbered = label_pieces(labels, cut)
                pieces.put("labels", box, numbered)
                described[box] = describe_pieces(labels, cut, numbered)
                on_line[box] = np.unique(numbered[cv2.dilate(cut.view("u1"), np.ones((3, 3))) > 0])
        if not described:
            return 0
        graph, numbers = join_pieces(described)
        parts = np.unique(np.concatenate([numbers[box][on_line[box]] for box in numbers]))
        new, seen, first_new = np.zeros(len(graph.codes), np.int32), set(), len(self.kinds)
        for part in parts[np.argsort(-graph.areas[parts], kind="stable")]:
            if (label := int(graph.codes[part])) and label in seen:
                new[part] = len(self.kinds)
                self.corrected |= {label, len(self.kinds)}
                self.kinds.append(self.kinds[label])
            seen.add(label)
        self._current = np.append(self._current, np.arange(first_new, len(self.kinds), dtype="i4"))
        for box, number in numbers.items():
            fresh = new[number][pieces.chunk("labels", box)]
            self._after_cuts.put("labels", box, np.where(fresh, fresh, self._read_uncropped(box)))
        return first_new if len(self.kinds) > first_new else 0
