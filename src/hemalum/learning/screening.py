"""Dropping what the network found but cannot be a nucleus."""

import numpy as np

from hemalum.arrays import RGB, Floats, Integers, Labels
from hemalum.kernels import kernel
from hemalum.nuclei.detection import Detection

MIN_AREA_UM2 = 8.0
BLACK, BROWN_GAP = 0.25, 0.07
"""As shares of white: the most light in a black pixel, and a brown one's red less its blue."""
DARK_GAP, DARK_SLOPE = 0.02, 0.08
"""In the dark, a smaller gap is already brown."""
MAX_BLACK_SHARE, MIN_BROWN_SHARE = 0.1, 0.08
"""DAB can be black too, but then it has brown at its edge; carbon and ink have none."""


def screen(detection: Detection, rgb: RGB, white: Floats, mpp: float) -> Detection:
    counts = np.zeros((len(detection.centres) + 1, 3), np.int64)
    _count_pixels(detection.labels, np.ascontiguousarray(rgb), 1 / white.astype(float), counts)
    area, black, brown = counts[1:].T
    is_ink = (black > MAX_BLACK_SHARE * area) & (brown < MIN_BROWN_SHARE * area)
    is_kept = ~is_ink & (area * mpp**2 >= MIN_AREA_UM2)
    labels = np.append(0, is_kept.cumsum() * is_kept).astype(np.int32).take(detection.labels)
    centres, positivity = detection.centres[is_kept], detection.positivity[is_kept]
    return Detection(labels, centres, positivity, detection.positive_pixels)


@kernel
def _count_pixels(labels: Labels, rgb: RGB, per_level: Floats, counts: Integers) -> None:
    """For each label: its pixels, the black ones, and those that are or lie beside brown."""
    height, width = labels.shape
    for y in range(height):
        for x in range(width):
            label = labels[y, x]
            if label:
                counts[label, 0] += 1
                if max(rgb[y, x, 0] * per_level[0], rgb[y, x, 2] * per_level[2]) < BLACK:
                    counts[label, 1] += 1
                is_brown = False
                for dy, dx in ((0, 0), (-2, 0), (2, 0), (0, -2), (0, 2)):
                    v, u = min(max(y + dy, 0), height - 1), min(max(x + dx, 0), width - 1)
                    red, blue = rgb[v, u, 0] * per_level[0], rgb[v, u, 2] * per_level[2]
                    is_brown |= red - blue > min(BROWN_GAP, DARK_GAP + DARK_SLOPE * red)
                counts[label, 2] += is_brown
