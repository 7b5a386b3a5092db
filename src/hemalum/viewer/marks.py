"""An image's brush strokes, in GeoJSON that `train colors` and `train tissue` read."""

from pathlib import Path
from typing import Annotated, Literal, TypeAlias

import msgspec

from hemalum.errors import InputError
from hemalum.geometry.box import Box
from hemalum.io.documents import read_document, write_document

FORMAT, VERSION = "hemalum-marks", 1

Purpose: TypeAlias = Literal["colors", "tissue"]
"""The `train` command that the marks are for."""
Points: TypeAlias = Annotated[list[tuple[float, float]], msgspec.Meta(min_length=1)]


class Stroke(msgspec.Struct):
    label: Annotated[str, msgspec.Meta(pattern=r"\S", max_length=100)]
    radius: Annotated[float, msgspec.Meta(gt=0, le=100_000)]
    points: Points
    """In full-resolution pixels, like the radius."""


class _Point(msgspec.Struct, tag="Point"):
    coordinates: tuple[float, float]


class _Line(msgspec.Struct, tag="LineString"):
    coordinates: Points


class _Properties(msgspec.Struct):
    classification: str
    radius: float


class _Feature(msgspec.Struct, tag="Feature"):
    geometry: _Point | _Line
    properties: _Properties


class _Collection(msgspec.Struct, tag="FeatureCollection"):
    size: tuple[int, int]
    features: list[_Feature]


class MarksFile:
    """A file of any other format at `path` is refused, and so never replaced."""

    def __init__(self, path: Path, frame: Box) -> None:
        self.path, self._frame = path, frame

    def strokes(self) -> list[Stroke]:
        return [
            Stroke(
                each.properties.classification,
                each.properties.radius,
                [shape.coordinates] if isinstance(shape, _Point) else shape.coordinates,
            )
            for each in self._read()
            for shape in [each.geometry]
        ]

    def add(self, stroke: Stroke) -> None:
        for point in stroke.points:
            require_on_image(*point, self._frame)
        is_dab = len(set(stroke.points)) == 1
        shape = _Point(stroke.points[0]) if is_dab else _Line(stroke.points)
        properties = _Properties(stroke.label.strip(), stroke.radius)
        self._write([*self._read(), _Feature(shape, properties)])

    def remove(self, number: int) -> None:
        features = self._read()
        if not 0 <= number < len(features):
            raise InputError("There is no such mark.")
        self._write(features[:number] + features[number + 1 :])

    def _read(self) -> list[_Feature]:
        if not self.path.exists():
            return []
        stored = read_document(self.path, FORMAT, VERSION, _Collection)
        if stored.size != self._frame[2:]:
            raise InputError(f"{self.path} holds the marks of another image. Move it away.")
        return stored.features

    def _write(self, features: list[_Feature]) -> None:
        if features:
            write_document(self.path, FORMAT, VERSION, _Collection(self._frame[2:], features))
        else:
            self.path.unlink()


def require_on_image(x: float, y: float, frame: Box) -> None:
    if not (0 <= x <= frame.right and 0 <= y <= frame.bottom):
        raise InputError("That place is outside the image.")
