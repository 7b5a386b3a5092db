"""Choosing the reader for an image."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hemalum.errors import HemalumError, InputError
from hemalum.io.images.finding import find_images, image_stem, natural_order, slide_in_folder
from hemalum.io.images.image import Image
from hemalum.io.images.levels import ArrayLevel
from hemalum.io.images.photo import PHOTO_FORMATS, read_photo
from hemalum.io.images.samples import full_scale, require_colour, to_rgb
from hemalum.io.images.scale import check_given_mpp
from hemalum.io.images.source import CONVERT, Source, check_size, damaged

__all__ = ["ImageLike", "find_images", "image_stem", "natural_order", "open_image"]

ImageLike: TypeAlias = str | os.PathLike[str] | NDArray[Any] | Image

TIFF_MAGIC = (b"II", b"MM")
DECODED_DIRECTLY = (None, "aperio", "generic-tiff")


def open_image(source: ImageLike, *, mpp: float | None = None) -> Image:
    """Open a file, a folder that is one slide, or an (h, w, 3) RGB array.

    `mpp`, in um per pixel, replaces the file's own scale.
    """
    check_given_mpp(mpp)
    if isinstance(source, Image):
        return source if mpp is None else Image(source.source, source.path, mpp)
    if isinstance(source, str | os.PathLike):
        return Image(_read_path(Path(source)), Path(source), mpp)
    return Image(_wrap_array(np.asarray(source)), None, mpp)


def reopen_image(path: Path, mpp: float | None) -> Image:
    """Open an image that a worker process has probably opened for its last task."""
    return Image(_read_unchanged(path, path.stat().st_mtime_ns), path, mpp)


@lru_cache(maxsize=2)
def _read_unchanged(path: Path, _modified: int) -> Source:
    return _read_path(path)


def _wrap_array(array: NDArray[Any]) -> Source:
    if array.ndim == 2:
        require_colour("The array", 1, alpha=False)
    if array.ndim != 3 or array.shape[2] not in (3, 4):
        raise InputError(f"The array's shape is {array.shape}, but RGB needs (height, width, 3).")
    check_size("The array", array.shape[1], array.shape[0])
    rgb = to_rgb(array, full_scale("The array", array))
    return Source(format="array", levels=[ArrayLevel(rgb)])


def _read_path(path: Path) -> Source:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    try:
        return _read_folder(path) if path.is_dir() else _read_file(path)
    except HemalumError:
        raise
    except PermissionError as error:
        raise InputError(f"{path} cannot be read: permission denied.") from error
    except Exception as error:  # On a damaged header, the decoders raise errors of every type.
        raise damaged(path.name, error) from error


def _read_file(path: Path) -> Source:
    """Readers are imported as needed, since each brings a large library."""
    with path.open("rb") as file:
        magic = file.read(2)
    if magic in PHOTO_FORMATS and path.suffix.lower() != ".mrxs":  # which is a JPEG preview
        return read_photo(path, PHOTO_FORMATS[magic])
    from hemalum.io.images.slide import read_slide, slide_vendor
    from hemalum.io.images.tiff import read_tiff

    vendor = slide_vendor(path)
    if vendor and vendor not in DECODED_DIRECTLY:
        return read_slide(path, vendor)
    if magic in TIFF_MAGIC and path.suffix.lower() != ".vsi":  # which is a TIFF preview
        return read_tiff(path)
    if not magic:
        raise damaged(path.name, "it is empty")
    raise InputError(f"{path.name} is not in an image format that can be read. {CONVERT}")


def _read_folder(folder: Path) -> Source:
    slide = slide_in_folder(folder)
    if slide is None:
        raise InputError(f"{folder} is a folder, but not one slide. Pass one of the images in it.")
    if slide != folder:
        return _read_path(slide)
    from hemalum.io.images.ome_zarr import read_ome_zarr

    return read_ome_zarr(folder)
