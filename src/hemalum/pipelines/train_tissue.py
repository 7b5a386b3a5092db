"""Teaching named tissue classes from outlines, scribbles or label images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import get_args

import numpy as np
import shapely

from hemalum.errors import InputError, UsageError
from hemalum.geometry.box import Box
from hemalum.io.images.image import Image
from hemalum.io.images.opening import ImageLike, find_images, image_stem, open_image
from hemalum.io.marks import MARK_SUFFIXES, pair_marks
from hemalum.io.matching import Companions
from hemalum.learning.tissue import TissueModel, is_background
from hemalum.learning.tissue_lessons import MPP, Lesson, show_borders, steps_for, teach
from hemalum.pipelines.preparation import check_scale
from hemalum.pipelines.segment import COARSEST_MPP
from hemalum.pipelines.survey import survey
from hemalum.pipelines.tissue_marks import LabelMeaning, Unmarked, read_tissue_marks, understand
from hemalum.pipelines.tissue_model import write_tissue_model
from hemalum.pipelines.tissue_patches import Painter, choose_patches
from hemalum.results.segment import OUTLINES
from hemalum.tissue.stains import require_brightfield

MAX_CHECKED = 32
MAX_MISSED = 0.25
"""A warning is given when a larger share of a class's marked pixels gets another class."""


@dataclass(frozen=True, kw_only=True)
class TissueTraining:
    model: TissueModel
    notes: list[str]
    """How the marks were understood."""
    agreement: dict[str, float]
    """The share of each class's marked pixels that the model gives that class."""
    warnings: list[str]

    def save(self, path: str | PathLike[str]) -> None:
        write_tissue_model(Path(path), self.model)


def train_tissue(
    images: ImageLike | Sequence[str | PathLike[str]],
    marks: str | PathLike[str],
    *,
    mpp: float | None = None,
    labels: LabelMeaning | None = None,
    unmarked: Unmarked | None = None,
    names: Sequence[str] = (),
    steps: int | None = None,
    seed: int = 0,
    announce: Callable[[str], None] = lambda note: None,
) -> TissueTraining:
    """Learn tissue classes, for `segment(model=...)` and `count(tissue=...)`.

    `images` is an array, or files and folders, of which those with marks are used. `marks` is a
    file, a folder of files named after the images, or a folder of results of `segment`. `labels`
    says what the values of label images stand for, `names` names their classes, and `unmarked`
    says what the rest is; by default the marks decide. `announce` is given each of the notes on
    that before the training starts.
    """
    _check_options(labels, unmarked, steps, seed)
    pairs, warnings = _pair(images, Path(marks))
    read, scales = [], []
    for source, file in pairs:  # Photos are decoded whole, so only one is open at a time.
        image = open_image(source, mpp=mpp)
        scales.append(MPP / check_scale(image, COARSEST_MPP, "tissue classes"))
        read.append(read_tissue_marks(file, image, scales[-1]))
        warnings += [f"{image.name}: {text}" for text in image.warnings]
    read, meaning = understand(read, labels=labels, unmarked=unmarked, names=names)
    painters = [Painter(m, meaning, scale, MPP) for m, scale in zip(read, scales, strict=True)]
    lessons = []
    for (source, _), painter, boxes in zip(
        pairs, painters, choose_patches(painters, seed), strict=True
    ):
        if boxes:
            lessons += _read_lessons(open_image(source, mpp=mpp), painter, boxes)

    classes = meaning.classes
    pixels = _count_marked(lessons, classes)
    steps = steps or steps_for(int(pixels.sum()))
    is_structure = tuple(not is_background(name, classes) for name in classes)
    notes = list(meaning.notes)
    if meaning.rest and any(painter.is_slide for painter in painters):
        notes.append("On slides that holds within about 0.5 mm of the marks: outline all there.")
    for name, share, gives in zip(classes, pixels / pixels.sum(), is_structure, strict=True):
        notes.append(f"  {name}: {share:.1%}" + ("" if gives else " (gives no structures)"))
    if all(is_structure):
        notes.append(
            "No class is called stroma or background, so all tissue will get one of these."
        )
    notes.append(f"Training on {len(pairs)} image{'s' * (len(pairs) > 1)} for {steps:,} steps.")
    for note in notes:
        announce(note)

    model = TissueModel(
        network=teach(lessons, len(classes), steps, seed),
        mpp=MPP,
        names=tuple(classes),
        is_structure=is_structure,
        knows_borders=show_borders(lessons),
    )
    agreement = _agreement(model, lessons)
    warnings += [
        f"{1 - share:.0%} of what is marked {name} gets another class: check those marks"
        for name, share in agreement.items()
        if share < 1 - MAX_MISSED
    ]
    return TissueTraining(model=model, notes=notes, agreement=agreement, warnings=warnings)


