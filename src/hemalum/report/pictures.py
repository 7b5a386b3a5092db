"""The page's pictures."""

import base64
from typing import NamedTuple

import cv2
import numpy as np

from hemalum.arrays import RGB, Floats, Mask
from hemalum.figures.overlay import encode_jpeg

HEAT_CELLS = 160
HEAT_NUCLEI = 60
"""About this many nuclei make each value of the heat map."""
BINS = 48


class Histogram(NamedTuple):
    """Heights and places are shares of the plot."""

    title: str
    heights: list[float]
    ticks: list[tuple[float, str]]
    lines: list[tuple[float, str]]


def data_uri(picture: RGB | bytes) -> str:
    jpeg = picture if isinstance(picture, bytes) else encode_jpeg(picture, 80)
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()


def shrink(rgb: RGB, side: int) -> RGB:
    size = [
        max(1, round(length * min(1, side / max(rgb.shape[:2])))) for length in rgb.shape[1::-1]
    ]
    return cv2.resize(np.ascontiguousarray(rgb), size, interpolation=cv2.INTER_AREA)


def heat_map(x: Floats, y: Floats, positive: Mask, width: int, height: int) -> tuple[RGB, int]:
    """The local index, white where there are few nuclei; and the percentage of its top colour."""
    cell = max(width, height) / HEAT_CELLS
    shape = int(height / cell) + 1, int(width / cell) + 1
    cells = (y / cell).astype(np.int32) * shape[1] + (x / cell).astype(np.int32)
    counts = [
        np.bincount(c, minlength=np.prod(shape)).reshape(shape) for c in (cells, cells[positive])
    ]
    covered = np.count_nonzero(cv2.blur(counts[0].astype(np.float32), (7, 7)) > 1e-3)
    sigma = np.clip(np.sqrt(HEAT_NUCLEI * covered / len(x) / (4 * np.pi)), 0.7, HEAT_CELLS / 8)
    total, hits = (cv2.GaussianBlur(each.astype(np.float32), (0, 0), sigma) for each in counts)
    is_seen = total > 0.2 * len(x) / covered
    index = 100 * hits / total.clip(1e-6)
    top = int(np.clip(5 * np.ceil(index[is_seen].max(initial=0) / 5), 5, 100))
    colours = cv2.applyColorMap((255 * index / top).clip(0, 255).astype("u1"), cv2.COLORMAP_VIRIDIS)
    picture = np.where(is_seen[..., None], colours[..., ::-1], np.uint8(255))
    return cv2.resize(picture, None, fx=3, fy=3, interpolation=cv2.INTER_LINEAR), top


def histogram(title: str, values: Floats, lines: dict[str, float]) -> Histogram:
    """Heights are roots of counts, so that a rare class shows beside a common one."""
    values = values[np.isfinite(values)]
    top = max(
        float(np.quantile(values, 0.98)) if len(values) else 0, 1.3 * max([0.01, *lines.values()])
    )
    counts = np.sqrt(np.histogram(values.clip(0, top), BINS, (0, top))[0])
    step = 10 ** np.floor(np.log10(top / 2))
    step *= next(factor for factor in (1, 2, 5, 10) if top / (step * factor) <= 6)
    return Histogram(
        title,
        (counts / max(1, counts.max())).round(3).tolist(),
        [(tick / top, f"{tick:g}") for tick in np.arange(0, top, step).tolist()],
        [(value / top, f"{name} {value:g}") for name, value in lines.items()],
    )
