"""Nuclei from the network's maps."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from hemalum.arrays import RGB, Floats, Labels
from hemalum.kernels import kernel
from hemalum.learning.network import Network
from hemalum.learning.screening import screen
from hemalum.nuclei.detection import Detection
from hemalum.settings.count import CountSettings

# The maps. Each cell covers 2 x 2 pixels, and INSIDE is the first of a map for each of them.
CENTRE, DAB, TO_CENTRE_X, TO_CENTRE_Y, INSIDE = range(5)
OUTPUTS = INSIDE + 4
OFFSET_UNIT = 4.0
"""Pixels per unit of the two maps that point to the centre."""
DAB_FLOOR = 0.03
"""The DAB map holds the logarithm of the density plus this."""
SAME_NUCLEUS = 4.0
"""Peaks that point to within this many pixels of each other are one nucleus."""
CATCH_CELLS = 3
"""A pixel joins a nucleus if it points this near to its centre."""
CUTOFFS, CUTOFF_SLOPE, PALE_DAB = (0.07, 0.35), 0.28, 0.55
MAX_REACH = 24
"""Pixels from the centre; this bounds the margin that a window needs."""


@dataclass(frozen=True, kw_only=True)
class Detector:
    """A `NucleusFinder` whose positivity is the DAB density that it sees in a nucleus."""

    network: Network
    mpp: float
    confidence: float
    """The least height of a peak of the centre map."""
    taught_cutoff: float | None = None
    """Where a lab's own marks put the cut-off."""
    strong_dab: float = 0.0
    window: int = 512
    margin: int = MAX_REACH

    @property
    def cutoff(self) -> float:
        """Untaught, it follows the image's contrast, as a pathologist's eye does.

        Beside black nuclei a tinge of brown is background; in a pale stain it is the signal.
        """
        rising = CUTOFF_SLOPE * (self.strong_dab - PALE_DAB)
        return self.taught_cutoff or round(min(max(rising, CUTOFFS[0]), CUTOFFS[1]), 3)

    def for_dab(self, strong_dab: float) -> "Detector":
        """For an image whose darker brown pixels have this density."""
        return replace(self, strong_dab=strong_dab)

    def maps(self, rgb: RGB, white: Floats) -> Floats:
        """The mean of two opposite views, so that turning an image barely moves its count."""
        even = cv2.copyMakeBorder(rgb, 0, len(rgb) % 2, 0, rgb.shape[1] % 2, cv2.BORDER_REPLICATE)
        turned = self.network(cv2.flip(even, -1), white)
        return _mean_of_views(
            np.ascontiguousarray(self.network(even, white)), np.ascontiguousarray(turned)
        )

    def find(self, rgb: RGB, white: Floats, settings: CountSettings) -> Detection:
        maps = self.maps(rgb, white)
        centres = find_centres(maps, self.confidence).clip(0.5, np.array(rgb.shape[1::-1]) - 0.5)
        return screen(
            gather_nuclei(maps, centres, rgb.shape[:2], self.cutoff), rgb, white, self.mpp
        )


def find_centres(maps: Floats, confidence: float) -> Floats:
    """(n, 2) x, y in pixels."""
    peaks = _peaks(np.ascontiguousarray(maps[CENTRE]), np.log(confidence / (1 - confidence)))
    x, y = peaks.T
    pointed = OFFSET_UNIT * maps[TO_CENTRE_X : TO_CENTRE_Y + 1, y, x].T
    centres = 2.0 * peaks + 1 + pointed.clip(-3, 3)
    return centres[_strongest(centres, maps[CENTRE, y, x])]


def gather_nuclei(
    maps: Floats, centres: Floats, shape: tuple[int, ...], cutoff: float
) -> Detection:
    """Give each centre the pixels that point to it, and the DAB that they show."""
    maps = np.ascontiguousarray(maps)
    labels = np.zeros((2 * maps.shape[1], 2 * maps.shape[2]), np.int32)
    sums = np.zeros((len(centres) + 1, 2))
    _gather(maps, _catchments(centres, maps.shape[1], maps.shape[2]), centres, labels, sums)
    positivity = (np.exp(sums[1:, 0] / sums[1:, 1]) - DAB_FLOOR).clip(0)
    is_brown = maps[DAB] >= np.log(cutoff + DAB_FLOOR)
    image = np.s_[: shape[0], : shape[1]]
    positive_pixels = np.ascontiguousarray(is_brown.repeat(2, axis=0).repeat(2, axis=1)[image])
    return Detection(np.ascontiguousarray(labels[image]), centres, positivity, positive_pixels)


