"""Giving each pixel its kind, once a method has found the nests. Lengths are in um."""

import numpy as np

from hemalum.arrays import Classes, Mask
from hemalum.structures.kinds import Kind
from hemalum.structures.morphology import blur, bridge, grow, shrink, top_hat, wide_parts
from hemalum.structures.spaces import Spaces
from hemalum.structures.stains import StainMaps

MIN_AREA_PER_DETAIL = 2.5
"""The smallest structure, in squares whose side is the detail."""
EPITHELIUM_ONLY_DETAIL = 8.0
"""Finer than this, a structure is a group of cells. Fat, vessels and lumens are left out."""

FAT_RADII = (13.0, 100.0)
"""Of a fat cell's largest inner disc. A wider space is glass, unless a nest encloses it."""
LONE_FAT_RADIUS, MAX_ELONGATION = 16.0, 2.3
OVAL_IF_LINED, OVAL_IF_PACKED, OVAL_IF_LONE = 0.965, 0.85, 0.945
"""How well a fat cell fills its ellipse. The more it looks like a lumen, the better it must."""
SOME_SHARED, MOSTLY_SHARED = 0.04, 0.28
MAX_LINED_FAT_UM2 = 7000.0
FAT_REACH, FAT_DENSITY = 50.0, 0.05
"""Crushed cells are as pale as this, and belong to the fat if whole cells are within reach."""
MEMBRANE = 8.0
FAT_BRIDGE, FAT_BLUR, FAT_NECK = 0.4, 0.3, 0.6
"""As multiples of the detail."""

LINING_REACH, LINED, UNLINED = 12.0, 0.7, 0.3
FLAT_LINING, FLAT_NUCLEUS_GAP = 0.14, 6.0
"""The haematoxylin in one flat layer of cells, and how far its nuclei reach along it."""
MAX_CUT_LUMEN_RADIUS = 60.0
"""A wider space at the image's edge is more likely the glass beside the tissue."""
MAX_CAPILLARY_UM2 = 8000.0
BLOOD_BLUR, BLOOD_SHARE, PLASMA_REACH = 5.0, 0.24, 10.0
VESSEL_BORE, VESSEL_WALL = 6.0, 8.0
WHITE_BLUR, MOSTLY_WHITE = 3.0, 0.7

DOT_WIDTH, DOT_CONTRAST, DOT_BLUR = 8.0, 0.3, 20.0
DOT_AREA, DOT_STAIN = 0.19, 0.53
"""Lymphocytes are small dark dots with no cytoplasm. They hold these shares of area and stain."""


def name_kinds(nests: Mask, maps: StainMaps, spaces: Spaces, mpp: float, detail: float) -> Classes:
    """A `Kind` per pixel. Whether a lumen is enclosed is left to the join."""
    kinds = np.full(nests.shape, Kind.STROMA, np.uint8)
    if detail < EPITHELIUM_ONLY_DETAIL:
        kinds[spaces.mask] = Kind.GLASS
        kinds[nests] = Kind.NEST
        return kinds
    lined = spaces.rim_share(grow(nests, LINING_REACH / mpp))
    is_sized = (spaces.radii > FAT_RADII[0]) & (spaces.radii <= FAT_RADII[1])
    is_fat = is_sized & _is_fat_cell(spaces, lined > LINED)
    flat_lining = grow(blur(maps.haematoxylin, 1) > FLAT_LINING, FLAT_NUCLEUS_GAP / mpp)
    is_lumen = is_sized & ~is_fat & (spaces.rim_share(flat_lining) > LINED)
    is_lumen &= spaces.rim_share(maps.inked) == 0
    is_lumen &= ~spaces.is_cut | (spaces.radii < MAX_CUT_LUMEN_RADIUS)
    is_capillary = is_lumen & (lined < UNLINED) & (spaces.areas < MAX_CAPILLARY_UM2)
    is_capillary &= ~spaces.is_cut
    fat_cells = spaces.where(is_fat)
    nests = (nests | spaces.rims(is_lumen & ~is_capillary)) & ~bridge(fat_cells, MEMBRANE / mpp)
    is_white = blur(maps.white, WHITE_BLUR / mpp) > MOSTLY_WHITE

    kinds[spaces.mask] = Kind.LUMEN
    kinds[_fat(fat_cells, spaces.mask, maps, mpp, detail) & ~spaces.where(is_lumen)] = Kind.FAT
    kinds[spaces.where(spaces.radii > FAT_RADII[1])] = Kind.GLASS
    kinds[nests] = Kind.NEST
    kinds[nests & _lymphocytes(maps, nests, mpp)] = Kind.LYMPHOCYTES
    kinds[nests & is_white & shrink(nests | spaces.mask, LINING_REACH / mpp)] = Kind.LUMEN
    kinds[spaces.where(is_capillary) | spaces.rims(is_capillary)] = Kind.VESSEL
    kinds[_filled_vessels(maps.blood, is_white, mpp)] = Kind.VESSEL
    return kinds


def _is_fat_cell(spaces: Spaces, is_lined: Mask) -> Mask:
    """Oval spaces, and any that only membranes part from their neighbours."""
    fit, elongation = spaces.ellipse_fit()
    is_packed = spaces.shared > SOME_SHARED
    is_oval = fit > np.select([is_lined, is_packed], [OVAL_IF_LINED, OVAL_IF_PACKED], OVAL_IF_LONE)
    is_plump = (spaces.radii > LONE_FAT_RADIUS) & (elongation < MAX_ELONGATION) & ~spaces.is_cut
    is_plump &= ~is_lined | (spaces.areas < MAX_LINED_FAT_UM2)
    return is_oval & (is_plump | is_packed) | (spaces.shared > MOSTLY_SHARED)


def _fat(cells: Mask, spaces: Mask, maps: StainMaps, mpp: float, detail: float) -> Mask:
    if not cells.any():
        return cells
    is_pale = spaces | (blur(maps.green, WHITE_BLUR / mpp) < FAT_DENSITY)
    fat = bridge(is_pale & grow(cells, FAT_REACH / mpp), FAT_BRIDGE * detail / mpp)
    return wide_parts(blur(fat, FAT_BLUR * detail / mpp) > 0.45, FAT_NECK * detail / mpp) | cells


def _filled_vessels(red_cells: Mask, is_white: Mask, mpp: float) -> Mask:
    blood = blur(red_cells, BLOOD_BLUR / mpp) > BLOOD_SHARE
    if not blood.any():
        return blood
    bore = bridge(blood | is_white & grow(blood, PLASMA_REACH / mpp), BLOOD_BLUR / mpp)
    return grow(shrink(bore, VESSEL_BORE / mpp), (VESSEL_BORE + VESSEL_WALL) / mpp)


def _lymphocytes(maps: StainMaps, nests: Mask, mpp: float) -> Mask:
    dots = top_hat(maps.red, round(DOT_WIDTH / mpp))
    are_many = blur(((dots > DOT_CONTRAST) - np.float32(DOT_AREA)) * nests, DOT_BLUR / mpp) > 0
    return are_many & (blur((dots - DOT_STAIN * maps.red) * nests, DOT_BLUR / mpp) > 0)
