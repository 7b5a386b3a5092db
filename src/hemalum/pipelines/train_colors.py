"""Teaching a colour classifier from a few marks."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from hemalum.arrays import RGB, Classes
from hemalum.errors import InputError
from hemalum.io.images.image import Image
from hemalum.io.images.opening import ImageLike, find_images, open_image
from hemalum.io.marks import Marks, pair_marks, read_marks
from hemalum.nuclei.colors.finder import ColorFinder, fit_classifier
from hemalum.nuclei.colors.light import darken, to_space
from hemalum.nuclei.colors.objects import is_ink
from hemalum.nuclei.colors.references import CLASS_NAMES, NEGATIVE, POSITIVE, References
from hemalum.pipelines.color_model import read_color_model, write_color_model
from hemalum.pipelines.marked_colors import MPP, marked_colours, sample_colours
from hemalum.settings.count import ColorOptions, ColorSpace

__all__ = ["ColorTraining", "fit_color_finder", "fit_colors", "read_color_model", "train_colors"]

DARKER = (1.3, 1.6, 2, 2.5, 3, 4)
MAX_BLACK = 0.25
"""If a larger share of the positive marks looks like ink, the stain is taken to be black."""
MAX_MISSED = 0.25
"""A warning is given when a larger share of a class's marked pixels gets another class."""


@dataclass(frozen=True, kw_only=True)
class ColorTraining:
    finder: ColorFinder
    marked: dict[str, int]
    """The marked pixels of each class, at the model's scale."""
    collisions: int
    """Marked pixels whose very colour was marked at least as often as another class."""
    warnings: list[str]

    def save(self, path: str | PathLike[str]) -> None:
        write_color_model(Path(path), self.finder)


def train_colors(
    images: ImageLike | Sequence[str | PathLike[str]],
    marks: str | PathLike[str],
    *,
    mpp: float | None = None,
    **options: Any,
) -> ColorTraining:
    """Learn the colours of positive nuclei, negative nuclei and background.

    `images` is an array, or files and folders, of which those with marks are used. `marks` is a
    file, or a folder of files named after the images. `options` are the fields of
    `ColorOptions`, such as `classifier` and `subsample`.
    """
    marks, chosen = Path(marks), ColorOptions(**options)
    if isinstance(images, np.ndarray | Image):
        opened = [(open_image(images, mpp=mpp), marks)]
    else:
        paths = find_images(images)
        opened = [(open_image(path, mpp=mpp), file) for path, file in pair_marks(paths, marks)]
    return _fit([(image, read_marks(file, image)) for image, file in opened], chosen)


def fit_colors(pairs: Sequence[tuple[Image, Marks]], **options: Any) -> ColorTraining:
    """`train_colors`, from open images. Quick enough for a live preview, even on a slide."""
    return _fit(pairs, ColorOptions(**options))


def fit_color_finder(pairs: Sequence[tuple[Image, Marks]], **options: Any) -> ColorFinder:
    return fit_colors(pairs, **options).finder


def _fit(pairs: Sequence[tuple[Image, Marks]], options: ColorOptions) -> ColorTraining:
    if not pairs:
        raise InputError("There are no marks yet. Mark positive, negative and background.")
    space, smoothing = options.space, options.smoothing
    blocks = [b for image, marks in pairs for b in marked_colours(image, marks.as_ihc(), smoothing)]
    references = References.tally((to_space(rgb, space), classes) for rgb, classes in blocks)
    _check_classes(references, ", ".join(marks.path.name for _, marks in pairs))
    rgb, classes = map(np.concatenate, zip(*blocks, strict=True))
    taught = references
    if options.darker and options.classifier == "box":
        taught = references.extended(_darker_nuclei(rgb, classes, space))
    sample = np.concatenate([sample_colours(i, smoothing, options.subsample) for i, _ in pairs])
    black = is_ink(rgb[classes == POSITIVE], positive=True)
    finder = ColorFinder(
        classifier=fit_classifier(options.classifier, to_space(sample, space), taught),
        mpp=MPP,
        space=space,
        drops_ink=bool(black.mean() < MAX_BLACK),
    )
    return ColorTraining(
        finder=finder,
        marked=dict(zip(CLASS_NAMES, references.votes.sum(axis=0).tolist(), strict=True)),
        collisions=references.collisions,
        warnings=[f"{i.name}: {text}" for i, _ in pairs for text in i.warnings]
        + _doubts(finder, references),
    )


def _darker_nuclei(rgb: RGB, classes: Classes, space: ColorSpace) -> References:
    kinds = np.array([POSITIVE, NEGATIVE], np.uint8)
    means = np.array([rgb[classes == kind].mean(axis=0) for kind in kinds])
    return References.tally((to_space(darken(means, factor), space), kinds) for factor in DARKER)


def _check_classes(references: References, files: str) -> None:
    totals = references.votes.sum(axis=0)
    if missing := [name for name, total in zip(CLASS_NAMES, totals, strict=True) if not total]:
        raise InputError(
            f"Nothing in {files} is marked {' or '.join(missing)}. Mark a dark, a medium and a "
            "light example of each of positive, negative and background."
        )
    for kind, name in enumerate(CLASS_NAMES):
        if kind not in references.classes:
            raise InputError(
                f"Every colour marked {name} in {files} is also marked as another class. "
                "Check that the marks belong to this image, and that it shows both stains."
            )


def _doubts(finder: ColorFinder, references: References) -> list[str]:
    given = finder.classifier.classify(references.colours)
    doubts = []
    for kind, name in enumerate(CLASS_NAMES):
        missed = np.average(given != kind, weights=references.votes[:, kind])
        if missed > MAX_MISSED:
            doubts.append(f"{missed:.0%} of the pixels marked {name} get another class")
    if not finder.drops_ink:
        doubts.append("some positive marks are black, so carbon and ink will count as positive too")
    return doubts
