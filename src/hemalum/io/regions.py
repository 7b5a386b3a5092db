"""The regions of interest that `--roi` names."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from hemalum.errors import InputError
from hemalum.io.annotations.reading import ANNOTATION_SUFFIXES, Annotation, read_annotations
from hemalum.io.images.image import Image
from hemalum.io.marks import require_inside
from hemalum.io.matching import Companions

MAX_STRAY_SHARE = 0.1


class Region(NamedTuple):
    name: str
    geometry: BaseGeometry
    """A polygon or a multipolygon inside the image; empty if exclusions cover all of it."""


class Frame(NamedTuple):
    """What is needed of an image to place regions on it."""

    name: str
    width: int
    height: int
    offset: tuple[int, int]


def read_regions(path: Path, image: Image | Frame) -> list[Region]:
    """An image's regions, from their file or from a folder of files named after images.

    Each drawn area is a region with a name of its own, less the exclusions. A file of exclusions
    alone gives the rest of the image.
    """
    path = Companions(path, ANNOTATION_SUFFIXES).require(image.name)
    found = read_annotations(path, offset=image.offset)
    areas = [each for each in found if each.geometry.area and not each.detected]
    if not areas:
        raise InputError(f"{path.name} has no drawn areas. Outline each region as an annotation.")
    frame = shapely.box(0, 0, image.width, image.height)
    # A stray shape only gets an empty row, but many of them mean another image's file.
    if np.mean([not frame.intersects(a.geometry) for a in areas]) > MAX_STRAY_SHARE:
        require_inside(areas, path, image.name, (image.width, image.height))
    allowed = frame.difference(shapely.union_all([a.geometry for a in areas if a.excluded]))
    wanted = [a for a in areas if not a.excluded] or [Annotation(frame, name="Not excluded")]
    names = _unique([each.name or each.label or "Region" for each in wanted])
    return [
        Region(name, _areas_of(each.geometry.intersection(allowed)))
        for name, each in zip(names, wanted, strict=True)
    ]


def _areas_of(geometry: BaseGeometry) -> BaseGeometry:
    """An intersection may also hold the lines and points where the shapes only touch."""
    parts = [part for part in shapely.get_parts(geometry) if part.area]
    return parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts)


def _unique(names: list[str]) -> list[str]:
    totals, taken, numbers = Counter(names), set(names), Counter[str]()
    unique = []
    for name in names:
        numbered = name
        while totals[name] > 1 and numbered in taken:
            numbers[name] += 1
            numbered = f"{name} {numbers[name]}"
        taken.add(numbered)
        unique.append(numbered)
    return unique
