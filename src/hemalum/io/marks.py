"""What a user has marked on one image: outlines, strokes, points, or a label image."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from hemalum.arrays import Floats, Integers, Labels
from hemalum.errors import InputError
from hemalum.geometry.box import Box
from hemalum.geometry.fill import fill
from hemalum.io.annotations.reading import ANNOTATION_SUFFIXES, Annotation, read_annotations
from hemalum.io.images.image import Image
from hemalum.io.label_images import LABEL_SUFFIXES, read_label_image, sample_labels
from hemalum.io.matching import Companions

MARK_SUFFIXES = ANNOTATION_SUFFIXES + LABEL_SUFFIXES
IHC_CLASSES = ("positive", "negative", "background")
IHC_WORDS = {
    **dict.fromkeys(["positive", "pos", "+", "1+", "2+", "3+"], "positive"),
    **dict.fromkeys(["negative", "neg", "-"], "negative"),
    **dict.fromkeys(["background", "bg"], "background"),
}
MAX_CLASSES = 255


@dataclass(frozen=True)
class Marks:
    """Marks with a class each. Classes are compared whatever their letter case.

    A label image has no `annotations`, but `raster`, and the class of each of its `values`.
    """

    path: Path
    size: tuple[int, int]
    """The image's width and height."""
    annotations: Sequence[Annotation] = ()
    raster: Integers | None = None
    values: Sequence[tuple[int, str]] = ()

    @classmethod
    def of_raster(cls, path: Path, size: tuple[int, int], raster: Integers) -> "Marks":
        values = [(value, str(value)) for value in np.unique(raster).tolist() if value]
        return cls(path, size, raster=raster, values=values)

    @cached_property
    def classes(self) -> list[str]:
        labels = [a.label for a in self.annotations if a.label] + [n for _, n in self.values]
        return sorted({label.casefold(): label for label in reversed(labels)}.values())

    def renamed(self, rename: Callable[[str], str | None]) -> "Marks":
        """With each class renamed, and without those for which `rename` gives None."""
        annotations = [replace(a, label=rename(a.label or "")) for a in self.annotations]
        return replace(
            self,
            annotations=[a for a in annotations if a.label or a.excluded],
            values=[(value, new) for value, name in self.values if (new := rename(name))],
        )

    def as_ihc(self) -> "Marks":
        """With the classes of `IHC_CLASSES` only, which a label image numbers 1, 2 and 3."""
        numbered = dict(zip("123", IHC_CLASSES, strict=True))
        marks = self.renamed(ihc_class if self.raster is None else numbered.get)
        if self.classes and not marks.classes:
            raise InputError(
                f"{self.path.name} has the classes {', '.join(self.classes[:8])}. Name them "
                "positive, negative and background (in a label image: 1, 2 and 3)."
            )
        for label in self.classes:
            if not ihc_class(label) and get_close_matches(label.casefold(), IHC_CLASSES, 1, 0.8):
                raise InputError(f"{self.path.name} has the class {label!r}. Check its spelling.")
        return marks

    def points(self, label: str) -> Floats:
        """(n, 2) x, y of a class's points and of the centroids of its outlines."""
        if self.raster is not None:
            raise InputError(
                f"{self.path.name} is a label image, but a point per nucleus is needed."
            )
        chosen = [a for a in self.annotations if (a.label or "").casefold() == label.casefold()]
        return shapely.get_coordinates(shapely.centroid([a.geometry for a in chosen]))

    def boxes(self, downsample: float = 1.0) -> list[Box]:
        """Boxes on the grid of `downsample` that together hold every mark. They may overlap."""
        whole = Box(0, 0, *(math.ceil(side / downsample) for side in self.size))
        if self.raster is not None:
            return [whole]
        boxes = (_reach(a, downsample).clipped(whole) for a in self.annotations if not a.excluded)
        return [box for box in boxes if box.area]

    def rasterize(self, classes: Sequence[str], box: Box, downsample: float = 1.0) -> Labels:
        """A box of the grid of `downsample`, with i + 1 for classes[i] and 0 where unmarked."""
        codes = {name.casefold(): i for i, name in enumerate(classes, 1)}
        if self.raster is None:
            near = [self.annotations[i] for i in self._near(box, downsample)]
            values = [codes.get((a.label or "").casefold(), 0) for a in near]
            return paint(near, values, box, downsample)
        steps = (
            downsample * a / b for a, b in zip(self.raster.shape[::-1], self.size, strict=True)
        )
        sampled = sample_labels(self.raster, box, *steps)
        painted = np.zeros(box.shape, np.int32)
        for value, name in self.values:
            painted[sampled == value] = codes.get(name.casefold(), 0)
        return painted

    def _near(self, box: Box, downsample: float) -> Integers:
        return np.sort(self._tree.query(shapely.box(*box.grown(2).scaled(downsample))))

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree([shapely.box(*_reach(a, 1.0)) for a in self.annotations])


