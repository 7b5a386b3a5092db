"""Where each separated object lies, and whether its colour is a stain's."""

from typing import NamedTuple

import numpy as np

from hemalum.arrays import RGB, Floats, Integers, Labels, Mask
from hemalum.kernels import kernel
from hemalum.nuclei.colors.light import WHITE

DARK = 0.58
"""As a share of the light. Blurred, a small speck of carbon is only this dark."""
MIN_REDNESS = 0.035
"""(R - G) / (R + G). The blackest DAB in the Ki-67 sets has about 0.05, and carbon about 0."""
MIN_BLUENESS = 0.05
"""B - R, as a share of the light."""


class Objects(NamedTuple):
    """Areas in pixels, (n, 2) centres, and (n, 3) mean colours."""

    areas: Integers
    centres: Floats
    colours: Floats


def describe_objects(labels: Labels, rgb: RGB) -> Objects:
    """Of the objects numbered from 1, with none missing."""
    sums = np.zeros((labels.max(initial=0), 6), np.int64)
    _sum_runs(labels, np.ascontiguousarray(rgb).reshape(len(rgb), -1), sums)
    means = sums[:, 1:] / sums[:, :1]
    return Objects(sums[:, 0], means[:, :2] + 0.5, means[:, 2:])


def is_ink(colours: RGB | Floats, positive: Mask | bool) -> Mask:
    """Which (n, 3) balanced colours are dark, yet lack the tint of the stain they are taken for."""
    red, green, blue = (colours / WHITE).T
    tinted = (red - green > MIN_REDNESS * (red + green)) | (
        blue - red > MIN_BLUENESS
    ) & np.logical_not(positive)
    return ((red + green + blue) / 3 < DARK) & ~tinted


@kernel
def _sum_runs(labels: Labels, values: RGB, sums: Integers) -> None:
    height, width = labels.shape
    for y in range(height):
        row, x = labels[y], 0
        while x < width:
            label, start = row[np.uint64(x)], x
            x += 1
            while x < width and row[np.uint64(x)] == label:
                x += 1
            if label:
                red = green = blue = 0
                for i in range(3 * start, 3 * x, 3):
                    red += values[y, np.uint64(i)]
                    green += values[y, np.uint64(i + 1)]
                    blue += values[y, np.uint64(i + 2)]
                run = x - start
                for k, part in enumerate(
                    (run, run * (start + x - 1) // 2, run * y, red, green, blue)
                ):
                    sums[label - 1, k] += part
