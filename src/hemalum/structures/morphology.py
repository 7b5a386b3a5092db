"""Blurring maps, and growing and shrinking masks by discs. Sizes are in pixels.

Nothing is assumed beyond the image's edge, so a shape that it cuts keeps its width there.
"""

from typing import cast

import cv2
import numpy as np

from hemalum.arrays import RGB, Classes, Floats, Labels, Mask

SMALL_RADIUS = 8
"""Up to here, sliding a disc is quicker than a distance transform."""


def disc(radius: float) -> Classes:
    steps = np.arange(-int(radius), int(radius) + 1)
    return (np.hypot(steps, steps[:, np.newaxis]) <= radius).view(np.uint8)


def depth(mask: Mask) -> Floats:
    """Each pixel's distance to the nearest one outside the mask, to within 2%."""
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)


def shrink(mask: Mask, radius: float) -> Mask:
    if radius > SMALL_RADIUS:
        return depth(mask) > radius if mask.any() else mask
    return cv2.erode(mask.view(np.uint8), disc(radius)).view(bool)


def grow(mask: Mask, radius: float) -> Mask:
    return ~shrink(~mask, radius) if mask.any() else mask


def wide_parts(mask: Mask, radius: float) -> Mask:
    """The opening: what discs of this radius can cover inside the mask."""
    return grow(shrink(mask, radius), radius)


def bridge(mask: Mask, radius: float) -> Mask:
    """The closing: the mask, and the gaps that discs of this radius cannot enter."""
    edge = int(radius) + 1
    return shrink(grow(np.pad(mask, edge), radius), radius)[edge:-edge, edge:-edge]


def blur(values: Floats | Mask, sigma: float) -> Floats:
    """Nearly a Gaussian. Wide ones are two box filters, whose cost does not grow with them."""
    values = values.astype(np.float32, copy=False)
    if sigma > SMALL_RADIUS:
        box = (2 * int(1.5**0.5 * sigma) + 1,) * 2
        return cv2.blur(cv2.blur(values, box), box)
    side = 2 * round(2.5 * sigma) + 1
    return cv2.GaussianBlur(values, (side, side), sigma)


def rescale(rgb: RGB, mpp: float, to_mpp: float) -> RGB:
    size = [max(1, round(side * mpp / to_mpp)) for side in rgb.shape[1::-1]]
    return cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)


def top_hat(values: Floats, width: int) -> Floats:
    """By how much each peak or ridge that is narrower than `width` stands out."""
    square = np.ones((width, width), np.uint8)
    return cv2.morphologyEx(values, cv2.MORPH_TOPHAT, square)


def nearby_labels(labels: Labels, reach: Classes) -> tuple[Floats, Floats]:
    """The lowest and the highest label above 0 under `reach`. Two meet where the first is less."""
    numbers = labels.astype(np.float32)
    lowest = cv2.erode(np.where(labels > 0, numbers, np.inf), reach)
    return cast(Floats, lowest), highest_near(numbers, reach)


def highest_near(values: Floats, reach: Classes) -> Floats:
    return cv2.dilate(values, reach)


def label_parts(mask: Mask, connectivity: int = 8) -> tuple[int, Labels]:
    """One more than the number of connected parts, and the parts, numbered from 1."""
    count, labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=connectivity)
    return count, cast(Labels, labels)
