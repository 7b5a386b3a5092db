"""A trained model of tissue classes, and the structures that it finds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import cv2
import numpy as np

from hemalum.arrays import RGB, Classes, Floats
from hemalum.color.classes import STAINED_DEPTH
from hemalum.color.density import optical_density
from hemalum.errors import InputError
from hemalum.learning.architecture import OUTPUT_STRIDE
from hemalum.learning.network import SIDE_MULTIPLE, Network
from hemalum.learning.tissue_structures import find_structures
from hemalum.structures.kinds import Kind, StructureMap
from hemalum.structures.morphology import blur, wide_parts

RIMS_UM = (4.0, 9.0, 18.0)
"""The first outputs are the log-odds of a border within these distances. The classes' follow."""
PARTING_RIM = 1
"""This one parts structures. The others only help the network to learn their shapes."""
WINDOW, MARGIN = 768, 96
"""In the network's pixels."""
ZOOM = 2
"""Structures are outlined on a grid so much finer, or their outlines would be staircases."""
MIRRORED = 32
"""Training mirrors what lies beyond an image's edge, and so must its use."""
MIN_AREA_UM2 = 600.0
BARE_BLUR_UM, BARE_SHARE = 6.0, 0.9
GLASS_RADIUS_UM = 75.0
"""Wider than a fat cell. Marks seldom show bare glass, so the network is not asked about it."""
NUCLEAR_DENSITY, NUCLEAR_CONTRAST, NUCLEAR_SURROUND_UM = 0.12, 1.15, 15.0
BACKGROUND_NAME = re.compile(
    r".*\b(stroma|background|glass)\b.*"
    r"|bg|others?|other tissue|rest|none|empty|blank|white ?(space)?|slide|no tissue"
)


def is_background(name: str, classes: Sequence[str]) -> bool:
    """Whether a class gives no structures: "Stroma", "other", or "non-tumour" beside "tumour"."""
    plain, *all_plain = (re.sub(r"[\W_]+", " ", n.casefold()).strip() for n in (name, *classes))
    negated = re.fullmatch(r"no[nt]? ?(.+)", plain)
    return bool(BACKGROUND_NAME.fullmatch(plain) or (negated and negated[1] in all_plain))


@dataclass(frozen=True, kw_only=True)
class TissueModel:
    network: Network
    mpp: float
    names: tuple[str, ...]
    """Of all classes, in the order of the network's outputs."""
    is_structure: tuple[bool, ...]
    knows_borders: bool

    @property
    def classes(self) -> list[str]:
        """Those that give structures."""
        return list(compress(self.names, self.is_structure))

    def segmenter(self, white: Floats) -> "TissueSegmenter":
        if not self.classes:
            raise InputError(
                f"The model knows only {' and '.join(self.names)}, which give no structures. "
                'Teach it another class, or set "structure" to true in its file.'
            )
        return TissueSegmenter(self, white, self.mpp / ZOOM)

    def chances(self, rgb: RGB, white: Floats, zoom: int = 1) -> tuple[Floats, Floats]:
        """The (h, w) chance of a border and (classes, h, w) of classes, at `mpp` / `zoom`."""
        (height, width), edge = rgb.shape[:2], zoom * MIRRORED
        below, beside = (edge + -side % (zoom * SIDE_MULTIPLE) for side in (height, width))
        padded = cv2.copyMakeBorder(rgb, edge, below, edge, beside, cv2.BORDER_REFLECT)
        padded = cv2.resize(padded, None, fx=1 / zoom, fy=1 / zoom, interpolation=cv2.INTER_AREA)
        maps = self._mean_of_views(padded, white)
        border = 0.5 + 0.5 * np.tanh(maps[PARTING_RIM] / 2)
        odds = np.exp(maps[len(RIMS_UM) :] - maps[len(RIMS_UM) :].max(axis=0))

        def enlarge(plane: Floats) -> Floats:
            large = cv2.resize(plane, None, fx=zoom * OUTPUT_STRIDE, fy=zoom * OUTPUT_STRIDE)
            return large[edge : edge + height, edge : edge + width]

        return enlarge(border), np.stack([enlarge(plane) for plane in odds / odds.sum(axis=0)])

    def classify(self, rgb: RGB, white: Floats) -> Classes:
        """The number of each pixel's class in `names`, from 1."""
        return self.chances(rgb, white)[1].argmax(axis=0).astype(np.uint8) + 1

    def _mean_of_views(self, rgb: RGB, white: Floats) -> Floats:
        """The network errs differently on a turned or mirrored image."""

        def both_ways(view: RGB) -> Floats:
            return (
                self.network(view, white) + self.network(cv2.flip(view, -1), white)[:, ::-1, ::-1]
            )

        return (both_ways(rgb) + both_ways(cv2.transpose(rgb)).swapaxes(1, 2)) / 4


@dataclass(frozen=True)
class TissueSegmenter:
    model: TissueModel
    white: Floats
    mpp: float
    window: int = ZOOM * WINDOW
    margin: int = ZOOM * MARGIN
    min_area: float = MIN_AREA_UM2

    def find(self, rgb: RGB) -> StructureMap:
        border, chances = self.model.chances(rgb, self.white, ZOOM)
        red, green, blue = cv2.split(optical_density(rgb, self.white))
        white = red + green + blue < STAINED_DEPTH[0]
        surround = NUCLEAR_CONTRAST * blur(red, NUCLEAR_SURROUND_UM / self.mpp)
        is_bare = blur(white, BARE_BLUR_UM / self.mpp) > BARE_SHARE
        chances = chances[list(self.model.is_structure)]
        chances *= ~wide_parts(is_bare, GLASS_RADIUS_UM / self.mpp)
        kinds = find_structures(chances, border if self.model.knows_borders else None, self.mpp)
        kinds[is_bare & (kinds == Kind.STROMA)] = Kind.GLASS
        return StructureMap(kinds, red > surround.clip(NUCLEAR_DENSITY), white)
