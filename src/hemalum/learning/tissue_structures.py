"""From the chances of classes and borders to separate structures."""

import cv2
import numpy as np

from hemalum.arrays import Classes, Floats, Mask
from hemalum.nuclei.colors.watershed import split_at_dams
from hemalum.structures.kinds import CUT, FIRST_TAUGHT, Kind
from hemalum.structures.morphology import depth, wide_parts
from hemalum.structures.pieces import describe_pieces, label_pieces

CORE_RADIUS_UM, MIN_CORE_UM2 = 3.0, 300.0
MAX_HOLE_UM2 = 10_000.0
UNBORDERED_CHANCE, UNBORDERED_CORE_CHANCE = 0.65, 0.8
"""Scribbles miss the thin stroma between structures, so their model finds too little of it."""
PINHOLE_UM2, NECK_RATIO, MAX_DEPTH_UM = 500.0, 0.4, 100.0


def find_structures(chances: Floats, border: Floats | None, mpp: float) -> Classes:
    """Taught codes, from the chances of the classes that give structures; the rest is stroma.

    All but the sure cores are `CUT`, so each core grows into a structure of its own. Where no
    `border` was taught, the cores are parted at their necks.
    """
    total = chances.sum(axis=0)
    if border is None:
        is_found, is_sure = total > UNBORDERED_CHANCE, total > UNBORDERED_CORE_CHANCE
    else:
        is_found, is_sure = total > 0.5, total * (1 - border) > 0.5
    likeliest = chances.argmax(axis=0).astype(np.uint8) + np.uint8(FIRST_TAUGHT)
    codes = np.where(is_found, likeliest, np.uint8(Kind.STROMA))
    is_cut = is_found.copy()
    for code in range(FIRST_TAUGHT, FIRST_TAUGHT + len(chances)):
        if (cores := is_sure & (codes == code)).any():
            if border is None:
                cores &= ~_necks(cores | _small_parts(~cores, PINHOLE_UM2 / mpp**2), mpp)
            cores = wide_parts(cores, CORE_RADIUS_UM / mpp)
            is_cut[cores & ~_small_parts(cores, MIN_CORE_UM2 / mpp**2)] = False
    filled = _fill_holes(codes, is_cut, MAX_HOLE_UM2 / mpp**2)
    return filled | (is_cut | (filled != codes)) * np.uint8(CUT)


def _necks(mask: Mask, mpp: float) -> Mask:
    heights = (4 * depth(mask).clip(max=MAX_DEPTH_UM / mpp)).astype(np.int16)
    parts = split_at_dams(heights, NECK_RATIO).astype(np.float32)
    return cv2.dilate(parts, np.ones((3, 3), np.uint8)) > parts


def _small_parts(mask: Mask, area: float) -> Mask:
    _, parts, sizes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=4)
    return mask & (sizes[:, cv2.CC_STAT_AREA] < area)[parts]


def _fill_holes(codes: Classes, is_cut: Mask, area: float) -> Classes:
    """Only those within one structure: a pocket between several is stroma."""
    pieces = label_pieces(codes, is_cut)
    found = describe_pieces(codes, is_cut, pieces)
    piece, neighbour = np.vstack([found.contacts[:, :2], found.contacts[:, 1::-1]]).T
    is_hole = (found.codes == Kind.STROMA) & (found.areas < area)
    is_hole &= np.bincount(piece, minlength=len(is_hole)) == 1
    for side in found.top, found.bottom, found.left, found.right:
        is_hole[side.pieces] = False
    filled = found.codes.astype(np.uint8)
    filled[piece[is_hole[piece]]] = found.codes[neighbour[is_hole[piece]]]
    return filled[pieces]
