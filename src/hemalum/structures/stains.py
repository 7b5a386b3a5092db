"""What each pixel's colour says about the tissue, on one image's own scale of staining."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from hemalum.arrays import RGB, Floats, Mask
from hemalum.color.classes import SAMPLE_PIXELS, ColorModel, Stain, fit_colors, pick_pixels
from hemalum.color.density import optical_density
from hemalum.structures.morphology import blur
from hemalum.tissue.white import thin_out

EOSIN_RED = 0.2
"""Eosin's red density as a share of its green. Red beyond that is taken for haematoxylin."""
MAX_STROMA_RED = 0.055
"""Of that excess in the pinkest pixels. With more they are cytoplasm, and stroma is absent."""
BORDERLINE = 0.22
"""The mean `haematoxylin` at which stroma turns into nest."""
MAX_BORDERLINE = 0.1
MIN_BORDERLINE = ((0.35, 0.9), (0.022, 0.038))
"""Its limits as a red density, so that tissue of one kind is not split in two. The lower one
follows the red density of the darkest nuclei, since a strong stain also mottles the stroma."""
CAPPED_DENSITY = 0.2
"""Darker pixels count as this dark in the fit, or lymphocytes would set the scale."""
NUCLEAR = (0.3, 0.5)
"""The `haematoxylin` from which a pixel is nuclear: with a nucleus's hue, and with any."""
NEIGHBOURHOOD_UM = 10.0
FIT_MPP = 4.0
MAX_WHITE_SHARE = 0.7

INK_BLUE, INK_BLUE_OVER_NUCLEI = 0.85, 1.25
INK_RED, INK_DENSITY = 0.6, 0.25
"""Ink and dirt are grey: blue and red densities are high for the green, and red is high itself."""
INK_BLUR_UM, INK_SHARE = 24.0, 0.04
MIN_BLOOD, BLOOD_OVER_STROMA = 0.17, 2.2
"""Red cells absorb more blue than red: by this density, and this many times the stroma's lead."""


class StainMaps(NamedTuple):
    nuclear: Mask
    white: Mask
    blood: Mask
    inked: Mask
    """Ink and dirt, with the tissue around them, whose colours mislead."""
    haematoxylin: Floats
    """About 0 in stroma, and 1 or more in dark nuclei."""
    red: Floats
    """The optical density that shows nuclei best."""
    green: Floats
    """The optical density that shows any tissue best."""


@dataclass(frozen=True)
class StainScale:
    colors: ColorModel
    stroma: float
    unit: float
    blood: float
    ink: float

    def read(self, rgb: RGB, mpp: float) -> StainMaps:
        classes = self.colors.classify(rgb)
        red, green, blue = cv2.split(optical_density(rgb, self.colors.white))
        inked = (blue > self.ink * green) & (red > INK_RED * green) & (red > INK_DENSITY)
        inked = blur(inked, INK_BLUR_UM / mpp) > INK_SHARE
        haematoxylin = (red - EOSIN_RED * green - self.stroma) / self.unit * ~inked
        is_purple = (classes == Stain.H.value) & (haematoxylin > NUCLEAR[0])
        return StainMaps(
            nuclear=is_purple | (haematoxylin > NUCLEAR[1]),
            white=classes == Stain.W.value,
            blood=(blue - red > self.blood) & ~inked,
            inked=inked,
            haematoxylin=haematoxylin,
            red=red,
            green=green,
        )

    def survey(self, patch: RGB, mpp: float, cap: float) -> tuple[RGB, Floats]:
        """A spread of (n, 3) tissue pixels, and the mean haematoxylin, up to `cap`, around each."""
        step = max(1, round(FIT_MPP / mpp))
        pixels, mpp = np.ascontiguousarray(patch[::step, ::step]), mpp * step
        maps = self.read(pixels, mpp)
        is_tissue = blur(maps.white | maps.inked, 1) < MAX_WHITE_SHARE
        around = blur(maps.haematoxylin.clip(0, cap), NEIGHBOURHOOD_UM / mpp)
        return pixels.reshape(-1, 3).compress(is_tissue.ravel(), axis=0), around[is_tissue]


def fit_stain_scale(sample: list[RGB], white: Floats, mpp: float) -> StainScale:
    """Fit to patches at `mpp`. Otsu's threshold of neighbourhoods sets the unit of haematoxylin."""
    picked = pick_pixels(thin_out(sample, SAMPLE_PIXELS), white)
    purple, pink = (np.median(optical_density(each, white), axis=0).tolist() for each in picked)
    rough = StainScale(
        colors=fit_colors(sample, white, picked=picked),
        stroma=min(pink[0] - EOSIN_RED * pink[1], MAX_STROMA_RED),
        unit=CAPPED_DENSITY,
        blood=max(MIN_BLOOD, BLOOD_OVER_STROMA * (pink[2] - pink[0])),
        ink=max(INK_BLUE, INK_BLUE_OVER_NUCLEI * purple[2] / max(purple[1], 0.01)),
    )
    around = np.concatenate([[0], *(rough.survey(patch, mpp, 1)[1] for patch in sample)])
    split = cv2.threshold((255 * around).astype(np.uint8), 0, 255, cv2.THRESH_OTSU)[0] / 255
    darkest = np.quantile(optical_density(picked[0], white)[:, 0], 0.9)
    least = float(np.interp(darkest, *MIN_BORDERLINE))
    borderline = min(max(split * CAPPED_DENSITY, least), MAX_BORDERLINE)
    return replace(rough, unit=borderline / BORDERLINE)
