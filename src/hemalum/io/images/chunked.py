"""Building the levels of a pyramid from readers of stored samples."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from hemalum.arrays import RGB
from hemalum.geometry.box import Box
from hemalum.io.images.levels import WHITE, ChunkedLevel, DamagedChunkError, level_downsample
from hemalum.io.images.samples import full_scale, to_rgb

DEPTH_SAMPLE_CHUNKS = 64


class Planes(Protocol):
    """One level as it is stored. Shapes are (height, width)."""

    shape: tuple[int, int]
    chunk_shape: tuple[int, int]

    def read(self, chunk: Box) -> NDArray[Any] | None: ...


def chunked_levels(
    name: str, pyramid: Sequence[Planes], dtype: np.dtype[Any], *, premultiplied: bool = False
) -> list[ChunkedLevel]:
    """The depth is settled here, once, so that all chunks are scaled alike."""
    white = WHITE if dtype == np.uint8 else _sample_full_scale(name, pyramid[-1])
    return [
        ChunkedLevel(
            planes.shape,
            planes.chunk_shape,
            level_downsample(pyramid[0].shape, planes.shape),
            partial(_read_rgb, planes, white, premultiplied),
        )
        for planes in pyramid
    ]


def _read_rgb(planes: Planes, white: int, premultiplied: bool, chunk: Box) -> RGB | None:
    samples = planes.read(chunk)
    return None if samples is None else to_rgb(samples, white, premultiplied=premultiplied)


def _sample_full_scale(name: str, planes: Planes) -> int:
    (height, width), (rows, columns) = planes.shape, planes.chunk_shape
    down, across = -(-height // rows), -(-width // columns)
    count = min(DEPTH_SAMPLE_CHUNKS, down * across)
    scales = [1]
    for index in np.linspace(0, down * across - 1, count, dtype=int).tolist():
        top, left = index // across * rows, index % across * columns
        chunk = Box(left, top, min(left + columns, width), min(top + rows, height))
        with suppress(DamagedChunkError):
            if (samples := planes.read(chunk)) is not None:
                scales.append(full_scale(name, samples[: chunk.height, : chunk.width]))
    return max(scales)
