"""Reading marks of tissue classes, and working out what the user meant by them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeAlias

import cv2
import numpy as np

from hemalum.arrays import Integers
from hemalum.errors import InputError, UsageError
from hemalum.io.annotations.reading import Annotation, read_annotations
from hemalum.io.images.image import Image
from hemalum.io.label_images import LABEL_SUFFIXES, sample_labels
from hemalum.io.marks import Marks, classed, read_painted, require_inside
from hemalum.learning.tissue import is_background
from hemalum.pipelines.tissue_model import MAX_CLASSES
from hemalum.structures.pieces import label_pieces

LabelMeaning: TypeAlias = Literal["classes", "objects"]
Unmarked: TypeAlias = Literal["background", "unknown"]

BACKGROUND, UNNAMED = "background", "structure"
REGION_NAMES = ("region", "region*", "roi")
USUAL_CLASSES = 6
"""More values than this, each in one piece, are taken for objects."""
ONE_PIECE = 0.9
"""The share of a value's pixels that its largest piece holds, and of values of which that holds."""
SCRIBBLED = 0.2
"""Label images with a smaller share painted are scribbles."""
ANALYSED_SIDE = 2048


@dataclass(frozen=True, kw_only=True)
class Meaning:
    """How a set of marks is understood."""

    classes: list[str]
    rest: int
    """The class of unmarked pixels, from 1; 0 if they are unknown."""
    values: list[int] | None = None
    """In label images of classes, the value of each. Otherwise every value is of the first."""
    notes: list[str]


def read_tissue_marks(path: Path, image: Image, downsample: float) -> Marks:
    """Unlike other marks, these need no class, and a label image may have any number of values."""
    size = image.width, image.height
    if path.suffix.lower() in LABEL_SUFFIXES:
        raster, finest = read_painted(path, image.name, size), image.box(downsample / 2)
        if raster.size > finest.area:
            height, width = raster.shape
            raster = sample_labels(raster, finest, width / finest.width, height / finest.height)
        return Marks.of_raster(path, size, raster)
    found = read_annotations(path, offset=image.offset)
    found = [a for a in found if not a.detected] or found
    annotations = classed(found)
    if all(a.excluded for a in annotations):
        annotations = [replace(a, label=a.label or UNNAMED) for a in found]
    require_inside(annotations, path, image.name, size)
    return Marks(path, size, annotations)


def understand(
    marks: Sequence[Marks],
    *,
    labels: LabelMeaning | None = None,
    unmarked: Unmarked | None = None,
    names: Sequence[str] = (),
) -> tuple[list[Marks], Meaning]:
    """The marks as they are to be painted, and their meaning. One reading holds for all images."""
    painted = [each for each in marks if each.raster is not None]
    if painted and len(painted) < len(marks):
        drawn = next(each for each in marks if each.raster is None)
        raise InputError(
            f"{painted[0].path.name} is a label image, but {drawn.path.name} holds shapes. "
            "Give all the marks in one of these forms."
        )
    if not any(each.values or any(not a.excluded for a in each.annotations) for each in marks):
        raise InputError(f"Nothing is marked in {_files(marks)}. Outline or scribble some tissue.")
    if painted:
        meaning = _understand_painted(marks, labels, unmarked, names)
    elif labels or names:
        raise UsageError("--labels and --names are for label images, but these marks are shapes.")
    else:
        marks, meaning = _understand_drawn(marks, unmarked)
    if len(meaning.classes) < 2:
        raise InputError(
            f"Only {meaning.classes[0]} is marked in {_files(marks)}, so there is nothing to tell "
            "it from. Mark a second class, such as stroma, or outline all of the first."
        )
    if len(meaning.classes) > MAX_CLASSES:
        raise InputError(
            f"{_files(marks)}: there are {len(meaning.classes)} classes, and the limit is "
            f"{MAX_CLASSES}. Give all marks of one kind of tissue the same class."
        )
    return list(marks), meaning


def _understand_drawn(
    marks: Sequence[Marks], unmarked: Unmarked | None
) -> tuple[list[Marks], Meaning]:
    notes, given = [], _classes(marks)
    regions = [name for name in given if name.casefold() in REGION_NAMES]
    if regions and len(regions) < len(given):
        # The smaller shapes are painted over a region, which leaves their background.
        is_whole = unmarked == "background" or (not unmarked and len(given) - len(regions) == 1)
        role = BACKGROUND if is_whole else None
        marks = [m.renamed(lambda n: role if n.casefold() in REGION_NAMES else n) for m in marks]
        if is_whole:
            notes.append(f"What is unmarked inside a {regions[0]} outline is background.")
        unmarked = "unknown"
    classes = _classes(marks)
    shapes = [a for each in marks for a in each.annotations if not a.excluded]
    outlines = sum(a.geometry.area > 0 for a in shapes)
    is_complete = outlines > len(shapes) / 2 and (len(classes) == 1 or _is_export(shapes, classes))
    notes.insert(0, f"Marks: {outlines:,} outlines, {len(shapes) - outlines:,} strokes or points.")
    return list(marks), _with_rest(classes, unmarked, is_complete, notes)


