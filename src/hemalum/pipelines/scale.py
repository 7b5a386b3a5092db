"""Estimating a photo's scale from the size of its nuclei."""

import math

import numpy as np

from hemalum.errors import InputError
from hemalum.geometry.box import Box
from hemalum.io.images.image import Image
from hemalum.pipelines.models import built_in_detector
from hemalum.pipelines.survey import Survey, survey
from hemalum.settings.count import CountSettings

TYPICAL_DIAMETER_UM = 6.5
CANDIDATES = np.geomspace(0.04, 1.6, 10)
SIDE = 448
MIN_NUCLEI = 10
ROUNDS = 3


def estimate_mpp(image: Image) -> float:
    """The scale at which the median nucleus has a typical size.

    The search starts at the scale where the detector finds the most evidence of nuclei.
    """
    look = survey(image)
    mpp = float(max(CANDIDATES, key=lambda mpp: _evidence(_diameters(look, mpp))))
    for _ in range(ROUNDS):
        diameters, _ = _diameters(look, mpp)
        if len(diameters) < MIN_NUCLEI:
            raise InputError(
                f"{image.name} shows too few nuclei to estimate its scale. Pass --mpp."
            )
        mpp *= TYPICAL_DIAMETER_UM / float(np.median(diameters))
    return float(f"{mpp:.2g}")


def _evidence(found: tuple[np.ndarray, float]) -> float:
    """The share of the view's stain that lies in nuclei."""
    diameters, share = found
    return share * min(1, len(diameters) / MIN_NUCLEI)


def _diameters(look: Survey, mpp: float) -> tuple[np.ndarray, float]:
    """Of the nuclei in the middle of the image, if its scale were `mpp`."""
    detector = built_in_detector()
    downsample = detector.mpp / mpp
    whole = look.image.box(downsample)
    x, y = whole.width // 2, whole.height // 2
    rgb = look.image.read(Box(x, y, x, y).grown(SIDE // 2).clipped(whole), downsample).rgb
    labels = detector.find(rgb, look.white, CountSettings()).labels
    contrast = (np.median(rgb[..., 0]) - rgb[..., 0].astype(float)).clip(0) ** 2
    share = contrast[labels > 0].sum() / max(1, contrast.sum())
    return 2 * detector.mpp * np.sqrt(np.bincount(labels.ravel())[1:] / math.pi), share
