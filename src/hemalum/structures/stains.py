"""What each pixel's colour says about the tissue, on one image's own scale of staining."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from hemalum.arrays import RGB, Floats, Mask
from hemalum.color.classes import SAMPLE_PIXELS, ColorModel, Stain, fit_colors, pick_pixels
from hemalum.color.density import optical_density
from hemalum.structures.morphology import blur
from hemalum.tissue.white import thin_out

NUCLEUS_RANGE = (0.1, 0.3)
"""The red density that haematoxylin adds to a dark nucleus. With less there are no nuclei; more
comes from lymphocytes and a steep scanner curve, and says little about the cytoplasm."""
INK_BLUE = 0.8
"""Blue density as a share of green. Nuclei have about half; ink, dirt and blood have more."""
INK_BLUR_UM = 5.0
MIN_BLOOD = 0.17
BLOOD_OVER_STROMA = 2.2
"""Red cells absorb more blue than red: by this density, and this many times the stroma's lead."""


class StainMaps(NamedTuple):
    nuclear: Mask
    white: Mask
    blood: Mask
    haematoxylin: Floats
    """0 in the image's pinkest stroma, and about 1 in dark nuclei."""
    red: Floats
    """The optical density that shows nuclei best."""
    green: Floats
    """The optical density that shows any tissue best."""


@dataclass(frozen=True)
class StainScale:
    colors: ColorModel
    eosin_slope: float
    """Red density as a share of green, in stroma."""
    nucleus: float
    blood: float

    def read(self, rgb: RGB, mpp: float) -> StainMaps:
        classes = self.colors.classify(rgb)
        red, green, blue = cv2.split(optical_density(rgb, self.colors.white))
        is_clean = blur(blue - INK_BLUE * green, INK_BLUR_UM / mpp) < 0.01
        return StainMaps(
            nuclear=(classes == Stain.H.value) & is_clean,
            white=classes == Stain.W.value,
            blood=blue - red > self.blood,
            haematoxylin=(red - self.eosin_slope * green) / self.nucleus * is_clean,
            red=red,
            green=green,
        )


def fit_stain_scale(sample: list[RGB], white: Floats) -> StainScale:
    picked = pick_pixels(thin_out(sample, SAMPLE_PIXELS), white)
    purple, pink = (np.median(optical_density(each, white), axis=0).tolist() for each in picked)
    slope = pink[0] / max(pink[1], 0.01)
    nucleus = max(purple[0] - slope * purple[1], NUCLEUS_RANGE[0])
    return StainScale(
        colors=fit_colors(sample, white, picked=picked),
        eosin_slope=slope,
        nucleus=min(nucleus, (nucleus * NUCLEUS_RANGE[1]) ** 0.5),
        blood=max(MIN_BLOOD, BLOOD_OVER_STROMA * (pink[2] - pink[0])),
    )
