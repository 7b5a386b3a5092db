"""The size, shape and stain of each nucleus."""

import numpy as np

from hemalum.arrays import RGB, Floats, Integers, Labels, Mask, Table
from hemalum.color.density import H_DAB, density_table
from hemalum.kernels import kernel
from hemalum.nuclei.detection import Detection

COLUMNS = (
    "x",
    "y",
    "positivity",
    "area_um2",
    "perimeter_um",
    "circularity",
    "eccentricity",
    "max_caliper_um",
    "min_caliper_um",
    "positive_fraction",
    "haematoxylin_od",
    "dab_od",
)
CALIPER_DIRECTIONS = 32
PIXEL_VARIANCE = 1 / 12


def measure_nuclei(detection: Detection, rgb: RGB, white: Floats, mpp: float) -> Table:
    """A row of float32 `COLUMNS` per nucleus. x and y are in the array's pixels.

    Area, eccentricity and the mean optical densities come from the pixels, the rest from
    `detection.outlines`.
    """
    sums = np.zeros((len(detection.centres), 10))
    labels, positive = detection.labels, detection.positive_pixels
    _sum_pixels(labels, positive, np.ascontiguousarray(rgb), density_table(white), sums)
    area, means = sums[:, 0], sums[:, 1:] / sums[:, :1]
    stains = means[:, 6:] @ H_DAB
    perimeter, enclosed, longest, shortest = _measure_rings(detection).T

    table = np.empty(len(sums), [(name, np.float32) for name in COLUMNS])
    table["x"], table["y"] = detection.centres.T
    table["positivity"] = detection.positivity
    table["area_um2"] = area * mpp**2
    table["perimeter_um"] = perimeter * mpp
    table["circularity"] = 4 * np.pi * enclosed / perimeter**2
    table["eccentricity"] = _eccentricity(*means[:, :5].T)
    table["max_caliper_um"], table["min_caliper_um"] = longest * mpp, shortest * mpp
    table["positive_fraction"] = means[:, 5]
    table["haematoxylin_od"], table["dab_od"] = stains[:, 0], stains[:, 1]
    return table


def _eccentricity(x: Floats, y: Floats, xx: Floats, xy: Floats, yy: Floats) -> Floats:
    """Of the ellipse with the same second moments, given as means over the pixels."""
    across, down = xx - x * x + PIXEL_VARIANCE, yy - y * y + PIXEL_VARIANCE
    gap = np.hypot(across - down, 2 * (xy - x * y))
    return np.sqrt(2 * gap / (across + down + gap))


def _measure_rings(detection: Detection) -> Floats:
    angles = np.arange(CALIPER_DIRECTIONS, dtype=np.float32) * (np.pi / CALIPER_DIRECTIONS)
    measures = np.zeros((len(detection.centres), 4))
    _sum_edges(*detection.outlines, np.cos(angles), np.sin(angles), measures)
    return measures


@kernel
def _sum_pixels(labels: Labels, positive: Mask, rgb: RGB, density: Floats, sums: Floats) -> None:
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if labels[y, x]:
                row = labels[y, x] - 1
                sums[row, 0] += 1
                sums[row, 1] += x
                sums[row, 2] += y
                sums[row, 3] += x * x
                sums[row, 4] += x * y
                sums[row, 5] += y * y
                sums[row, 6] += positive[y, x]
                for channel in range(3):
                    sums[row, 7 + channel] += density[rgb[y, x, channel], channel]


@kernel
def _sum_edges(points: Floats, starts: Integers, cos: Floats, sin: Floats, out: Floats) -> None:
    """Each ring's perimeter, area, and largest and least width."""
    low, high = np.empty_like(cos), np.empty_like(cos)
    for row in range(len(out)):
        ring = points[starts[row] : starts[row + 1]]
        for k in range(len(cos)):
            low[k] = high[k] = 0
        for i in range(len(ring)):
            x, y = ring[i, 0] - ring[0, 0], ring[i, 1] - ring[0, 1]
            dx, dy = ring[i, 0] - ring[i - 1, 0], ring[i, 1] - ring[i - 1, 1]
            out[row, 0] += np.sqrt(dx * dx + dy * dy)
            out[row, 1] += (x * dy - y * dx) / 2
            for k in range(len(cos)):
                along = x * cos[k] + y * sin[k]
                low[k], high[k] = min(low[k], along), max(high[k], along)
        out[row, 3] = np.inf
        for k in range(len(cos)):
            out[row, 2] = max(out[row, 2], high[k] - low[k])
            out[row, 3] = min(out[row, 3], high[k] - low[k])
