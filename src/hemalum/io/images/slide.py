"""The scanners' own formats, through OpenSlide: NDPI, MRXS, SCN, BIF, DICOM and more."""

import math
from functools import partial
from pathlib import Path

import numpy as np
from openslide import OpenSlide, OpenSlideError
from tifffile import TiffFile

from hemalum.arrays import RGB
from hemalum.errors import InputError
from hemalum.geometry.box import Box
from hemalum.io.images.levels import ChunkedLevel, DamagedChunkError, level_downsample
from hemalum.io.images.samples import to_rgb
from hemalum.io.images.scale import NO_SCALE, stated_scale
from hemalum.io.images.source import CONVERT, Source, check_size, fluorescence

CHUNK_SHAPE = (512, 512)
NDPI_FILTER_SET_TAG = 65434
"""Names the fluorescence filter set; a brightfield scan has none."""


def slide_vendor(path: Path) -> str | None:
    return OpenSlide.detect_format(path)


def dicom_series(path: Path) -> str | None:
    """What the files of one DICOM slide have in common; None for a file that cannot be read."""
    try:
        with OpenSlide(path) as slide:
            return slide.properties.get("dicom.SeriesInstanceUID")
    except OpenSlideError:
        return None


def read_slide(path: Path, vendor: str) -> Source:
    _refuse_fluorescence(path, vendor)
    try:
        reader = _Reader(path)
    except OpenSlideError as error:
        cause = str(error).removeprefix(f"Reading {path}: ")
        raise InputError(
            f"{path.name} is a kind of {vendor} file that OpenSlide cannot read ({cause}). "
            f"Fluorescence cannot be measured. If it is a brightfield scan: {CONVERT}"
        ) from error
    slide, properties = reader.slide, reader.slide.properties
    width = int(properties.get("openslide.bounds-width", slide.dimensions[0]))
    height = int(properties.get("openslide.bounds-height", slide.dimensions[1]))
    check_size(path.name, width, height)
    levels = []
    for index, sides in enumerate(slide.level_dimensions):
        factor = level_downsample(slide.dimensions, sides)
        shape = min(math.ceil(height / factor), sides[1]), min(math.ceil(width / factor), sides[0])
        levels.append(ChunkedLevel(shape, CHUNK_SHAPE, factor, partial(reader.read, index, factor)))
    x, y = properties.get("openslide.mpp-x"), properties.get("openslide.mpp-y")
    return Source(
        format=f"{vendor} (OpenSlide)",
        levels=levels,
        scale=stated_scale(float(x), float(y), "um", "scanner metadata") if x and y else NO_SCALE,
        offset=reader.offset,
        has_icc_profile="openslide.icc-size" in properties,
    )


def _refuse_fluorescence(path: Path, vendor: str) -> None:
    if vendor == "hamamatsu" and path.suffix.lower() == ".ndpi":
        with TiffFile(path) as tiff:
            if filter_set := tiff.pages.first.tags.valueof(NDPI_FILTER_SET_TAG):
                raise fluorescence(path.name, f"it was scanned through the filter {filter_set}")


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.slide = OpenSlide(path)
        self._downsamples = self.slide.level_downsamples
        self.offset = (
            int(self.slide.properties.get("openslide.bounds-x", 0)),
            int(self.slide.properties.get("openslide.bounds-y", 0)),
        )

    def read(self, level: int, factor: float, chunk: Box) -> RGB:
        # OpenSlide divides a position by its own, unrounded factor.
        left = round((chunk.left + self.offset[0] / factor) * self._downsamples[level])
        top = round((chunk.top + self.offset[1] / factor) * self._downsamples[level])
        request = (left, top), level, (chunk.width, chunk.height)
        try:
            region = self.slide.read_region(*request)
        except OpenSlideError:
            # An error sticks to a handle, and may be another thread's: only a private one tells.
            self.slide = OpenSlide(self._path)
            try:
                with OpenSlide(self._path) as private:
                    region = private.read_region(*request)
            except OpenSlideError as error:
                raise DamagedChunkError from error
        return np.ascontiguousarray(to_rgb(np.asarray(region)))
