"""A hue on which nests, stroma and white lie equally far apart, whatever the stain.

The paper's hue puts white far from both stains and the stains close together, so its strongest
contours run around specks of white. Lengths are in um.
"""

import cv2
import numpy as np

from hemalum.arrays import Floats, Mask, ramp
from hemalum.structures.morphology import blur

MEANS = (0.0, -2 * np.pi / 3, 2 * np.pi / 3)
"""The hues of H, E and W, in the paper's order around the circle."""
HUE_RAMP = (-0.22, 0.28)
"""The excess at which the hue is all E, and all H."""

MAX_STROMA = 0.44
SURROUNDINGS = 50.0
DETAILS, CONTRASTS = (10.0, 20.0), (1.15, 0.8)
"""A nest is this many times as cellular as its surroundings. At a fine detail it must stand out
from them, which parts glands from crowded stroma; at a coarse one a solid tumour stays whole."""


def nest_excess(cellular: Floats, mpp: float, detail: float) -> Floats:
    """By how much the cellularity at each pixel exceeds what stroma may have there."""
    contrast = float(np.interp(detail, DETAILS, CONTRASTS))
    return cellular - (contrast * blur(cellular, SURROUNDINGS / mpp)).clip(MAX_STROMA)


def stain_hue(excess: Floats, spaces: Mask) -> Floats:
    """The hue at half the size, in radians."""
    white, nuclear = blur(spaces, 1), ramp(excess, HUE_RAMP)
    shares = np.dstack([nuclear * (1 - white), (1 - nuclear) * (1 - white), white])
    return np.angle(halve(shares) @ np.exp(1j * np.array(MEANS)))


def halve(image: Floats) -> Floats:
    """The mean of each 2 x 2 pixels. An odd side is first made even."""
    padded = cv2.copyMakeBorder(image, 0, len(image) % 2, 0, image.shape[1] % 2, cv2.BORDER_REFLECT)
    return np.asarray(cv2.resize(padded, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