@kernel
def _mean_of_views(maps: Floats, turned: Floats) -> Floats:
    """In the turned view, directions are reversed, and so is the order of a cell's pixels."""
    for i in range(OUTPUTS):
        own, other = maps[i].ravel(), turned[i if i < INSIDE else INSIDE + OUTPUTS - 1 - i].ravel()
        weight = np.float32(-0.5 if i in (TO_CENTRE_X, TO_CENTRE_Y) else 0.5)
        for cell in range(len(own)):
            own[cell] = np.float32(0.5) * own[cell] + weight * other[np.uint64(len(own) - 1 - cell)]
    return maps


@kernel
def _peaks(heat: Floats, least: float) -> Labels:
    """Cells that are the highest of their 3 x 3, row by row."""
    height, width = heat.shape
    peaks, count = np.empty((heat.size, 2), np.int32), 0
    for y in range(height):
        for x in range(width):
            if heat[y, x] > least:
                is_peak = True
                for v in range(max(0, y - 1), min(height, y + 2)):
                    for u in range(max(0, x - 1), min(width, x + 2)):
                        is_peak &= heat[v, u] <= heat[y, x]
                peaks[count, 0], peaks[count, 1] = x, y
                count += is_peak
    return peaks[:count]


@kernel
def _strongest(centres: Floats, heights: Floats) -> np.ndarray:
    """Whether no higher peak is near. Rows are nearly in the order of y."""
    is_kept = np.ones(len(centres), np.bool_)
    for i in range(len(centres)):
        for j in range(i + 1, len(centres)):
            dx, dy = centres[j, 0] - centres[i, 0], centres[j, 1] - centres[i, 1]
            if dy > SAME_NUCLEUS + 6:
                break
            if dx * dx + dy * dy < SAME_NUCLEUS**2:
                is_kept[j if heights[j] <= heights[i] else i] = False
    return is_kept


@kernel
def _catchments(centres: Floats, height: int, width: int) -> Labels:
    """For each cell, the number of the nearest centre within `CATCH_CELLS`."""
    owners = np.zeros((height, width), np.int32)
    for i in range(len(centres)):
        x, y = centres[i, 0] / 2 - 0.5, centres[i, 1] / 2 - 0.5
        for v in range(max(0, int(y) - CATCH_CELLS), min(height, int(y) + CATCH_CELLS + 2)):
            for u in range(max(0, int(x) - CATCH_CELLS), min(width, int(x) + CATCH_CELLS + 2)):
                nearest, rival = float(CATCH_CELLS**2), owners[v, u] - 1
                if rival >= 0:
                    nearest = (centres[rival, 0] / 2 - 0.5 - u) ** 2
                    nearest += (centres[rival, 1] / 2 - 0.5 - v) ** 2
                if (x - u) ** 2 + (y - v) ** 2 < nearest:
                    owners[v, u] = i + 1
    return owners


@kernel
def _gather(maps: Floats, owners: Labels, centres: Floats, labels: Labels, sums: Floats) -> None:
    height, width = owners.shape
    for y in range(height):
        for x in range(width):
            inside = max(maps[INSIDE, y, x], maps[INSIDE + 1, y, x])
            if max(inside, maps[INSIDE + 2, y, x], maps[INSIDE + 3, y, x]) <= 0:
                continue
            dx, dy = OFFSET_UNIT * maps[TO_CENTRE_X, y, x], OFFSET_UNIT * maps[TO_CENTRE_Y, y, x]
            u, v = int(x + 0.5 + dx / 2), int(y + 0.5 + dy / 2)
            label = owners[min(max(v, 0), height - 1), min(max(u, 0), width - 1)]
            if label and dx * dx + dy * dy < MAX_REACH**2:
                for corner in range(4):
                    if maps[INSIDE + corner, y, x] > 0:
                        labels[2 * y + corner // 2, 2 * x + corner % 2] = label
                weight = 1 / (1 + np.exp(-maps[CENTRE, y, x]))
                sums[label, 0] += weight * maps[DAB, y, x]
                sums[label, 1] += weight
    for i in range(len(centres)):  # Even the faintest nucleus owns the cell at its centre.
        x, y = int(centres[i, 0] / 2), int(centres[i, 1] / 2)
        for corner in range(4):
            labels[2 * y + corner // 2, 2 * x + corner % 2] = i + 1
        sums[i + 1, 0] += 0.01 * maps[DAB, y, x]
        sums[i + 1, 1] += 0.01
