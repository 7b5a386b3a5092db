"""Blurring masks, and growing and shrinking them by discs. Sizes are in pixels.

Nothing is assumed beyond the image's edge, so a shape that it cuts keeps its width there.
"""

import cv2
import numpy as np

from hemalum.arrays import Floats, Mask

SMALL_RADIUS = 8
"""Up to here, sliding a disc is quicker than a distance transform."""


def depth(mask: Mask) -> Floats:
    """Each pixel's distance to the nearest one outside the mask, to within 2%."""
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)


def shrink(mask: Mask, radius: float) -> Mask:
    if radius > SMALL_RADIUS:
        return depth(mask) > radius if mask.any() else mask
    steps = np.arange(-int(radius), int(radius) + 1)
    disc = np.hypot(steps, steps[:, np.newaxis]) <= radius
    return cv2.erode(mask.view(np.uint8), disc.view(np.uint8)).view(bool)


def grow(mask: Mask, radius: float) -> Mask:
    return ~shrink(~mask, radius) if mask.any() else mask


def wide_parts(mask: Mask, radius: float) -> Mask:
    """The opening: what discs of this radius can cover inside the mask."""
    return grow(shrink(mask, radius), radius)


def bridge(mask: Mask, radius: float) -> Mask:
    """The closing: the mask, and the gaps that discs of this radius cannot enter."""
    return shrink(grow(mask, radius), radius)


def blur(values: Floats | Mask, sigma: float) -> Floats:
    side = 2 * round(2.5 * sigma) + 1
    return cv2.GaussianBlur(values.astype(np.float32, copy=False), (side, side), sigma)
