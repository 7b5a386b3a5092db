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
K = dict(
    lo=0.05,
    hi=0.4,
    mix=0.5,
    sig=4,
    cut=0.27,
    rel=(1.1, 0.7),
    det=(12, 20),
    reach=60,
    width=0.5,
    shift=0.03,
)


def nuclear_excess(maps: StainMaps, spaces: Mask, mpp: float, detail: float) -> Floats:
    """By how much the nuclei around each pixel exceed what stroma holds."""
    tint = ((maps.haematoxylin - K["lo"]) / (K["hi"] - K["lo"])).clip(0, 1)
    weight = np.where(spaces, np.float32(0.15), 1 - np.float32(0.5) * maps.white)
    sigma = K["sig"] / mpp
    share = blur(
        (K["mix"] * tint + np.float32(1 - K["mix"]) * maps.nuclear) * weight * ~spaces, sigma
    ) / blur(weight, sigma)
    surroundings = float(np.interp(detail, K["det"], K["rel"])) * blur(share, K["reach"] / mpp)
    return share - surroundings.clip(K["cut"])


def stain_hue(excess: Floats, spaces: Mask) -> Floats:
    """The hue at half the size, in radians."""
    white, nuclear = blur(spaces, 1), ((excess - K["shift"]) / K["width"] + 0.5).clip(0, 1)
    shares = np.dstack([nuclear * (1 - white), (1 - nuclear) * (1 - white), white])
    return np.angle(halve(shares) @ np.exp(1j * np.array(MEANS)))


def halve(image: Floats) -> Floats:
    """The mean of each 2 x 2 pixels. An odd side is first made even."""
    padded = cv2.copyMakeBorder(image, 0, len(image) % 2, 0, image.shape[1] % 2, cv2.BORDER_REFLECT)
    return cv2.resize(padded, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
