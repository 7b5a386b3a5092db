"""Choosing the reader for a file of annotations."""

import gzip
import zipfile
import zlib
from pathlib import Path
from xml.etree.ElementTree import ParseError

import msgspec
from shapely.errors import ShapelyError

from hemalum.errors import InputError
from hemalum.io.annotations.annotation import MAX_COORDINATE, Annotation
from hemalum.io.annotations.points import read_point_table
from hemalum.io.annotations.qupath import parse_geojson
from hemalum.io.annotations.xml_formats import parse_xml
from hemalum.io.text import decode_text, read_bytes, read_limited

__all__ = ["ANNOTATION_SUFFIXES", "Annotation", "read_annotations"]

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
XML_SUFFIXES = (".xml", ".annotations")
GEOJSON_SUFFIXES = (".geojson", ".json", ".gz", ".zip")
ANNOTATION_SUFFIXES = TABLE_SUFFIXES + XML_SUFFIXES + GEOJSON_SUFFIXES

MALFORMED = (ValueError, TypeError, LookupError, OverflowError, RecursionError, ShapelyError)
UNREADABLE = (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile)


def read_annotations(path: Path, *, offset: tuple[int, int] = (0, 0)) -> list[Annotation]:
    """Everything drawn in a file, in the image's coordinates as QuPath shows it.

    `offset` is the image's `offset`. QuPath and tables of points already allow for it.
    """
    try:
        found = _parse(path, offset)
    except InputError:
        raise
    except (*MALFORMED, *UNREADABLE, ParseError, msgspec.DecodeError) as error:
        raise InputError(f"{path.name} cannot be read as annotations: {error}.") from error
    if not all(0 <= each.radius < MAX_COORDINATE for each in found):
        raise InputError(f"{path.name} has a radius that is negative or larger than any slide.")
    return [each for each in found if not each.geometry.is_empty]


def _parse(path: Path, offset: tuple[int, int]) -> list[Annotation]:
    suffix = path.suffix.lower()
    if suffix in TABLE_SUFFIXES:
        return read_point_table(path)
    if suffix in XML_SUFFIXES:
        return parse_xml(read_bytes(path), offset)
    if suffix in GEOJSON_SUFFIXES:
        return parse_geojson(decode_text(path.name, _unpack(path)))
    raise InputError(
        f"{path.name} is not GeoJSON, XML or CSV. In QuPath, use File > Export objects as "
        'GeoJSON; in a spreadsheet, save as "CSV UTF-8".'
    )


def _unpack(path: Path) -> bytes:
    if path.suffix.lower() == ".gz":
        with gzip.open(path) as file:
            return read_limited(path.name, file)
    if path.suffix.lower() != ".zip":
        return read_bytes(path)
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.lower().endswith("json")]
        names = [name for name in names if not name.startswith("__MACOSX")]
        if len(names) != 1:
            raise ValueError(f"it holds {len(names)} GeoJSON files, not one")
        with archive.open(names[0]) as member:
            return read_limited(path.name, member)
