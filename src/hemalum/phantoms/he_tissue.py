"""How each kind of tissue takes up haematoxylin and eosin. Lengths are in um."""

from typing import NamedTuple

import cv2
import numpy as np

from hemalum.arrays import Classes, Floats, Mask
from hemalum.structures.kinds import Kind
from hemalum.structures.morphology import blur, depth

RED_CELL = np.array([0.08, 0.62, 0.48], np.float32)
DUCT_WALL, VESSEL_WALL = 24.0, 7.0
FAT_CELL, FAT_MEMBRANE = 68.0, 0.7
SUBPIXEL_BITS = 4


class Cells(NamedTuple):
    spacing: float
    radius: float
    elongation: float
    darkness: float


FIBROBLASTS = Cells(spacing=42, radius=2.4, elongation=2.0, darkness=0.8)
STRAY_LYMPHOCYTES = Cells(spacing=80, radius=2.7, elongation=1.0, darkness=1.1)
LYMPHOCYTES = Cells(spacing=8, radius=2.7, elongation=1.05, darkness=1.15)
DUCT_CELLS = Cells(spacing=9, radius=3.3, elongation=1.2, darkness=0.75)
TUMOUR_CELLS = Cells(spacing=13, radius=4.2, elongation=1.15, darkness=0.55)
ENDOTHELIUM = Cells(spacing=13, radius=2.2, elongation=1.7, darkness=0.8)
RED_CELLS = Cells(spacing=6.5, radius=3.0, elongation=1.1, darkness=0.9)


def smooth_noise(shape: tuple[int, ...], grain: float, rng: np.random.Generator) -> Floats:
    """Noise of about unit deviation, whose hills are `grain` pixels wide."""
    knots = rng.standard_normal([int(side / grain) + 2 for side in shape], np.float32)
    return cv2.resize(knots, shape[::-1], interpolation=cv2.INTER_CUBIC)