def _check_options(labels: str | None, unmarked: str | None, steps: int | None, seed: int) -> None:
    for option, value, kind in (
        ("--labels", labels, LabelMeaning),
        ("--unmarked", unmarked, Unmarked),
    ):
        if value not in (None, *get_args(kind)):
            raise UsageError(f"{option} is {value!r}, but must be {' or '.join(get_args(kind))}.")
    if steps is not None and steps < 1:
        raise UsageError(f"--steps is {steps}, but must be at least 1.")
    if seed < 0:
        raise UsageError(f"--seed is {seed}, but must be at least 0.")


def _pair(
    images: ImageLike | Sequence[str | PathLike[str]], marks: Path
) -> tuple[Sequence[tuple[ImageLike, Path]], list[str]]:
    """Each marked image with its file of marks, and a warning about the others."""
    if isinstance(images, np.ndarray | Image):
        name = images.path or images.name if isinstance(images, Image) else "array"
        return [(images, Companions(marks, MARK_SUFFIXES).require(name))], []
    paths = find_images(images)
    exports = [(path, marks / image_stem(path) / OUTLINES) for path in paths]
    pairs = [pair for pair in exports if pair[1].is_file()] or pair_marks(paths, marks)
    used = {path.resolve() for pair in pairs for path in pair}
    left = [path.name for path in paths if path.resolve() not in used]
    warning = f"{len(left)} of the images have no marks and are left out: {', '.join(left[:3])}"
    return pairs, [warning + ", ..." * (len(left) > 3)] if left else []


def _read_lessons(image: Image, painter: Painter, boxes: Sequence[Box]) -> list[Lesson]:
    marked = shapely.multipolygons([shapely.box(*box.scaled(painter.downsample)) for box in boxes])
    look, lessons = survey(image, marked), []
    require_brightfield(image.name, look.thumbnail, look.white)
    for box in boxes:
        (rgb, lost), (classes, objects) = image.read(box, painter.downsample), painter.paint(box)
        if lost is not None:
            classes[lost] = 0
        if classes.any():
            lessons.append(Lesson.of(rgb, look.white, classes, objects))
    return lessons


def _count_marked(lessons: Sequence[Lesson], classes: Sequence[str]) -> np.ndarray:
    pixels = np.zeros(len(classes) + 1, int)
    for lesson in lessons:
        pixels += np.bincount(lesson.classes.ravel(), minlength=len(pixels))
    if missing := [name for name, count in zip(classes, pixels[1:], strict=True) if not count]:
        raise InputError(
            f"No pixel of {MPP} um is marked {' or '.join(missing)}. Mark more of it, and check "
            "that other marks do not cover it and that the scale is right."
        )
    return pixels[1:]


def _agreement(model: TissueModel, lessons: Sequence[Lesson]) -> dict[str, float]:
    hits, marked = np.zeros((2, len(model.names) + 1))
    for lesson in lessons[:: 1 + len(lessons) // MAX_CHECKED]:
        truth, found = lesson.classes, model.classify(lesson.rgb, lesson.white)
        marked += np.bincount(truth.ravel(), minlength=len(marked))
        hits += np.bincount(truth[truth == found], minlength=len(hits))
    return {n: float(hits[i] / marked[i]) for i, n in enumerate(model.names, 1) if marked[i]}
