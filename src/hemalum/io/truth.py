"""Reading a truth: points or outlines of nuclei; labels or outlines of structures."""

import math
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from hemalum.arrays import Floats, Integers, Labels
from hemalum.errors import HemalumError, InputError
from hemalum.geometry.box import Box
from hemalum.io.annotations.reading import read_annotations
from hemalum.io.images.source import damaged
from hemalum.io.label_images import LABEL_SUFFIXES, read_label_image
from hemalum.io.marks import MARK_SUFFIXES, Marks, classed, paint, require_inside

TRUTH_SUFFIXES = (*MARK_SUFFIXES, ".mat")
BACKGROUND_CLASSES = frozenset({"stroma", "white", "white space", "background", "glass"})
MAX_SCORED_PIXELS = 30_000_000
"""Structures in a larger image are scored on an evenly reduced copy."""


def read_nuclei(
    path: Path, size: tuple[int, int] | None = None, offset: tuple[int, int] = (0, 0)
) -> dict[str, Floats]:
    """(n, 2) centres under "positive" and "negative". Other classes are left out.

    `size` is the image's width and height, if known, and `offset` its `offset`.
    """
    if path.suffix.lower() in LABEL_SUFFIXES:
        return _painted_nuclei(path, size)
    found = read_annotations(path, offset=offset)
    if any(each.detected for each in found):
        found = [each for each in found if each.detected or not each.geometry.area]
    annotations = classed(found)
    if found and not annotations:
        raise InputError(f"No nucleus in {path.name} has a class: positive or negative.")
    marks = Marks(path, size or (0, 0), annotations).as_ihc()
    if size:
        require_inside(marks.annotations, path, "its image", size)
    return {name: marks.points(name) for name in ("positive", "negative")}


def _painted_nuclei(path: Path, size: tuple[int, int] | None) -> dict[str, Floats]:
    labels = read_label_image(path)
    if labels.max() > 3 or (size and labels.shape[::-1] != size):
        raise InputError(
            f"{path.name} must have its image's size, with 1 on positive nuclei and 2 on negative "
            "ones. Or give points, as x,y,class."
        )
    return {
        name: cv2.connectedComponentsWithStats((labels == value).view(np.uint8))[3][1:] + 0.5
        for value, name in enumerate(("positive", "negative"), 1)
    }


def read_structures(
    path: Path, size: tuple[int, int], offset: tuple[int, int] = (0, 0)
) -> Integers:
    """One label per structure, over the whole of an image of `size`, but perhaps at fewer pixels.

    The values of a label image are its structures, except that a plain mask is split into its
    connected parts. Each outline is a structure, unless its class is stroma or glass.
    """
    if path.suffix.lower() not in (*LABEL_SUFFIXES, ".mat"):
        return _outlined_structures(path, size, offset)
    labels = _read_mat(path) if path.suffix.lower() == ".mat" else read_label_image(path)
    height, width = labels.shape
    if abs(height * size[0] - width * size[1]) > 1.5 * max(*size, width, height):
        raise InputError(
            f"{path.name} is {width} x {height} px, but its image is {size[0]} x {size[1]}."
        )
    step = _reduction(width, height)
    labels = labels[step // 2 :: step, step // 2 :: step]
    is_mask = np.array_equal(labels != 0, labels == labels.max())
    return _connected_parts(labels, [labels.max()]) if is_mask else labels


def _outlined_structures(path: Path, size: tuple[int, int], offset: tuple[int, int]) -> Labels:
    found = read_annotations(path, offset=offset)
    areas = [each for each in found if each.geometry.area]
    if found and not areas:
        raise InputError(f"{path.name} has only points, but structures are scored by outlines.")
    require_inside(areas, path, "its image", size)
    numbers = [
        0 if (each.label or "").casefold() in BACKGROUND_CLASSES else number
        for number, each in enumerate(areas, 1)
    ]
    step = _reduction(*size)
    return paint(areas, numbers, Box(0, 0, *size).scaled(1 / step), step)


def _reduction(width: int, height: int) -> int:
    return math.ceil(math.sqrt(width * height / MAX_SCORED_PIXELS))


def _read_mat(path: Path) -> Labels:
    """The H&E paper's annotations: `Segmentation` holds k for the k-th of `names`."""
    from scipy.io import loadmat

    try:
        content = loadmat(path, simplify_cells=True)
        record = content.get("groundTruth", content)
        if not isinstance(record, dict) or not {"Segmentation", "names"} <= record.keys():
            raise InputError(f"{path.name} needs one groundTruth, with Segmentation and names.")
        names = [str(name).strip().casefold() for name in np.atleast_1d(record["names"])]
        values = [k for k, name in enumerate(names, 1) if name not in BACKGROUND_CLASSES]
        return _connected_parts(record["Segmentation"], values)
    except HemalumError:
        raise
    except Exception as error:  # On a damaged file, the reader raises errors of every type.
        raise damaged(path.name, error) from error


def _connected_parts(classes: Integers, values: Iterable[int]) -> Labels:
    labels = np.zeros(classes.shape, np.int32)
    for value in values:
        inside = np.ascontiguousarray(classes == value)
        labels[inside] = cv2.connectedComponents(inside.view(np.uint8))[1][inside] + labels.max()
    return labels
