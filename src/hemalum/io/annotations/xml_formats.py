"""The XML of ASAP, Aperio ImageScope, HALO and ImageJ's Cell Counter."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
import shapely
from shapely.affinity import scale, translate
from shapely.geometry.base import BaseGeometry

from hemalum.arrays import Floats
from hemalum.io.annotations.annotation import Annotation, checked_points, enclosed, is_exclusion

STROKE_GAP_PX = 30
"""ImageScope saves one outline as several strokes if the pen was lifted; ends this near join."""
APERIO_TYPES = {"0": "polygon", "1": "rectangle", "2": "ellipse", "3": "arrow", "4": "ruler"}
APERIO_TYPES |= {"5": "pin"}


def parse_xml(data: bytes, offset: tuple[int, int]) -> list[Annotation]:
    """Slide viewers count from the scanner's canvas, so `offset` is taken off their outlines."""
    root = ElementTree.fromstring(data.lstrip())
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    match root.tag:
        case "CellCounter_Marker_File":
            return list(_cell_counter(root))
        case "ASAP_Annotations":
            found = list(_asap(root))
        case "Annotations":
            found = [each for layer in root.iter("Annotation") for each in _layer(layer)]
        case _:
            raise ValueError(f"<{root.tag}> is not from ASAP, ImageScope, HALO or Cell Counter")
    return [replace(a, geometry=translate(a.geometry, -offset[0], -offset[1])) for a in found]


def _points(pairs: Iterable[tuple[str | None, str | None]]) -> Floats:
    """These programs write the computer's own decimal mark, and never group thousands."""
    return checked_points([[float((n or "").replace(",", ".")) for n in pair] for pair in pairs])


def _vertices(elements: Iterable[Element]) -> Floats:
    return _points((vertex.get("X"), vertex.get("Y")) for vertex in elements)


def _cell_counter(root: Element) -> Iterator[Annotation]:
    for kind in root.iter("Marker_Type"):
        label = kind.findtext("Name", "").strip() or f"Type {kind.findtext('Type', '').strip()}"
        pairs = ((m.findtext("MarkerX"), m.findtext("MarkerY")) for m in kind.iter("Marker"))
        yield from (Annotation(point, label) for point in shapely.points(_points(pairs)))


def _asap(root: Element) -> Iterator[Annotation]:
    for element in root.iter("Annotation"):
        group = element.get("PartOfGroup", "").strip()
        label = None if group in ("", "None") else group
        ordered = sorted(element.iter("Coordinate"), key=lambda c: int(c.get("Order", 0)))
        for shape in _shapes(element.get("Type", "polygon").strip().lower(), _vertices(ordered)):
            yield Annotation(shape, label, element.get("Name"), excluded=is_exclusion(label))


def _shapes(kind: str, points: Floats) -> list[BaseGeometry]:
    if kind in ("measurement", "ruler", "arrow") or not len(points):
        return []
    if kind in ("dot", "pointset", "pin") or len(points) == 1:
        return list(shapely.points(points))
    low, high = points.min(axis=0), points.max(axis=0)
    if kind == "ellipse":
        return [scale(shapely.Point((low + high) / 2).buffer(1, 32), *(high - low) / 2)]
    if kind == "rectangle" and len(points) == 2:
        return [shapely.box(*low, *high)]
    return [enclosed(points)]


def _layer(layer: Element) -> list[Annotation]:
    """A negative region cuts the areas of its own layer, except the islands drawn inside it."""
    found = list(_regions(layer))
    cuts = [each.geometry for each in found if each.excluded]
    kept = [each for each in found if not each.excluded]
    if not any(each.geometry.area for each in kept):
        return found
    tree = shapely.STRtree(cuts)
    for i, each in enumerate(kept):
        touching = tree.geometries[tree.query(each.geometry, "intersects")]
        holes = [cut for cut in touching if not cut.covers(each.geometry)]
        if holes and each.geometry.area:
            kept[i] = replace(each, geometry=each.geometry.difference(shapely.union_all(holes)))
    return kept


def _regions(layer: Element) -> Iterator[Annotation]:
    layer_label = layer.get("Name", "").strip() or _attribute(layer)
    for region, kind, points in _join_strokes(layer):
        text = region.get("Text", "").strip() or None
        label = layer_label or _attribute(region) or text
        negative = region.get("NegativeROA", "").strip().lower() in ("1", "true")
        for shape in _shapes(kind, points):
            yield Annotation(shape, label, text, excluded=negative or is_exclusion(label))


def _attribute(element: Element) -> str | None:
    for attribute in element.iterfind("Attributes/Attribute"):
        name = attribute.get("Name", "").strip()
        is_own_name = name != "Description" and not name.isdigit()
        if text := attribute.get("Value", "").strip() or (name if is_own_name else ""):
            return text
    return None


def _join_strokes(layer: Element) -> list[tuple[Element, str, Floats]]:
    """A stroke continues the one before it when that one is still open and their ends meet."""
    joined: list[tuple[Element, str, Floats]] = []
    for region in layer.iter("Region"):
        code = region.get("Type", "0").strip()
        kind = APERIO_TYPES.get(code, code.lower())
        points = _vertices(region.iterfind("Vertices/*"))
        if joined and code == "0" and len(points):
            last, last_kind, stroke = joined[-1]
            is_alike = last_kind == kind and last.get("NegativeROA") == region.get("NegativeROA")
            if is_alike and (longer := _continue_stroke(stroke, points)) is not None:
                joined[-1] = (last, kind, longer)
                continue
        if len(points):
            joined.append((region, kind, points))
    return joined


def _continue_stroke(first: Floats, second: Floats) -> Floats | None:
    if min(math.dist(stroke[0], stroke[-1]) for stroke in (first, second)) <= STROKE_GAP_PX:
        return None
    for head in (first, first[::-1]):
        for tail in (second, second[::-1]):
            if math.dist(head[-1], tail[0]) <= STROKE_GAP_PX:
                return np.concatenate([head, tail])
    return None