def ihc_class(label: str) -> str | None:
    """ "Tumor: Positive", "2+" and "pos" are all positive."""
    words = label.casefold().replace(":", " ").replace("_", " ").split()
    found = {IHC_WORDS[word] for word in words if word in IHC_WORDS}
    return found.pop() if len(found) == 1 and not {"not", "non", "false"} & set(words) else None


def pair_marks(images: Sequence[Path], marks: Path) -> list[tuple[Path, Path]]:
    """(image, file of marks) for the images that have marks in a file or a folder."""
    return Companions(marks, MARK_SUFFIXES).pair(images)


def read_marks(path: Path, image: Image) -> Marks:
    """The marks of an image, from their file or from a folder of files named after images."""
    path = Companions(path, MARK_SUFFIXES).require(image.path or image.name)
    size = (image.width, image.height)
    if path.suffix.lower() in LABEL_SUFFIXES:
        marks = Marks.of_raster(path, size, read_painted(path, image.name, size))
        if (count := len(marks.values)) > MAX_CLASSES:
            raise InputError(f"{path.name} has {count} values. Use one value for each class.")
        return marks
    found = read_annotations(path, offset=image.offset)
    annotations = classed(found)
    if found and not annotations:
        raise InputError(f"No mark in {path.name} has a class. Give each one (CSV: x,y,class).")
    require_inside(annotations, path, image.name, size)
    return Marks(path, size, annotations)


def classed(annotations: Sequence[Annotation]) -> list[Annotation]:
    """Those with a class. If none has one, their names serve, as in QuPath's counting tool."""
    if not any(a.label and not a.excluded for a in annotations):
        annotations = [replace(a, label=a.label or a.name) for a in annotations]
    return [a for a in annotations if a.label or a.excluded]


def require_inside(
    annotations: Sequence[Annotation], path: Path, image: str, size: tuple[int, int]
) -> None:
    geometries = [a.geometry for a in annotations if not a.excluded]
    outside = np.flatnonzero(~shapely.intersects(shapely.box(0, 0, *size), geometries))
    if len(outside):
        x, y = geometries[outside[0]].bounds[:2]
        raise InputError(
            f"{len(outside)} of the {len(geometries)} shapes in {path.name} fall outside {image} "
            f"({size[0]} x {size[1]} px), the first at x={x:g}, y={y:g}. Check that the file "
            "belongs to this image, and that it is in full-resolution pixels."
        )


def read_painted(path: Path, image: str, size: tuple[int, int]) -> Integers:
    raster = read_label_image(path)
    height, width = raster.shape
    if width > size[0] or abs(height - size[1] * width / size[0]) > 1.5:
        raise InputError(
            f"{path.name} is {width} x {height} px, but {image} is {size[0]} x {size[1]}. "
            "A label image has its image's size, or is an evenly reduced copy."
        )
    return raster


def paint(
    annotations: Sequence[Annotation], values: Sequence[int], box: Box, downsample: float = 1.0
) -> Labels:
    """Paint each annotation with its value: the smaller over the larger, and exclusions as 0."""
    painted = np.zeros(box.shape, np.int32)
    shapes = [_footprint(each, downsample) for each in annotations]
    order = sorted(range(len(shapes)), key=lambda i: (annotations[i].excluded, -shapes[i].area))
    for i in order:
        part = _reach(annotations[i], downsample).clipped(box)
        if part.area:
            value = 0 if annotations[i].excluded else values[i]
            painted[part.within(box)][fill(shapes[i], part, downsample)] = value
    return painted


def _footprint(annotation: Annotation, downsample: float) -> BaseGeometry:
    """A point covers at least the pixel that it lies in, and a stroke is a pixel wide."""
    geometry = annotation.geometry
    if geometry.area:
        return geometry
    if isinstance(geometry, shapely.Point) and annotation.radius < downsample:
        x, y = geometry.x // downsample * downsample, geometry.y // downsample * downsample
        return shapely.box(x, y, x + downsample, y + downsample)
    return geometry.buffer(max(annotation.radius, downsample / 2))


def _reach(annotation: Annotation, downsample: float) -> Box:
    bounds = Box.around(*annotation.geometry.bounds).grown(math.ceil(annotation.radius))
    return bounds.scaled(1 / downsample).grown(1)
