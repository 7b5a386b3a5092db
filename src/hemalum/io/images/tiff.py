"""Plain TIFF, OME-TIFF, ImageJ's TIFF and Aperio's SVS, decoded without OpenSlide."""

import logging
import math
import re
from pathlib import Path
from xml.etree import ElementTree

import imagecodecs
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, RESUNIT, TIFF, TiffFile, TiffPageSeries

from hemalum.errors import InputError
from hemalum.io.images.chunked import chunked_levels
from hemalum.io.images.levels import ArrayLevel, Level
from hemalum.io.images.samples import require_colour, to_rgb
from hemalum.io.images.scale import NO_SCALE, Scale, dpi_scale, stated_scale
from hemalum.io.images.source import (
    CONVERT,
    Source,
    check_decodable,
    check_one_plane,
    check_size,
    damaged,
    fluorescence,
    orientation_warnings,
)
from hemalum.io.images.tiff_planes import TiffPlanes

SIDE_PICTURE = re.compile(r"(?i)(label|macro|overview|thumbnail|map)|.*\b(label|macro) image")
PREVIEW_SHARE = 0.3
PREVIEW_PIXELS = 8_000_000
"""An unnamed image under this size, and that share of the main one's, is taken for a preview."""
JPEG = (COMPRESSION.JPEG, COMPRESSION.APERIO_JP2000_YCBC, COMPRESSION.APERIO_JP2000_RGB)
INCHES_PER = {RESUNIT.INCH: 1, RESUNIT.CENTIMETER: 1 / 2.54, RESUNIT.MILLIMETER: 1 / 25.4}

# What tifffile logs about a damaged file is raised here as an error, or does not matter.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read_tiff(path: Path) -> Source:
    with TiffFile(path) as tiff:
        if not tiff.pages:
            raise damaged(path.name, "its directory of images is missing")
        check_size(path.name, tiff.pages.first.imagewidth, tiff.pages.first.imagelength)
        series = _main_series(path.name, tiff)
        pixels = _ome_pixels(tiff, series)
        _check_brightfield(path.name, series, pixels)
        page = series.keyframe
        return Source(
            format="OME-TIFF" if tiff.is_ome else "Aperio SVS" if tiff.is_svs else "TIFF",
            levels=_levels(path, series),
            scale=_scale(tiff, series, pixels),
            has_icc_profile=page.iccprofile is not None,
            warnings=orientation_warnings(page.tags.valueof("Orientation")),
        )


def _main_series(name: str, tiff: TiffFile) -> TiffPageSeries:
    """The scan, and never the label, which may show the patient's name."""
    scans = [series for series in tiff.series if not SIDE_PICTURE.fullmatch(series.name)]
    if not scans:
        raise InputError(f"{name} holds only a label or an overview. Pass the slide's scan.")
    main = max(scans, key=_area)
    preview = min(PREVIEW_SHARE * _area(main), PREVIEW_PIXELS)
    rivals = sum(_area(each) > preview and not each.keyframe.is_reduced for each in scans)
    if rivals > 1:
        raise InputError(f"{name} holds {rivals} separate images. Save each as its own file.")
    return main


def _area(series: TiffPageSeries) -> int:
    return series.keyframe.imagewidth * series.keyframe.imagelength


def _ome_pixels(tiff: TiffFile, series: TiffPageSeries) -> ElementTree.Element | None:
    if series.kind != "ome":
        return None
    images = ElementTree.fromstring(tiff.ome_metadata or "").findall("{*}Image/{*}Pixels")
    return images[tiff.series.index(series)]


def _check_brightfield(name: str, series: TiffPageSeries, ome: ElementTree.Element | None) -> None:
    page = series.keyframe
    axes = dict(zip(series.axes, series.shape, strict=True))
    channels = axes.get("C", 1) * axes.get("S", 1)
    if ome is not None and page.samplesperpixel == 1:
        for channel in ome.findall("{*}Channel"):
            if dye := channel.get("Fluor") or channel.get("ExcitationWavelength"):
                raise fluorescence(name, f"it has the channel {channel.get('Name') or dye}")
    check_one_plane(name, {axis: size for axis, size in axes.items() if axis not in "YXCS"})
    if page.photometric not in (PHOTOMETRIC.PALETTE, PHOTOMETRIC.SEPARATED):
        alpha = len(page.extrasamples) == 1 and channels in (2, 4)
        require_colour(name, channels, alpha=alpha)


def _levels(path: Path, series: TiffPageSeries) -> list[Level]:
    page = series.keyframe
    if any(each is None or each.parent is not series.parent for each in series.pages):
        raise InputError(f"{path.name} keeps some of its channels in other files. {CONVERT}")
    if page.compression not in TIFF.DECOMPRESSORS:
        raise InputError(f"{path.name} has an unknown compression, {page.compression}. {CONVERT}")
    pyramid = [TiffPlanes(path, level) for level in series.levels]
    if not _decodes_to_rgb(series):
        return [_convert_with_libtiff(path, series)]
    premultiplied = EXTRASAMPLE.ASSOCALPHA in page.extrasamples
    return [*chunked_levels(path.name, pyramid, series.dtype, premultiplied=premultiplied)]


def _decodes_to_rgb(series: TiffPageSeries) -> bool:
    page = series.keyframe
    if page.photometric == PHOTOMETRIC.YCBCR:
        return page.compression in JPEG and page.shaped[0] == 1
    return page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.MINISBLACK)


def _convert_with_libtiff(path: Path, series: TiffPageSeries) -> Level:
    """Palette, CMYK and raw YCbCr files are fields, and libtiff knows all their variants."""
    page = series.keyframe
    check_decodable(path.name, page.imagewidth, page.imagelength)
    rgba = imagecodecs.tiff_decode(path.read_bytes(), index=page.index, asrgb=True)
    return ArrayLevel(to_rgb(rgba, premultiplied=True))


def _scale(tiff: TiffFile, series: TiffPageSeries, ome: ElementTree.Element | None) -> Scale:
    page = series.keyframe
    if ome is not None and (x := ome.get("PhysicalSizeX")):
        unit = ome.get("PhysicalSizeXUnit", "um")
        return stated_scale(float(x), float(ome.get("PhysicalSizeY", x)), unit, "OME metadata")
    if tiff.is_svs and (found := re.search(r"\|MPP = (\d*[.,]?\d+)", page.description)):
        mpp = float(found[1].replace(",", "."))
        return stated_scale(mpp, mpp, "um", "Aperio metadata")
    across, down = page.resolution
    if not (0 < across < math.inf and 0 < down < math.inf):
        return NO_SCALE
    if page.resolutionunit in INCHES_PER:
        inches = INCHES_PER[RESUNIT(page.resolutionunit)]
        return dpi_scale(across / inches, down / inches)
    is_micrometre = page.resolutionunit == RESUNIT.MICROMETER
    unit = "um" if is_micrometre else str((tiff.imagej_metadata or {}).get("unit"))
    return stated_scale(1 / across, 1 / down, unit, "calibration")
