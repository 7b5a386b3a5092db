"""PNG, JPEG and BMP."""

from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import BmpImagePlugin, ExifTags, ImageFile, JpegImagePlugin, PngImagePlugin
from PIL.Image import Exif

from hemalum.io.images.levels import ArrayLevel
from hemalum.io.images.samples import full_scale, require_colour, to_rgb
from hemalum.io.images.scale import dpi_scale
from hemalum.io.images.source import (
    JPEG_END,
    Source,
    check_decodable,
    check_one_plane,
    damaged,
    orientation_warnings,
)

PHOTO_FORMATS: dict[bytes, type[ImageFile.ImageFile]] = {
    b"\x89P": PngImagePlugin.PngImageFile,
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
}
"""By a file's first two bytes. `PIL.Image.open` is avoided for its far lower limit on size."""


def read_photo(path: Path, plugin: type[ImageFile.ImageFile]) -> Source:
    with path.open("rb") as file, plugin(file) as photo:
        check_decodable(path.name, *photo.size)
        check_one_plane(path.name, {"frames": getattr(photo, "n_frames", 1)})
        if photo.getbands()[0] in "1LIF":
            require_colour(path.name, 1, alpha=False)
        exif = Exif()
        exif.load(photo.info.get("exif", b""))
        samples = _decode(path, photo, file.tell())
        return Source(
            format=str(photo.format),
            levels=[ArrayLevel(to_rgb(samples, full_scale(path.name, samples)))],
            scale=dpi_scale(*map(float, photo.info.get("dpi", (0, 0)))),
            has_icc_profile=bool(photo.info.get("icc_profile")),
            warnings=orientation_warnings(exif.get(ExifTags.Base.Orientation)),
        )


def _decode(path: Path, photo: ImageFile.ImageFile, header_end: int) -> NDArray[Any]:
    if photo.format == "PNG" and photo.mode != "P":
        photo.verify()  # the checksums, which the decoder passes over
        # Pillow keeps only the high byte of 16 bits, and a 12-bit camera barely uses it.
        return imagecodecs.png_decode(path.read_bytes())
    if photo.format == "JPEG" and photo.mode == "RGB":
        # Three times as fast as Pillow, but silent about a missing end.
        data = path.read_bytes()
        if data.rfind(JPEG_END) < header_end:
            raise damaged(path.name, "its end is missing")
        return imagecodecs.jpeg8_decode(data, outcolorspace="RGB")
    mode = "RGBA" if photo.has_transparency_data else "RGB"
    return np.asarray(photo if photo.mode == mode else photo.convert(mode))
