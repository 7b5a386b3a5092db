"""GeoJSON as every version of QuPath writes it."""

from collections.abc import Iterator
from typing import Any

import msgspec
import shapely
from shapely.geometry.base import BaseGeometry

from hemalum.io.annotations.annotation import Annotation, checked_points, enclosed, is_exclusion

DETECTIONS = ("detection", "cell", "tile")


class Geometry(msgspec.Struct):
    type: str
    coordinates: list[Any] = []
    geometries: list["Geometry"] = []


class Classification(msgspec.Struct):
    name: str | None = None
    names: list[str] = []


class Properties(msgspec.Struct, rename={"kind": "objectType", "children": "childObjects"}):
    kind: str | None = None
    object_type: str | None = None
    name: str | int | None = None
    classification: Classification | str | None = None
    label: str | int | None = msgspec.field(default=None, name="class")
    radius: float | None = None
    children: list["Node"] = []


class Node(Geometry, rename={"nucleus": "nucleusGeometry"}):
    """A collection, a feature or a bare geometry."""

    features: list["Node"] = []
    geometry: Geometry | None = None
    nucleus: Geometry | None = None
    properties: Properties | None = None
    id: str | float | None = None


def parse_geojson(text: str) -> list[Annotation]:
    top = msgspec.json.decode(text, type=Node | list[Node])
    return [found for node in (top if isinstance(top, list) else [top]) for found in _walk(node)]


def _walk(node: Node) -> Iterator[Annotation]:
    properties = node.properties or Properties()
    # Before version 0.3 the kind of object stood in the id, as "PathCellObject".
    kind = (properties.kind or properties.object_type or str(node.id)).lower()
    kind = kind.removeprefix("path").removesuffix("object")
    is_container = node.type.lower() in ("feature", "featurecollection")
    geometry = (node.nucleus or node.geometry) if is_container else node
    if geometry is not None and kind != "root":
        label = _label(properties)
        for shape in _shapes(geometry):
            yield Annotation(
                shape,
                label,
                name=None if properties.name is None else str(properties.name).strip() or None,
                excluded=is_exclusion(label),
                radius=properties.radius or 0.0,
                detected=kind in DETECTIONS,
            )
    for child in node.features + properties.children:
        yield from _walk(child)


def _label(properties: Properties) -> str | None:
    label = properties.classification or properties.label
    if isinstance(label, Classification):
        label = ": ".join(label.names) or label.name
    return None if label is None else str(label).strip() or None


def _shapes(geometry: Geometry) -> list[BaseGeometry]:
    parts = geometry.coordinates
    match geometry.type.lower():
        case "point":
            return list(shapely.points(checked_points([parts] if parts else [])))
        case "multipoint":
            return list(shapely.points(checked_points(parts)))
        case "linestring":
            return [shapely.LineString(checked_points(parts))]
        case "multilinestring":
            return [shapely.LineString(checked_points(line)) for line in parts]
        case "polygon":
            return [_polygon(parts)]
        case "multipolygon":
            return [shapely.union_all([_polygon(rings) for rings in parts])]
        case "geometrycollection":
            return [shape for each in geometry.geometries for shape in _shapes(each)]
    raise ValueError(f"{geometry.type[:40]!r} is not a type of geometry")


def _polygon(rings: list[Any]) -> BaseGeometry:
    outer, *holes = [enclosed(checked_points(ring)) for ring in rings or [[]]]
    return outer.difference(shapely.union_all(holes)) if holes else outer