def _is_export(shapes: Sequence[Annotation], classes: Sequence[str]) -> bool:
    """`segment` outlines all but the background, and names each outline like "duct 12"."""
    named = [re.fullmatch(rf"{re.escape(a.label or '')} \d+", a.name or "") for a in shapes]
    is_usual = sum(map(bool, named)) > len(shapes) / 2
    return is_usual and not any(is_background(name, classes) for name in classes)


def _understand_painted(
    marks: Sequence[Marks],
    labels: LabelMeaning | None,
    unmarked: Unmarked | None,
    names: Sequence[str],
) -> Meaning:
    values = sorted({value for each in marks for value, _ in each.values})
    rasters = [_reduced(each.raster) for each in marks if each.raster is not None]
    is_sparse = (
        np.mean([np.mean(raster > 0) for raster in rasters if raster.any()] or 0) < SCRIBBLED
    )
    if len(values) == 1:
        note, count = "Marks: masks of one class.", 1
    elif (labels or _guess_labels(marks, rasters)) == "objects":
        note, count = "Marks: label images with a value per object (else: --labels classes).", 1
    else:
        note = "Marks: label images with a value per class (else: --labels objects)."
        count = len(values)
    if names and not len(names) == len({name.casefold() for name in names if name}) == count:
        raise UsageError(
            f"--names needs {count} different names here"
            + (f", for the values {', '.join(map(str, values))}." if count > 1 else ".")
        )
    if count == 1:
        return _with_rest([*names] or [UNNAMED], unmarked, True, [note])
    classes = [*names] or [f"class {value}" for value in values]
    notes = [note] if names else [note, "Name the classes, in the values' order, with --names."]
    return replace(_with_rest(classes, unmarked, not is_sparse, notes), values=values)


def _guess_labels(marks: Sequence[Marks], rasters: Sequence[Integers]) -> LabelMeaning:
    most = max(len(each.values) for each in marks)
    if most > MAX_CLASSES:
        return "objects"
    if np.concatenate([_in_one_piece(raster) for raster in rasters]).mean() < ONE_PIECE:
        return "classes"
    if most > USUAL_CLASSES:
        return "objects"
    if all(_is_strokes(raster) for raster in rasters):
        return "classes"
    raise InputError(
        f"In {_files(marks)} there are few values and each is in one piece, so they could be "
        "classes or objects. Say which: --labels classes, or --labels objects."
    )


def _reduced(raster: Integers) -> Integers:
    step = 1 + max(raster.shape) // ANALYSED_SIDE
    return np.ascontiguousarray(raster[::step, ::step])


def _in_one_piece(raster: Integers) -> np.ndarray:
    pieces = label_pieces(raster, np.zeros(raster.shape, bool))
    areas = np.bincount(pieces.ravel())
    owners = np.empty(len(areas), raster.dtype)
    owners[pieces] = raster
    parts = (areas[owners == value] for value in np.unique(owners) if value)
    return np.array([part.max() >= ONE_PIECE * part.sum() for part in parts], bool)


def _is_strokes(raster: Integers) -> bool:
    """Whether what is painted is far longer than it is wide."""
    is_painted = (raster > 0).view(np.uint8)
    rim = np.count_nonzero(is_painted > cv2.erode(is_painted, np.ones((3, 3), np.uint8)))
    pieces = cv2.connectedComponents(is_painted)[0] - 1
    return bool(rim**2 >= 40 * pieces * is_painted.sum() and is_painted.mean() < SCRIBBLED)


def _with_rest(
    classes: list[str], unmarked: Unmarked | None, is_complete: bool, notes: list[str]
) -> Meaning:
    if unmarked == "unknown" or not (unmarked or is_complete):
        note = "Unmarked pixels are unknown (else: --unmarked background)."
        return Meaning(classes=classes, rest=0, notes=[*notes, note])
    folded = [name.casefold() for name in classes]
    if BACKGROUND not in folded:
        classes, folded = [*classes, BACKGROUND], [*folded, BACKGROUND]
    note = "Unmarked pixels are background (else: --unmarked unknown)."
    return Meaning(classes=classes, rest=folded.index(BACKGROUND) + 1, notes=[*notes, note])


def _classes(marks: Sequence[Marks]) -> list[str]:
    drawn = [a for each in marks for a in each.annotations if not a.excluded]
    return replace(marks[0], annotations=drawn).classes


def _files(marks: Sequence[Marks]) -> str:
    others = f" and {len(marks) - 1} more" if len(marks) > 1 else ""
    return marks[0].path.name + others
