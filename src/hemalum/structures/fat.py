"""Single fat cells, from the white inside fat."""

import cv2
import numpy as np

from hemalum.arrays import Mask

NECK_UM = 9.0
"""Cells that meet through a tear in their wall are parted if it is under twice this wide."""
CELL_AREAS_UM2 = (300.0, 40_000.0)
"""Smaller spaces are corners between cells; larger ones are several cells with torn walls."""


def rims(white: Mask, mpp: float) -> Mask:
    """The white that lies too near a wall to connect one cell with another."""
    return white & (cv2.distanceTransform(white.view(np.uint8), cv2.DIST_L2, 3) < NECK_UM / mpp)
