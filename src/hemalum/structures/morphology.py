"""Blurring masks, and growing and shrinking them by discs. Sizes are in pixels.

Nothing is assumed beyond the image's edge, so a shape that it cuts keeps its width there.
"""

import cv2
import numpy as np

from hemalum.arrays import Classes, Floats, Mask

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
    return shrink(grow(mask, radius), radius)


def blur(values: Floats | Mask, sigma: float) -> Floats:
    """Nearly a Gaussian. Wide ones are two box filters, whose cost does not grow with them."""
    values = values.astype(np.float32, copy=False)
    if sigma > SMALL_RADIUS:
        box = (2 * round(1.5**0.5 * sigma) + 1,) * 2
        return cv2.blur(cv2.blur(values, box), box)
    side = 2 * round(2.5 * sigma) + 1
    return cv2.GaussianBlur(values, (side, side), sigma)
