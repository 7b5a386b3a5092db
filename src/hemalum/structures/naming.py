"""Giving each pixel its kind, once a method has found the nests. Lengths are in um."""

import cv2
import numpy as np

from hemalum.arrays import Classes, Mask
from hemalum.structures.kinds import Kind
from hemalum.structures.morphology import blur, bridge, grow, wide_parts
from hemalum.structures.spaces import Spaces
from hemalum.structures.stains import StainMaps

EPITHELIUM_ONLY_DETAIL = 8.0
"""Finer than this, a structure is a group of cells. Fat, vessels and lumens are left out."""

FAT_RADII = (13.0, 100.0)
LONE_FAT_RADIUS = 18.0
MAX_SPRAWL = 2.2
"""A round space's area, as a multiple of that of the largest disc inside it."""
SOME_SHARED, MOSTLY_SHARED = 0.08, 0.3
FAT_REACH = 50.0
FAT_DENSITY = 0.05
"""Crushed cells are as pale as this, and belong to the fat if whole cells are within reach."""

LINING_REACH = 12.0
LINED = 0.7
THIN_LINING = 0.16
"""The haematoxylin around a lumen whose lining is one flat layer of cells."""
BLOOD_BLUR, BLOOD_SHARE = 5.0, 0.3
VESSEL_WALL = 8.0

DOT_WIDTH, DOT_CONTRAST = 8.0, 0.3
DOT_BLUR, DOT_SHARE = 20.0, 0.19
"""Lymphocytes are dark dots, narrower than other nuclei, that cover this share of the tissue."""


def name_kinds(nests: Mask, maps: StainMaps, spaces: Spaces, mpp: float, detail: float) -> Classes:
    """A `Kind` per pixel. Whether a lumen is enclosed is left to the join."""
    kinds = np.full(nests.shape, Kind.STROMA, np.uint8)
    is_wide = spaces.radii > FAT_RADII[1]
    if detail < EPITHELIUM_ONLY_DETAIL:
        kinds[spaces.mask] = Kind.GLASS
    else:
        is_fat = _is_fat_cell(spaces, spaces.rim_share(grow(nests, LINING_REACH / mpp)))
        is_lumen = ~is_fat & (spaces.radii > FAT_RADII[0])
        lining = blur(maps.haematoxylin, 4 / mpp) > THIN_LINING
        is_lined = is_lumen & ~is_wide & (spaces.rim_share(grow(lining, 6 / mpp)) > LINED)
        nests = nests | spaces.rims(is_lined)
        kinds[spaces.mask] = Kind.LUMEN
        kinds[_fat(spaces, is_fat, maps, mpp, detail) & ~spaces.where(is_wide | is_lined)] = (
            Kind.FAT
        )
        kinds[_vessels(maps, spaces, mpp)] = Kind.VESSEL
        kinds[spaces.where(is_wide)] = Kind.GLASS
    kinds[nests] = Kind.NEST
    kinds[nests & _lymphocytes(maps, nests, mpp)] = Kind.LYMPHOCYTES
    return kinds


def _is_fat_cell(spaces: Spaces, lined) -> Mask:
    """Round spaces without a lining, and any that only membranes part from their neighbours."""
    is_round = spaces.areas < MAX_SPRAWL * np.pi * spaces.radii**2
    is_lone = is_round & (spaces.radii > LONE_FAT_RADIUS) & (lined < LINED)
    is_packed = spaces.shared > np.where(is_round, SOME_SHARED, MOSTLY_SHARED)
    return (is_lone | is_packed) & (spaces.radii > FAT_RADII[0]) & (spaces.radii <= FAT_RADII[1])


def _fat(spaces: Spaces, is_fat: Mask, maps: StainMaps, mpp: float, detail: float) -> Mask:
    cells = spaces.where(is_fat)
    if not cells.any():
        return cells
    is_pale = spaces.mask | (blur(maps.green, 4 / mpp) < FAT_DENSITY)
    fat = bridge(is_pale & grow(cells, FAT_REACH / mpp), 0.4 * detail / mpp)
    return wide_parts(blur(fat, 0.25 * detail / mpp) > 0.45, 0.6 * detail / mpp) | cells


def _vessels(maps: StainMaps, spaces: Spaces, mpp: float) -> Mask:
    blood = blur(maps.blood, BLOOD_BLUR / mpp) > BLOOD_SHARE
    if not blood.any():
        return blood
    plasma = (blur(maps.white, 2 / mpp) > 0.6) & grow(blood, 15 / mpp)
    return grow(
        wide_parts(bridge(blood | plasma, 4 / mpp), 7 / mpp) & grow(blood, 15 / mpp),
        VESSEL_WALL / mpp,
    )


def _lymphocytes(maps: StainMaps, nests: Mask, mpp: float) -> Mask:
    side = round(DOT_WIDTH / mpp)
    dots = cv2.morphologyEx(maps.red, cv2.MORPH_TOPHAT, np.ones((side, side), np.uint8))
    return blur(((dots > DOT_CONTRAST) - np.float32(DOT_SHARE)) * nests, DOT_BLUR / mpp) > 0
