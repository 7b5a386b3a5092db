"""Telling tissue from glass, and from what spoils it: ink, folds and lost focus.

Each rule asks for a patch wider than any clump of nuclei, since leaving out good tissue is worse
than keeping a little bad.
"""

import math
from enum import IntEnum

import cv2
import numpy as np

from hemalum.arrays import RGB, Classes, Floats, Mask
from hemalum.color.density import optical_density

GROUND_MPP = 2.0
BLANK_LEVELS = 10
"""How far below white, in grey levels, the darkest pixel of bare glass can be."""
# Depth is the optical density summed over the channels.
STAINED_DEPTH = 0.3
TEXTURE_DEPTH = 0.035
FOLD_DEPTH, FOLD_RATIO = 1.5, 2.2
"""A fold is this deep throughout, and this many times as deep as the image's typical tissue."""
GAP_UM, BLACK_UM, PEN_UM, FOLD_UM, FOCUS_UM = 30.0, 46.0, 46.0, 34.0, 100.0
PEN_FRINGE_UM = 300.0
SURE_PEN, SOME_PEN = 80, 15
"""Percentages of a patch: at a stroke's middle, and at its rim."""
MIN_SHARPNESS = 0.19
"""Fine contrast as a share of coarse contrast. A blur of about 3 um brings tissue below it."""
MIN_COARSE_CONTRAST = 0.007
ROUNDING = 0.0015
"""The fine contrast that 8 bits leave in the smoothest image."""


class Ground(IntEnum):
    GLASS = 0
    TISSUE = 1
    INK = 2
    """Pen, marking ink, or the black surround of an eyepiece photo."""
    FOLD = 3
    BLUR = 4
    UNREADABLE = 5


def is_blank(rgb: RGB, white: Floats) -> bool:
    return not rgb.size or bool((white - rgb.min(axis=0).min(axis=0)).max() < BLANK_LEVELS)


def typical_depth(rgb: RGB, white: Floats) -> float:
    depth = optical_density(rgb, white).sum(axis=-1)
    stained = depth[depth > STAINED_DEPTH]
    return float(np.median(stained)) if len(stained) else STAINED_DEPTH


def classify_ground(rgb: RGB, white: Floats, mpp: float, usual_depth: float) -> Classes:
    """The `Ground` of each pixel. `usual_depth` is the whole image's `typical_depth`."""
    height, width = rgb.shape[:2]
    halvings = max(0, math.floor(math.log2(1.45 * GROUND_MPP / mpp)))
    step = 2**halvings
    padded = cv2.copyMakeBorder(rgb, 0, -height % step, 0, -width % step, cv2.BORDER_REPLICATE)
    small = padded
    for _ in range(halvings):  # OpenCV has vector code for this factor alone.
        small = cv2.resize(small, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    ground = _classify(optical_density(small, white), mpp * step, usual_depth)
    return cv2.resize(ground, padded.shape[1::-1], interpolation=cv2.INTER_NEAREST)[:height, :width]


def _classify(density: Floats, mpp: float, usual_depth: float) -> Classes:
    def square(um: float) -> tuple[int, int]:
        return (round(um / mpp) | 1,) * 2

    def morph(mask: Mask, operation: int, um: float) -> Mask:
        return cv2.morphologyEx(mask.view("u1"), operation, np.ones(square(um), "u1")).view(bool)

    def patches(mask: Mask, um: float) -> Mask:
        """Those at least `um` wide, with their rims."""
        return morph(morph(mask, cv2.MORPH_ERODE, um), cv2.MORPH_DILATE, um + 8)

    red, green, blue = cv2.split(density)
    depth = red + green + blue
    near = cv2.blur(depth, square(6))
    fine, coarse = cv2.absdiff(depth, near), cv2.absdiff(near, cv2.blur(near, square(18)))
    is_tissue = morph((depth > STAINED_DEPTH) | (coarse > TEXTURE_DEPTH), cv2.MORPH_CLOSE, GAP_UM)
    ground = is_tissue.astype(np.uint8)
    if mpp < 1.5 * GROUND_MPP:
        fine, coarse = (cv2.blur(each, square(FOCUS_UM)) for each in (fine, coarse))
        is_soft = (fine - ROUNDING < MIN_SHARPNESS * coarse) & (coarse > MIN_COARSE_CONTRAST)
        # The measure spans a patch, so only the middle of a blurred area passes it.
        is_soft = morph(morph(is_soft, cv2.MORPH_ERODE, FOCUS_UM / 3), cv2.MORPH_DILATE, FOCUS_UM)
        ground[is_soft & is_tissue] = Ground.BLUR
    is_thick = (depth > max(FOLD_DEPTH, FOLD_RATIO * usual_depth)) & (blue < 0.95 * green)
    ground[patches(is_thick, FOLD_UM)] = Ground.FOLD
    # Tissue shows through pen, so most of a patch is enough.
    pen = cv2.blur(_is_pen(red, green, blue).view("u1") * np.uint8(100), square(PEN_UM))
    if pen.max() > SURE_PEN:
        is_tinted = morph((red > 0.3) & (red > 0.75 * green), cv2.MORPH_OPEN, 10) | (pen > SOME_PEN)
        near_pen = morph(pen > SURE_PEN, cv2.MORPH_DILATE, PEN_FRINGE_UM)
        ground[morph(near_pen & is_tinted, cv2.MORPH_CLOSE, GAP_UM)] = Ground.INK
    ground[patches(_is_black(red, green, blue), BLACK_UM)] = Ground.INK
    return ground


def _is_pen(red: Floats, green: Floats, blue: Floats) -> Mask:
    """Colours that no mix of haematoxylin, eosin and DAB has."""
    is_green = (red > 0.3) & (red > 1.12 * green) & (blue > 0.8 * green)
    is_blue = (red > 0.5) & (red > 1.3 * green) & (red > 2.5 * blue)
    is_red = (green > 0.7) & (blue > 0.85 * green) & (red < 0.12 * green)
    return is_green | is_blue | is_red


def _is_black(red: Floats, green: Floats, blue: Floats) -> Mask:
    least, most = np.minimum(np.minimum(red, green), blue), np.maximum(np.maximum(red, green), blue)
    return (least > 1.1) | ((least > 0.55) & (least > 0.8 * most))
