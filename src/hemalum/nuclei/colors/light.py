"""Steps that work on the light itself: balance, blur, colour axes and pale seams."""

import cv2
import numpy as np

from hemalum.arrays import RGB, Floats, Mask
from hemalum.settings.count import ColorSpace

WHITE = 235
"""Of a balanced image. It leaves room for pixels that are brighter than the glass."""
AXES = {"opponent": ("brightness", "warmth", "greenness"), "rgb": ("red", "green", "blue")}
OPPONENT = np.array([[1 / 3, 1 / 3, 1 / 3, 0], [2, 0, -2, 128], [-1, 2, -1, 128]])
"""From (R, G, B, 1). Hue is stretched, since it tells stains apart however dark they are."""
MAX_GAIN = 4.0
"""More would turn the noise of a black image into nuclei."""
SEAM_WINDOW_UM = 6.5
SEAM_CONTRAST = 3
"""Grey levels; enough that noise leaves a flat nucleus whole."""


def balance(rgb: RGB, white: Floats) -> RGB:
    """The colours as they would be if the bare light, `white`, were a neutral `WHITE`."""
    gains = WHITE / np.maximum(white, WHITE / MAX_GAIN)
    return cv2.transform(np.ascontiguousarray(rgb), np.diag(gains))


def darken(rgb: Floats, factor: float) -> RGB:
    """Balanced colours as they would be with `factor` times the stain (Beer and Lambert)."""
    return np.rint(WHITE * (rgb / WHITE).clip(max=1) ** factor).astype(np.uint8)


def to_space(rgb: RGB, space: ColorSpace) -> RGB:
    """Colours on the `AXES` of a space, each from 0 to 255."""
    if space == "rgb" or not rgb.size:
        return rgb
    row = np.ascontiguousarray(rgb).reshape(1, -1, 3)
    return cv2.transform(row, OPPONENT).reshape(rgb.shape)


def smooth(rgb: RGB, sigma: float) -> RGB:
    """A Gaussian blur of `sigma` pixels, cut off at about twice that."""
    side = 2 * round(2 * sigma + 0.25) + 1
    return cv2.GaussianBlur(rgb, (side, side), sigma) if side > 1 else rgb


def pale_seams(rgb: RGB, mpp: float) -> Mask:
    """The pixels that are paler than the mean of a nucleus-sized square around them.

    These are the halo outside a nucleus's steepest edge, and the seams between nuclei.
    """
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    side = 2 * int(SEAM_WINDOW_UM / mpp / 2) + 1
    return cv2.subtract(grey, cv2.blur(grey, (side, side))) > SEAM_CONTRAST
