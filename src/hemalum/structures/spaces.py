"""The white spaces in tissue, each with its shape and its rim. Lengths are in um."""

import numpy as np

from hemalum.arrays import Floats, Mask
from hemalum.structures.morphology import (
    depth,
    disc,
    highest_near,
    label_parts,
    nearby_labels,
    top_hat,
)

CLEAR_DENSITY = 0.055
MEMBRANE_CONTRAST = 0.016
"""A fat cell's membrane is paler than any threshold, but darker than what lies beside it."""
MEMBRANE_WIDTH = 10.0
MIN_RADIUS = 7.0
"""Narrower white is texture. Gaps in a membrane are bridged up to twice this."""
RIM = 7.0


class Spaces:
    """The spaces are numbered from 1. Arrays with a value per space have a dummy at 0."""

    def __init__(self, green: Floats, mpp: float) -> None:
        side = 2 * round(MEMBRANE_WIDTH / mpp / 2) + 1
        inward = depth((green < CLEAR_DENSITY) & (top_hat(green, side) < MEMBRANE_CONTRAST))
        is_core = inward > MIN_RADIUS / mpp
        count, cores = label_parts(is_core)
        self.labels = highest_near(cores.astype(np.float32), disc(MIN_RADIUS / mpp)).astype(
            np.int32
        )
        self.mask = self.labels > 0
        self.areas = np.bincount(self.labels[self.mask], minlength=count) * mpp**2
        self.radii = np.zeros(count, np.float32)
        """Of the largest disc that fits."""
        np.maximum.at(self.radii, cores[is_core], inward[is_core].clip(max=1e6) * np.float32(mpp))

        edge = np.concatenate([cores[0], cores[-1], cores[:, 0], cores[:, -1]])
        self.is_cut = np.bincount(edge, minlength=count) > 0
        """Whether the image's edge hides some of the space."""

        # A rim pixel lies beside the highest and the lowest number in reach: mostly one space.
        lowest, highest = map(np.ravel, nearby_labels(cores, disc((MIN_RADIUS + RIM) / mpp)))
        rim = np.flatnonzero((highest > 0) & ~self.mask.ravel())
        is_shared = lowest[rim] != highest[rim]
        self._rim = np.append(rim, rim[is_shared])
        self._owners = np.append(highest[rim], lowest[rim[is_shared]]).astype(np.intp)
        self._rim_areas = np.bincount(self._owners, minlength=count).clip(1)
        self.shared = self._share(np.append(is_shared, is_shared[is_shared]))
        """The share of the rim that is only a membrane before the next space."""

    def ellipse_fit(self) -> tuple[Floats, Floats]:
        """How fully each space fills the ellipse of its moments, up to 1, and its elongation."""
        coarse = self.labels[::2, ::2]
        y, x = np.nonzero(coarse)
        owners, count = coarse[y, x], len(self.areas)
        area = np.bincount(owners, minlength=count).clip(1)
        x, y = (axis - (np.bincount(owners, axis, count) / area)[owners] for axis in (x, y))
        xx, xy, yy = (np.bincount(owners, each, count) / area for each in (x * x, x * y, y * y))
        mean, swing = (xx + yy) / 2 + 1 / 12, np.hypot((xx - yy) / 2, xy)
        long, short = 2 * np.sqrt(mean + swing), 2 * np.sqrt(mean - swing)
        return area / (np.pi * long * short), long / short

    def rim_share(self, mask: Mask) -> Floats:
        return self._share(mask.ravel()[self._rim])

    def where(self, is_chosen: Mask) -> Mask:
        """The pixels of the chosen spaces."""
        return is_chosen.take(self.labels) & self.mask

    def rims(self, is_chosen: Mask) -> Mask:
        """The pixels around the chosen spaces."""
        pixels = np.zeros(self.mask.shape, bool)
        pixels.flat[self._rim[is_chosen[self._owners]]] = True
        return pixels

    def _share(self, values: Mask) -> Floats:
        return np.bincount(self._owners, values, len(self._rim_areas)) / self._rim_areas