class Section:
    """The amounts of haematoxylin, eosin and blood in a layout of kinds."""

    def __init__(self, kinds: Classes, mpp: float, rng: np.random.Generator) -> None:
        self.mpp, self.rng, self.shape = mpp, rng, kinds.shape
        self.haematoxylin, self.eosin, self.blood = np.zeros((3, *kinds.shape), np.float32)
        self._stroma(kinds == Kind.STROMA)
        for kind, draw in (
            (Kind.NEST, self._nest),
            (Kind.DUCT, self._duct),
            (Kind.LYMPHOCYTES, self._lymphocytes),
            (Kind.VESSEL, self._vessel),
            (Kind.FAT, self._fat),
        ):
            if (inside := kinds == kind).any():
                draw(inside)

    def densities(self, stains: Floats) -> Floats:
        """Optical densities, given the (2, 3) densities of one unit of each stain."""
        thickness = 1 + 0.07 * self._noise(300)
        amounts = np.dstack([self.haematoxylin, self.eosin, self.blood]).clip(0)
        return (amounts * thickness[..., np.newaxis]) @ np.vstack([stains, RED_CELL])

    def _stroma(self, inside: Mask) -> None:
        y, x = np.indices(self.shape, np.float32) * self.mpp
        across = y + 0.4 * x + 45 * self._noise(260) + 2.5 * self._noise(22)
        grain = self.rng.standard_normal((512, 64), np.float32)
        fibres = cv2.remap(grain, x / 40, across / 3, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)
        collagen = (0.75 + 0.3 * fibres + 0.15 * self._noise(120)).clip(0)
        self._stain(inside, collagen * (0.035 + 0.02 * self._noise(150)), collagen)
        self._scatter(self.haematoxylin, inside, FIBROBLASTS, along=across)
        self._scatter(self.haematoxylin, inside & (self._noise(150) > 0), STRAY_LYMPHOCYTES)

    def _nest(self, inside: Mask) -> None:
        is_strand = (np.abs(self._noise(70)) < 0.07) & (self._noise(120) > 0.2)
        self._epithelium(inside & ~is_strand, TUMOUR_CELLS)
        self._stain(inside & is_strand, 0.03, 0.8)

    def _duct(self, inside: Mask) -> None:
        wall = DUCT_WALL * (1 + 0.2 * self._noise(40))
        self._epithelium(inside & (depth(inside) * self.mpp < wall), DUCT_CELLS)

    def _epithelium(self, inside: Mask, cells: Cells) -> None:
        cytoplasm = (1 + 0.3 * self._noise(5)).clip(0)
        self._stain(inside, cytoplasm * (0.16 + 0.04 * self._noise(100)), 0.5 * cytoplasm)
        self._scatter(self.haematoxylin, inside, cells)

    def _lymphocytes(self, inside: Mask) -> None:
        self._stain(inside, 0.06, 0.35 + 0.2 * self._noise(5))
        self._scatter(self.haematoxylin, inside, LYMPHOCYTES)

    def _vessel(self, inside: Mask) -> None:
        inward = depth(inside) * self.mpp
        wall = inside & (inward < VESSEL_WALL)
        self._stain(wall, 0.1, 1.1)
        self._scatter(self.haematoxylin, wall, ENDOTHELIUM, along=inward)
        self._scatter(self.blood, inside & ~wall & (self._noise(25) > -0.7), RED_CELLS)

    def _fat(self, inside: Mask) -> None:
        x, y = self._lattice(FAT_CELL).astype(int).T
        is_empty = np.ones(self.shape, np.uint8)
        is_empty[y, x] = 0
        _, cell = cv2.distanceTransformWithLabels(is_empty, cv2.DIST_L2, 5)
        is_border = (cell != np.roll(cell, 1, axis=0)) | (cell != np.roll(cell, 1, axis=1))
        membrane = blur(is_border, FAT_MEMBRANE / self.mpp) / self.mpp
        membrane *= (0.8 + 0.35 * self._noise(30)).clip(0)
        self._stain(inside, 0.08 * membrane, membrane)

    def _stain(self, inside: Mask, haematoxylin: Floats | float, eosin: Floats | float) -> None:
        np.copyto(self.haematoxylin, haematoxylin, where=inside)
        np.copyto(self.eosin, eosin, where=inside)

    def _scatter(
        self, amounts: Floats, inside: Mask, cells: Cells, along: Floats | None = None
    ) -> None:
        """Add ellipses centred in a mask, turned at random or along the contours of a map."""
        points = self._lattice(cells.spacing)
        points = points[inside[tuple(points.astype(int).T[::-1])]]
        angles = self.rng.uniform(0, 180, len(points))
        if along is not None:
            x, y = points.astype(int).T
            dx, dy = (cv2.Sobel(along, cv2.CV_32F, *axis)[y, x] for axis in ((1, 0), (0, 1)))
            angles = np.degrees(np.arctan2(dy, dx)) + 90
        radii = cells.radius / self.mpp * self.rng.uniform(0.75, 1.2, (len(points), 1))
        axes = radii * [cells.elongation, 1 / cells.elongation]
        # OpenCV draws an ellipse half a pixel wider than asked.
        fixed = (np.hstack([points, (axes - 0.5).clip(0)]) * 2**SUBPIXEL_BITS).astype(int).tolist()
        shades = self.rng.uniform(0.7, 1.2, len(points)) * cells.darkness
        drawn = np.zeros(self.shape, np.float32)
        for row, angle, shade in zip(fixed, angles, shades, strict=True):
            cv2.ellipse(drawn, row[:2], row[2:], angle, 0, 360, shade, -1, shift=SUBPIXEL_BITS)
        amounts += drawn * (1 + 0.15 * self._noise(1.5))
        self.eosin[drawn > 0] *= 0.4

    def _lattice(self, spacing: float) -> Floats:
        """The (x, y) of a shaken honeycomb, in pixels."""
        step = spacing / self.mpp
        row, column = np.indices([int(side / step) + 2 for side in self.shape]).reshape(2, -1)
        points = np.column_stack([column + row % 2 / 2, row]) * step
        points += self.rng.normal(0, 0.2 * step, points.shape)
        return points[((points >= 0) & (points < self.shape[::-1])).all(axis=1)]

    def _noise(self, grain: float) -> Floats:
        return smooth_noise(self.shape, max(1, grain / self.mpp), self.rng)
