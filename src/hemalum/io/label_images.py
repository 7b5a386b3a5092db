"""Images whose pixels are numbers of classes or of objects."""

from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from hemalum.arrays import Integers
from hemalum.errors import HemalumError, InputError
from hemalum.geometry.box import Box
from hemalum.io.images.photo import PHOTO_FORMATS
from hemalum.io.images.source import check_decodable, damaged

LABEL_SUFFIXES = (".png", ".tif", ".tiff", ".bmp")
MAX_COLOURS = 4096
"""More colours than this are a photograph, not a painted mask."""


def read_label_image(path: Path) -> Integers:
    """(h, w) labels. A painted colour gives 0xRRGGBB, except that black and white give 0."""
    try:
        pixels = _decode(path)
    except HemalumError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist.") from error
    except Exception as error:  # On a damaged header, the decoders raise errors of every type.
        raise damaged(path.name, error) from error
    if pixels.ndim == 3 and pixels.shape[2] <= 4:
        pixels = _merge_channels(path.name, pixels)
    is_whole = pixels.dtype.kind in "biu" or np.array_equal(pixels, np.floor(pixels))
    if pixels.ndim != 2 or not is_whole or not 0 <= pixels.min() <= pixels.max() < 2**31:
        raise InputError(f"{path.name} is not a label image: one plane of whole numbers from 0.")
    return pixels if pixels.dtype.kind in "iu" else pixels.astype(np.int32)


def _decode(path: Path) -> NDArray[Any]:
    with path.open("rb") as file:
        plugin = PHOTO_FORMATS.get(file.read(2))
        file.seek(0)
        if plugin is None:
            with tifffile.TiffFile(file) as tiff:
                series = tiff.series[0]
                check_decodable(path.name, series.keyframe.imagewidth, series.keyframe.imagelength)
                if series.size > 4 * series.keyframe.imagewidth * series.keyframe.imagelength:
                    raise InputError(f"{path.name} is a stack. Save one plane of labels.")
                pixels = series.asarray()
                return np.moveaxis(pixels, 0, -1) if series.axes == "SYX" else pixels
        with plugin(file) as photo:
            if photo.format == "JPEG":
                raise InputError(f"{path.name} is a JPEG, which blurs labels. Save it as PNG.")
            check_decodable(path.name, *photo.size)
            return np.asarray(photo.convert("L") if photo.mode == "1" else photo)


def _merge_channels(name: str, pixels: NDArray[Any]) -> NDArray[Any]:
    if pixels.shape[2] in (2, 4):
        pixels = pixels[..., :-1] * (pixels[..., -1:] > 0)
    if (pixels == pixels[..., :1]).all():
        return pixels[..., 0]
    codes = pixels.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)
    if pixels.dtype != np.uint8 or len(np.unique(codes)) > MAX_COLOURS:
        raise InputError(f"{name} is a picture, not a label image with one value per class.")
    return np.where(codes == 0xFFFFFF, 0, codes)


def sample_labels(
    labels: NDArray[Any],
    box: Box,
    step_x: float,
    step_y: float,
    *,
    origin: tuple[int, ...] = (0, 0),
) -> NDArray[Any]:
    """The labels under the centres of a box of pixels that are `step` label pixels wide."""
    rows = ((np.arange(box.top, box.bottom) + 0.5) * step_y).astype(np.intp) - origin[1]
    columns = ((np.arange(box.left, box.right) + 0.5) * step_x).astype(np.intp) - origin[0]
    return labels.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")
