"""Writing objects as GeoJSON that QuPath imports.

QuPath snaps coordinates to 0.01 px, and one invalid polygon fails a whole file. So every shape
is rounded here first, and checked afterwards.
"""

import colorsys
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from hemalum.arrays import Floats, Integers
from hemalum.io.files import atomic

DECIMALS = 2
MEASUREMENT_DECIMALS = 4
BATCH_SIZE = 2000
QUPATH_COLOURS = {
    "Positive": (200, 50, 50),
    "Negative": (90, 90, 180),
    "1+": (255, 215, 0),
    "2+": (225, 150, 50),
    "3+": (200, 50, 50),
    "Tumor": (200, 0, 0),
    "Stroma": (150, 200, 150),
    "Immune cells": (160, 90, 160),
    "Necrosis": (50, 50, 50),
}


@dataclass(frozen=True)
class Features:
    """Objects of one kind, with an entry per object in each sequence."""

    geometries: Sequence[Any] | NDArray[Any]
    """Shapely geometries in full-resolution pixels."""
    object_type: Literal["annotation", "detection"]
    classes: Sequence[str | None] | NDArray[Any] | None = None
    """A derived class reads "Tumor: Positive". QuPath's own names get its spelling and colours."""
    names: Sequence[str | None] | None = None
    measurements: Mapping[str, ArrayLike] = field(default_factory=dict)


def ring_polygons(points: Floats, starts: Integers) -> NDArray[Any]:
    """A polygon for each ring points[starts[i]:starts[i + 1]], which need not be closed."""
    ring = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    if not len(ring):
        return np.empty(0, object)
    return shapely.polygons(shapely.linearrings(points[starts[0] : starts[-1]], indices=ring))


def write_geojson(path: Path, batches: Iterable[Features]) -> None:
    """Write a feature collection, holding only one batch at a time."""
    with atomic(path) as scratch, scratch.open("wb") as file:
        file.write(b'{"type":"FeatureCollection","features":[')
        separator = b"\n"
        for batch in batches:
            for text in _encode(batch):
                file.writelines([separator, text])
                separator = b",\n"
        file.write(b"\n]}\n")


def class_colour(label: str) -> tuple[int, int, int]:
    """QuPath's colour for its own classes; for any other, one that follows from the name."""
    last = label.rpartition(":")[2].strip().capitalize()
    hue = zlib.crc32(label.casefold().encode()) % 360 / 360
    red, green, blue = (round(255 * c) for c in colorsys.hsv_to_rgb(hue, 0.8, 0.85))
    return QUPATH_COLOURS.get(last, (red, green, blue))


def _encode(batch: Features) -> Iterator[bytes]:
    geometries = np.asarray(batch.geometries, object)
    measurements = {name: np.asarray(values) for name, values in batch.measurements.items()}
    for start in range(0, len(geometries), BATCH_SIZE):
        part = slice(start, start + BATCH_SIZE)
        columns = [_numbers(values[part]) for values in measurements.values()]
        features = []
        for i, geometry in enumerate(_encode_geometries(_snap(geometries[part]))):
            properties: dict[str, object] = {"objectType": batch.object_type}
            if batch.classes is not None and (label := batch.classes[start + i]):
                properties["classification"] = _classification(str(label))
            if batch.names is not None and (name := batch.names[start + i]):
                properties["name"] = name
            if columns:
                row = [column[i] for column in columns]
                properties["measurements"] = dict(zip(measurements, row, strict=True))
            features.append({"type": "Feature", "geometry": geometry, "properties": properties})
        yield msgspec.json.encode(features)[1:-1]


def _numbers(values: NDArray[Any]) -> list[float | str]:
    numbers = values.astype(np.float64).round(MEASUREMENT_DECIMALS).tolist()
    for i in np.flatnonzero(~np.isfinite(values)):
        numbers[i] = "NaN"
    return numbers


@lru_cache(maxsize=1024)
def _classification(label: str) -> msgspec.Raw:
    parts = [part.strip() for part in label.split(":") if part.strip()] or [label]
    parts = [p.capitalize() if p.capitalize() in QUPATH_COLOURS else p for p in parts]
    named = {"names": parts} if len(parts) > 1 else {"name": parts[0]}
    return msgspec.Raw(msgspec.json.encode(named | {"color": class_colour(label)}))


def _snap(geometries: NDArray[Any]) -> NDArray[Any]:
    rounded = shapely.transform(geometries, lambda points: points.round(DECIMALS))
    is_collection = shapely.get_type_id(rounded) == shapely.GeometryType.GEOMETRYCOLLECTION
    for i in np.flatnonzero(~shapely.is_valid(rounded) | is_collection):
        valid = shapely.make_valid(geometries[i], method="structure", keep_collapsed=False)
        areas = shapely.union_all([part for part in shapely.get_parts(valid) if part.area])
        repaired = shapely.set_precision(areas, 10.0**-DECIMALS)
        # An object too thin to survive rounding still counts, as a point.
        point = shapely.Point(shapely.get_coordinates(rounded[i])[0])
        rounded[i] = point if repaired.is_empty else repaired
    return rounded


def _encode_geometries(geometries: NDArray[Any]) -> list[msgspec.Raw]:
    is_ring = shapely.get_type_id(geometries) == shapely.GeometryType.POLYGON
    is_ring &= (shapely.get_num_interior_rings(geometries) == 0) & ~shapely.is_empty(geometries)
    rings = iter(_encode_rings(geometries[is_ring]))
    return [
        msgspec.Raw(next(rings) if simple else shapely.to_geojson(geometry))
        for geometry, simple in zip(geometries, is_ring.tolist(), strict=True)
    ]


def _encode_rings(polygons: NDArray[Any]) -> list[bytes]:
    """Polygons without holes, as nuclei are, many times faster than one by one.

    All coordinates are encoded as one flat list. The comma after each y then gets its brackets.
    """
    flat = msgspec.json.encode(shapely.get_coordinates(polygons).ravel().tolist())
    text = np.frombuffer(flat[1:-1] + b",", np.uint8).copy()
    after_y = np.flatnonzero(text == ord(","))[1::2]
    text[after_y] = ord("|")
    ends = after_y[shapely.get_num_coordinates(polygons).cumsum() - 1].tolist()
    data = text.tobytes()
    return [
        b'{"type":"Polygon","coordinates":[[[%b]]]}' % data[start + 1 : end].replace(b"|", b"],[")
        for start, end in pairwise([-1, *ends])
    ]
