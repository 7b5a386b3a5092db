"""Pictures for the page: tiles of the image and of its overlay, and previews."""

import base64

import imagecodecs
from fastapi import HTTPException

from hemalum.figures.overlay import Overlay, encode_jpeg
from hemalum.geometry.box import Box
from hemalum.pipelines.preview import Preview
from hemalum.viewer.item import Item

SIDE = 512
FINEST_OVERLAY_LEVEL, COARSEST_LEVEL = -3, 20
"""A pixel of level n is 2**n image pixels wide. Outlines stay sharp in an enlarged image."""
MAX_PREVIEW_SIDE = 2048
JPEG_QUALITY = 92


def image_tile(item: Item, level: int, column: int, row: int) -> bytes:
    box = _tile_box(item.frame, level, column, row, finest=0)
    return encode_jpeg(item.pixels(box, 2.0**level), JPEG_QUALITY)


def overlay_tile(item: Item, level: int, column: int, row: int) -> bytes:
    result = item.require_result()
    box = _tile_box(result.frame, level, column, row, finest=FINEST_OVERLAY_LEVEL)
    return _encode(result.draw(box, 2.0**level))


def preview_picture(preview: Preview, downsample: float) -> tuple[str, list[float]]:
    """A data URI, and its left, top, width and height in full-resolution pixels."""
    downsample = max(downsample, max(preview.box.shape) / MAX_PREVIEW_SIDE)
    box = preview.box.scaled(1 / downsample)
    png = base64.b64encode(_encode(preview.result.draw(box, downsample))).decode()
    return f"data:image/png;base64,{png}", [downsample * v for v in (*box[:2], *box.shape[::-1])]


def _tile_box(frame: Box, level: int, column: int, row: int, *, finest: int) -> Box:
    if finest <= level <= COARSEST_LEVEL:
        tile = Box(column, row, column + 1, row + 1).scaled(SIDE)
        if (box := tile.clipped(frame.scaled(2.0**-level))).area:
            return box
    raise HTTPException(404, "There is no such tile.")


def _encode(overlay: Overlay) -> bytes:
    """Speed matters more than size, as nothing leaves the computer."""
    rows = imagecodecs.PNG.FILTER.NONE
    return bytes(imagecodecs.png_encode(overlay.rgba(), level=1, filter=rows))
