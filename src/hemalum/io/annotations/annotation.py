"""One outline, stroke or point, whichever program drew it."""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import ArrayLike
from shapely.geometry.base import BaseGeometry

from hemalum.arrays import Floats

MAX_COORDINATE = 1e7
EXCLUSION_WORDS = frozenset({"ignore", "exclude", "excluded", "exclusion", "exclusions"})


@dataclass(frozen=True)
class Annotation:
    geometry: BaseGeometry
    """Valid, in full-resolution pixels. Each point is an annotation of its own."""
    label: str | None = None
    """Its class; a derived class reads "Tumor: Positive"."""
    name: str | None = None
    excluded: bool = False
    """It marks an area to leave out."""
    radius: float = 0.0
    """Of a point, in pixels."""
    detected: bool = False
    """It is one of QuPath's detections or cells, rather than something drawn."""


def is_exclusion(label: str | None) -> bool:
    return (label or "").lower().rstrip("*") in EXCLUSION_WORDS


def checked_points(coordinates: ArrayLike) -> Floats:
    """(n, 2) coordinates that geometry can safely be made of."""
    points = np.asarray(coordinates, np.float64)
    if points.size and (points.ndim != 2 or points.shape[1] < 2):
        raise ValueError("a position is not a pair of numbers")
    if not (np.abs(points) < MAX_COORDINATE).all():
        raise ValueError("a coordinate lies beyond any slide")
    return points[:, :2] if points.size else np.empty((0, 2))


def enclosed(points: Floats) -> BaseGeometry:
    """The area inside a freehand outline, which may cross itself or enclose nothing."""
    if len(points) < 3:
        return shapely.Polygon()
    polygon = shapely.Polygon(points)
    if polygon.is_valid:
        return polygon
    return shapely.make_valid(polygon, method="structure", keep_collapsed=False)
