"""A hue on which nests, stroma and white lie equally far apart, whatever the stain.

The paper's hue puts white far from both stains and the stains close together, so its strongest
contours run around specks of white. Lengths are in um.
"""

import cv2
import numpy as np

from hemalum.arrays import Floats, Mask
from hemalum.structures.morphology import blur
from hemalum.structures.stains import StainMaps

MEANS = (0.0, -2 * np.pi / 3, 2 * np.pi / 3)
"""The hues of H, E and W, in the paper's order around the circle."""
HUE_RAMP = (-0.22, 0.28)
"""The nuclear excess at which the hue is all E, and all H."""

TINT_RAMP = (0.05, 0.4)
"""Haematoxylin, from that of stroma to that of a pale nucleus."""
SMOOTHING = 4.0
WHITE_WEIGHT, SPACE_WEIGHT = 0.5, 0.15
"""White says little: clear cytoplasm and a lumen should not thin the nuclei beside them."""
STROMA_SHARE = 0.27
SURROUNDINGS = 50.0
DETAILS, CONTRASTS = (10.0, 20.0), (1.15, 0.75)
"""A nest has this multiple of the nuclei of its surroundings. At a fine detail it must stand out
from them, which parts glands from crowded stroma; at a coarse one a solid tumour stays whole."""


def nuclear_excess(maps: StainMaps, spaces: Mask, mpp: float, detail: float) -> Floats:
    """By how much the share of nuclei around each pixel exceeds what stroma may hold."""
    nuclear = (np.interp(maps.haematoxylin, TINT_RAMP, (0, 1)) + maps.nuclear) / 2 * ~spaces
    weight = np.select([spaces, maps.white], [SPACE_WEIGHT, WHITE_WEIGHT], 1)
    share = blur(nuclear * weight, SMOOTHING / mpp) / blur(weight, SMOOTHING / mpp)
    contrast = float(np.interp(detail, DETAILS, CONTRASTS))
    return share - (contrast * blur(share, SURROUNDINGS / mpp)).clip(STROMA_SHARE)


def stain_hue(excess: Floats, spaces: Mask) -> Floats:
    """The hue at half the size, in radians."""
    white, nuclear = blur(spaces, 1), np.interp(excess, HUE_RAMP, (0, 1))
    shares = np.dstack([nuclear * (1 - white), (1 - nuclear) * (1 - white), white])
    return np.angle(halve(shares) @ np.exp(1j * np.array(MEANS)))


def halve(image: Floats) -> Floats:
    """The mean of each 2 x 2 pixels. An odd side is first made even."""
    padded = cv2.copyMakeBorder(image, 0, len(image) % 2, 0, image.shape[1] % 2, cv2.BORDER_REFLECT)
    return cv2.resize(padded, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
