"""Signs that what was counted is not a nuclear stain, or not at its true scale."""

from typing import NamedTuple

import cv2
import numpy as np

from hemalum.arrays import RGB, Floats, Mask
from hemalum.color.density import optical_density
from hemalum.geometry.outlines import Outlines
from hemalum.nuclei.detection import Detection
from hemalum.tissue.stains import is_clear_dab

STEP, MAX_RINGS = 4, 150
"""Shares are wanted, so a sample of pixels and of nuclei is enough."""
CORE, RIM = 0.35, 1.15
"""Rings around a nucleus's centre, as shares of the way to its outline."""
TINGE = 0.04
MIN_NUCLEI = 30
MIN_BROWN_SHARE, MAX_STRAY_SHARE, MAX_RIMMED_SHARE = 0.02, 0.4, 0.2
USUAL_AREAS_UM2 = (11.0, 160.0)


class Signs(NamedTuple):
    """Sums, so that windows add up."""

    tissue_pixels: float
    brown_pixels: float
    stray_pixels: float
    """Brown, but not on or next to a positive nucleus."""
    nuclei: float
    brown_cores: float
    brown_rims: float
    """Nuclei with a browner ring around them than they are themselves."""
    area_um2: float

    def warnings(self) -> list[str]:
        if self.nuclei < MIN_NUCLEI:
            return []
        is_stray = self.stray_pixels > MAX_STRAY_SHARE * self.brown_pixels
        is_stray &= self.brown_pixels > MIN_BROWN_SHARE * self.tissue_pixels
        is_rimmed = self.brown_rims > max(MAX_RIMMED_SHARE * self.nuclei, self.brown_cores)
        warnings, area = [], self.area_um2 / self.nuclei
        if is_stray or is_rimmed:
            warnings.append(
                "much of the brown lies around nuclei: is it a membrane or cytoplasmic stain?"
            )
        if not USUAL_AREAS_UM2[0] < area < USUAL_AREAS_UM2[1]:
            warnings.append(f"the mean nucleus is {area:.0f} um2: is the scale right?")
        return warnings


def gather_signs(
    rgb: RGB, white: Floats, tissue: Mask, detection: Detection, positive: Mask, areas: Floats
) -> Signs:
    sparse = np.s_[::STEP, ::STEP]
    is_brown = tissue[sparse] & is_clear_dab(optical_density(rgb[sparse], white))
    on_positive = np.append(False, positive).take(detection.labels[sparse]).view(np.uint8)
    is_stray = is_brown & (
        cv2.dilate(on_positive, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) == 0
    )
    rows = np.arange(0, len(areas), 1 + len(areas) // MAX_RINGS)
    rings, centres, weight = (
        detection.outlines.select(rows),
        detection.centres[rows],
        len(areas) / max(1, len(rows)),
    )
    core, rim = (_brownness(rgb, white, rings, centres, reach) for reach in (CORE, RIM))
    is_rimmed = (rim > TINGE / 2) & (rim > core + TINGE)
    pixels = tissue[sparse].sum(), is_brown.sum(), is_stray.sum()
    return Signs(
        *pixels,
        len(areas),
        weight * ((core > TINGE) & ~is_rimmed).sum(),
        weight * is_rimmed.sum(),
        areas.sum(),
    )


def _brownness(rgb: RGB, white: Floats, rings: Outlines, centres: Floats, reach: float) -> Floats:
    """Blue density less red density, averaged along a ring of each nucleus."""
    points, starts = rings
    if not len(points):
        return np.empty(0)
    centres = centres.repeat(np.diff(starts), axis=0)
    x, y = (centres + reach * (points - centres)).astype(np.intp).T
    density = optical_density(
        rgb.reshape(-1, 3).take(y * rgb.shape[1] + x, axis=0, mode="clip"), white
    )
    return np.add.reduceat(density[:, 2] - density[:, 0], starts[:-1]) / np.diff(starts)
