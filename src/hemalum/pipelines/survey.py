"""The first look at an image, from which everything per image is fitted."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from shapely.geometry.base import BaseGeometry

from hemalum.arrays import RGB, Floats
from hemalum.geometry.box import Box
from hemalum.io.images.image import Image
from hemalum.tissue.mask import is_blank
from hemalum.tissue.white import estimate_white

THUMBNAIL_SIDE = 1024
SAMPLE_MPP = 1.0
PATCH_SIDE = 256
MAX_PATCHES = 32
CANDIDATES_PER_SIDE = 32
BLANK_CHECK_MPP = 4.0
"""The coarsest scale at which one pale nucleus still shows."""
CHEAP_LEVEL_PIXELS = 100_000_000
ASSUMED_MPP = 0.5
"""Sizes the sample of an image with no scale. Nothing is measured with it."""


@dataclass(frozen=True)
class Survey:
    image: Image
    frame: Box
    """The part of the image that the thumbnail shows, in full-resolution pixels."""
    step: int
    """The thumbnail's downsample."""
    thumbnail: RGB
    white: Floats

    @property
    def sample_mpp(self) -> float:
        mpp = self.image.mpp or ASSUMED_MPP
        return mpp * max(1, round(SAMPLE_MPP / mpp))

    @cached_property
    def sample(self) -> list[RGB]:
        """Patches of tissue at about 1 um/px: a field whole, a slide in places spread over it."""
        downsample = round(self.sample_mpp / (self.image.mpp or ASSUMED_MPP))
        whole = self.frame.scaled(1 / downsample)
        if whole.area <= MAX_PATCHES * PATCH_SIDE**2:
            return [self.image.read(whole, downsample).rgb]
        spots = self._spots_with_tissue()
        chosen = np.unique(np.linspace(0, len(spots) - 1, MAX_PATCHES).round().astype(int))
        boxes = [_patch_around(spots[i], downsample).clipped(whole) for i in chosen]
        return [self.image.read(box, downsample).rgb for box in boxes]

    def has_tissue(self, box: Box) -> bool:
        """False only if a full-resolution box is surely glass, so that it need not be read."""
        if not is_blank(self._thumbnail_of(box), self.white):
            return True
        downsample = max(1, round(BLANK_CHECK_MPP / (self.image.mpp or ASSUMED_MPP)))
        closer = box.scaled(1 / downsample).grown(1).clipped(self.image.box(downsample))
        rgb, lost = self.image.read(closer, downsample)
        return lost is not None or not is_blank(rgb, self.white)

    def middle_of_tissue(self) -> tuple[float, float]:
        """A full-resolution point in tissue, as near to the middle of all tissue as can be."""
        points = np.array([spot[:2] for spot in self._spots_with_tissue()])
        x, y = points[np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()]
        return x, y

    def _thumbnail_of(self, box: Box) -> RGB:
        shown = self.frame.scaled(1 / self.step)
        part = box.scaled(1 / self.step).clipped(shown)
        return np.ascontiguousarray(self.thumbnail[part.within(shown)])

    def _spots_with_tissue(self) -> list[Box]:
        """Cells of a coarse grid, each shrunk to a point in it that is typical of its tissue."""
        depth = (self.white - self.thumbnail).clip(0).sum(axis=2)
        is_tissue = depth > min(60, depth.max() / 2)
        shown = self.frame.scaled(1 / self.step)
        spots, weights = [], []
        for cell in shown.split(math.ceil(max(shown.shape) / CANDIDATES_PER_SIDE)):
            ys, xs = np.nonzero(is_tissue[cell.within(shown)])
            if len(ys):
                nearest = np.argmin((ys - ys.mean()) ** 2 + (xs - xs.mean()) ** 2)
                x, y = cell.left + int(xs[nearest]), cell.top + int(ys[nearest])
                spots.append(Box(x, y, x + 1, y + 1).scaled(self.step))
                weights.append(len(ys))
        # Specks of dust must not outnumber the cells that tissue fills.
        least = max(weights, default=0) / 4
        spots = [spot for spot, weight in zip(spots, weights, strict=True) if weight >= least]
        return spots or [self.frame]


def survey(image: Image, area: BaseGeometry | None = None) -> Survey:
    """Look at the whole image, so that regions do not change the fit.

    A large image with no small level is costly to look at, so there only `area` is read.
    """
    frame = image.box()
    if area is not None and image.source.levels[-1].box.area > CHEAP_LEVEL_PIXELS:
        frame = Box.around(*area.bounds).clipped(frame)
    step = math.ceil(max(frame.shape) / THUMBNAIL_SIDE)
    thumbnail, lost = image.read(frame.scaled(1 / step), step)
    seen = thumbnail if lost is None or lost.all() else thumbnail[~lost][np.newaxis]
    return Survey(image, frame, step, thumbnail, estimate_white(seen))


def _patch_around(spot: Box, downsample: int) -> Box:
    """On a grid of patches, which files' tiles tend to share, so that few are decoded."""
    x = (spot.left + spot.right) // 2 // downsample // PATCH_SIDE
    y = (spot.top + spot.bottom) // 2 // downsample // PATCH_SIDE
    return Box(x, y, x + 1, y + 1).scaled(PATCH_SIDE)
