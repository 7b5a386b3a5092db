"""A trained model of tissue classes, and the structures that it finds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import cv2
import numpy as np

from hemalum.arrays import RGB, Classes, Floats, Mask
from hemalum.color.classes import STAINED_DEPTH
from hemalum.color.density import optical_density
from hemalum.errors import InputError
from hemalum.learning.architecture import OUTPUT_STRIDE
from hemalum.learning.network import SIDE_MULTIPLE, Network
from hemalum.structures.kinds import CUT, FIRST_TAUGHT, Kind, StructureMap
from hemalum.structures.morphology import blur, wide_parts

RIMS_UM = (4.0, 9.0, 18.0)
"""The first outputs are the log-odds of a border within these distances. The classes' follow."""
WINDOW, MARGIN = 1024, 128
MIRRORED = 32
"""Training mirrors what lies beyond an image's edge, and so must its use."""
CORE_CHANCE, CORE_RADIUS_UM, MIN_CORE_UM2 = 0.5, 3.0, 300.0
MAX_HOLE_UM2 = 5000.0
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
        return TissueSegmenter(self, white, self.mpp)

    def chances(self, rgb: RGB, white: Floats) -> tuple[Floats, Floats]:
        """From an image at `mpp`, the (h, w) chance of a border and (classes, h, w) of classes."""
        height, width = rgb.shape[:2]
        below, beside = (MIRRORED + -side % SIDE_MULTIPLE for side in (height, width))
        padded = cv2.copyMakeBorder(rgb, MIRRORED, below, MIRRORED, beside, cv2.BORDER_REFLECT)
        turned = self.network(cv2.flip(padded, -1), white)[:, ::-1, ::-1]
        maps = (self.network(padded, white) + turned) / 2
        border = 0.5 + 0.5 * np.tanh(maps[1] / 2)
        odds = np.exp(maps[len(RIMS_UM) :] - maps[len(RIMS_UM) :].max(axis=0))

        def enlarge(plane: Floats) -> Floats:
            large = cv2.resize(plane, None, fx=OUTPUT_STRIDE, fy=OUTPUT_STRIDE)
            return large[MIRRORED : MIRRORED + height, MIRRORED : MIRRORED + width]

        return enlarge(border), np.stack([enlarge(plane) for plane in odds / odds.sum(axis=0)])

    def classify(self, rgb: RGB, white: Floats) -> Classes:
        """The number of each pixel's class in `names`, from 1."""
        return self.chances(rgb, white)[1].argmax(axis=0).astype(np.uint8) + 1


@dataclass(frozen=True)
class TissueSegmenter:
    model: TissueModel
    white: Floats
    mpp: float
    window: int = WINDOW
    margin: int = MARGIN
    min_area: float = MIN_AREA_UM2

    def find(self, rgb: RGB) -> StructureMap:
        border, chances = self.model.chances(rgb, self.white)
        red, green, blue = cv2.split(optical_density(rgb, self.white))
        white = red + green + blue < STAINED_DEPTH[0]
        surround = NUCLEAR_CONTRAST * blur(red, NUCLEAR_SURROUND_UM / self.mpp)
        is_bare = blur(white, BARE_BLUR_UM / self.mpp) > BARE_SHARE
        chances = chances[list(self.model.is_structure)]
        chances *= ~wide_parts(is_bare, GLASS_RADIUS_UM / self.mpp)
        kinds = find_structures(chances, border, self.mpp)
        kinds[is_bare & (kinds == Kind.STROMA)] = Kind.GLASS
        return StructureMap(kinds, red > surround.clip(NUCLEAR_DENSITY), white)


def find_structures(chances: Floats, border: Floats, mpp: float) -> Classes:
    """Taught codes, from the chances of the classes that give structures; the rest is stroma.

    All but the sure cores are `CUT`, so each core grows into a structure of its own.
    """
    kinds, total = np.full(border.shape, Kind.STROMA, np.uint8), chances.sum(axis=0)
    likeliest = np.where(total > 0.5, chances.argmax(axis=0), -1)
    is_sure = total * (1 - border) > CORE_CHANCE
    for index in range(len(chances)):
        if (is_own := likeliest == index).any():
            is_own |= _small_parts(~is_own, MAX_HOLE_UM2 / mpp**2) & (likeliest < 0)
            cores = wide_parts(is_own & is_sure, CORE_RADIUS_UM / mpp)
            cores &= ~_small_parts(cores, MIN_CORE_UM2 / mpp**2)
            kinds[is_own] = FIRST_TAUGHT + index + CUT
            kinds[cores] = FIRST_TAUGHT + index
    return kinds


def _small_parts(mask: Mask, area: float) -> Mask:
    _, parts, sizes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=4)
    return mask & (sizes[:, cv2.CC_STAT_AREA] < area)[parts]
