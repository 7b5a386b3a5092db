"""Decoding the tiles or strips of one level of a TIFF, from any number of threads."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, TiffPageSeries

from hemalum.geometry.box import Box
from hemalum.io.images.levels import DamagedChunkError
from hemalum.io.images.source import JPEG_END, check_decodable, damaged

RAW_CHUNK_SHAPE = (512, 512)
MIN_WIPED_BYTES = 2048
PLAIN_PIXELS_PER_BYTE = 32
"""Plain colour can be coded as a run of zeros, but of no more bytes than this allows."""


class TiffPlanes:
    """The samples of a level, whether interleaved, in separate planes or in a page each.

    It holds no open file: each chunk opens its own, which costs little beside decoding it.
    """

    def __init__(self, path: Path, level: TiffPageSeries) -> None:
        page = level.keyframe
        pages = [each for each in level.pages if each is not None]
        self.shape = (page.imagelength, page.imagewidth)
        self._path = path
        self._offsets = np.array([each.dataoffsets for each in pages], np.int64)
        self._sizes = np.array([each.databytecounts for each in pages], np.int64)
        self._decode = page.decode
        self._tables = page.jpegtables
        self._is_jpeg = page.compression == COMPRESSION.JPEG
        # Aperio's scanners write every tile, so one that is missing has been lost.
        self._may_be_sparse = page.is_tiled and not page.parent.is_svs
        self._planes, self._samples = page.shaped[0], page.shaped[-1]
        self._dtype = np.dtype(page.parent.byteorder + level.dtype.char)
        self._is_raw = not page.is_tiled and page.is_final and all(p.is_contiguous for p in pages)
        stored = (page.tilelength, page.tilewidth) if page.is_tiled else None
        stored = stored or (min(page.rowsperstrip, page.imagelength), page.imagewidth)
        self.chunk_shape = RAW_CHUNK_SHAPE if self._is_raw else stored
        check_decodable(path.name, *self.chunk_shape[::-1])
        self._grid = [math.ceil(a / b) for a, b in zip(self.shape, stored, strict=True)]
        self._check_complete()

    def _check_complete(self) -> None:
        height, width = self.shape
        needed = self._planes * math.prod(self._grid)
        raw_bytes = height * width * self._samples * self._planes * self._dtype.itemsize
        if self._offsets.shape[1] < needed or (self._is_raw and self._sizes[0].sum() < raw_bytes):
            raise damaged(self._path.name, f"it claims {width:,} x {height:,} px but holds fewer")
        end, size = int((self._offsets + self._sizes).max()), self._path.stat().st_size
        if end > size:
            raise damaged(self._path.name, f"it has {size:,} of at least {end:,} bytes")

    def read(self, chunk: Box) -> NDArray[Any] | None:
        """The (h, w, samples) of one chunk, or None where nothing was scanned."""
        if self._is_raw:
            parts = [part for start in self._offsets[:, 0] for part in self._map(start, chunk)]
        else:
            rows, columns = self._grid
            first = chunk.top // self.chunk_shape[0] * columns + chunk.left // self.chunk_shape[1]
            indices = range(first, self._planes * rows * columns, rows * columns)
            if self._may_be_sparse and not self._sizes[0, first]:
                return None
            parts = [self._segment(page, i) for page in range(len(self._sizes)) for i in indices]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)

    def _map(self, start: int, chunk: Box) -> NDArray[Any]:
        """The map lasts for one chunk only, since the pages that it touches count as memory."""
        shape = (self._planes, *self.shape, self._samples)
        mapped = np.memmap(self._path, self._dtype, "r", int(start), shape)
        return np.array(mapped[:, chunk.top : chunk.bottom, chunk.left : chunk.right])

    def _segment(self, page: int, index: int) -> NDArray[Any]:
        with self._path.open("rb", buffering=0) as file:
            file.seek(self._offsets[page, index])
            data = file.read(self._sizes[page, index])
        if not data or (self._is_jpeg and self._is_broken_jpeg(data)):
            raise DamagedChunkError
        try:
            segment = self._decode(data, index, jpegtables=self._tables)[0]
        except (RuntimeError, ValueError, IndexError) as error:
            raise DamagedChunkError from error
        assert segment is not None
        return segment[0]

    def _is_broken_jpeg(self, data: bytes) -> bool:
        """The decoder makes up pixels for a stream that is cut short or partly wiped."""
        end = data.rfind(JPEG_END)
        zeros = max(MIN_WIPED_BYTES, math.prod(self.chunk_shape) // PLAIN_PIXELS_PER_BYTE)
        return end < 0 or data.find(bytes(zeros), 0, end) >= 0
