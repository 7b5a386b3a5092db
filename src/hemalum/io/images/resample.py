"""Resampling in which a pixel's value never depends on the box that was asked for.

A pixel is the mean of the source under it, or, when enlarging, a linear interpolation. Weights
are integers that follow from the pixel's index alone.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from hemalum.arrays import RGB, Integers
from hemalum.geometry.box import Box
from hemalum.io.images.levels import WHITE, Level, Pixels
from hemalum.kernels import kernel

WEIGHT_BITS = 12
LANE_BITS = 21
"""A colour's three weighted sums share one 64-bit word, so one multiplication serves all."""
BAND_PIXELS = 1 << 23
"""The most source pixels held at once, which keeps a thumbnail of a flat slide in flat memory."""


class Taps(NamedTuple):
    """Along one axis, pixel j is the sum over t of weights[j, t] * line[start + sources[j, t]]."""

    start: int
    stop: int
    sources: Integers
    weights: Integers


def resample(level: Level, box: Box, factor: float) -> Pixels:
    """A box of the grid whose pixels are `factor` pixels of the level wide."""
    rows = max(1, int(BAND_PIXELS / (box.width * factor**2)))
    if factor == 1 or rows >= box.height:
        return _resample_band(level, box, factor)
    bands = [
        _resample_band(level, box._replace(top=top, bottom=min(top + rows, box.bottom)), factor)
        for top in range(box.top, box.bottom, rows)
    ]
    rgb = np.concatenate([band.rgb for band in bands])
    if all(band.lost is None for band in bands):
        return Pixels(rgb, None)
    masks = [np.zeros(b.rgb.shape[:2], bool) if b.lost is None else b.lost for b in bands]
    return Pixels(rgb, np.concatenate(masks))


def _resample_band(level: Level, box: Box, factor: float) -> Pixels:
    if factor == 1 and box.clipped(level.box) == box:
        return level.read(box)
    across = _taps(box.left, box.right, factor, level.box.right)
    down = _taps(box.top, box.bottom, factor, level.box.bottom)
    source = level.read(Box(across.start, down.start, across.stop, down.stop))
    rgb = _apply(source.rgb, across, down, factor)
    if source.lost is None:
        return Pixels(rgb, None)
    as_colour = np.repeat(source.lost[..., None] * np.uint8(WHITE), 3, axis=2)
    lost = _apply(as_colour, across, down, factor)[..., 0] > 0
    rgb[lost] = WHITE
    return Pixels(rgb, lost)


def _taps(start: int, stop: int, factor: float, size: int) -> Taps:
    """Pixels past the source's edge repeat the last one."""
    width = max(factor, 1.0)
    begin = np.arange(start, stop)[:, None] * factor + (factor - width) / 2
    count = math.ceil(width) + (not factor.is_integer())
    edges = np.floor(begin) + np.arange(count + 1)
    # Rounding the running total makes each pixel's weights sum to exactly one.
    covered = np.rint(np.clip((edges - begin) / width, 0, 1) * (1 << WEIGHT_BITS))
    index = np.clip(edges[:, :-1], 0, size - 1).astype(np.int64)
    first, last = int(index[0, 0]), int(index[-1, -1])
    return Taps(first, last + 1, (index - first).astype(np.uint32), np.diff(covered).astype("u4"))


def _apply(source: RGB, across: Taps, down: Taps, factor: float) -> RGB:
    height, width = len(down.sources), len(across.sources)
    if factor == 2:
        return halve(source, (height, width))
    result = np.empty((height, width, 3), np.uint8)
    _weighted_sums(
        source.reshape(len(source), -1),
        down.sources,
        down.weights,
        across.sources.T.copy(),
        across.weights.T.copy(),
        result.reshape(height, -1),
    )
    return result


def halve(rgb: RGB, shape: tuple[int, int] | None = None) -> RGB:
    """The mean of each 2 x 2 pixels, for which OpenCV has vector code. Odd sides round up."""
    height, width = shape or (math.ceil(side / 2) for side in rgb.shape[:2])
    below, beside = 2 * height - rgb.shape[0], 2 * width - rgb.shape[1]
    if below or beside:
        rgb = np.pad(rgb, ((0, below), (0, beside), (0, 0)), mode="edge")
    return np.asarray(cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


@kernel
def _weighted_sums(
    source: RGB,
    rows: Integers,
    row_weights: Integers,
    columns: Integers,
    column_weights: Integers,
    result: RGB,
) -> None:
    half = 1 << (WEIGHT_BITS - 1)
    sums = np.empty(source.shape[1], np.uint32)
    packed = np.empty(source.shape[1] // 3, np.int64)
    totals = np.empty(columns.shape[1], np.int64)
    for y in range(len(rows)):
        for i in range(len(sums)):
            sums[i] = half
        for tap in range(rows.shape[1]):
            line, weight = source[rows[y, tap]], row_weights[y, tap]
            for i in range(len(sums)):
                sums[i] += weight * line[i]
        for x in range(len(packed)):
            packed[x] = (
                (sums[3 * x] >> WEIGHT_BITS)
                | (sums[3 * x + 1] >> WEIGHT_BITS) << LANE_BITS
                | (sums[3 * x + 2] >> WEIGHT_BITS) << 2 * LANE_BITS
            )
        for x in range(len(totals)):
            totals[x] = half | half << LANE_BITS | half << 2 * LANE_BITS
        for tap in range(len(columns)):
            places, weights = columns[tap], column_weights[tap]
            for x in range(len(totals)):
                totals[x] += packed[places[x]] * weights[x]
        out = result[y]
        for x in range(len(totals)):
            out[3 * x] = totals[x] >> WEIGHT_BITS
            out[3 * x + 1] = totals[x] >> (WEIGHT_BITS + LANE_BITS)
            out[3 * x + 2] = totals[x] >> (WEIGHT_BITS + 2 * LANE_BITS)
