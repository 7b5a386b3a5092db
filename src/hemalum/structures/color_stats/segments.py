"""From contours above a threshold to structures, each with its kind."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from hemalum.arrays import Classes, Floats, Mask
from hemalum.kernels import kernel
from hemalum.structures.color_stats.hues import halve
from hemalum.structures.kinds import BACKGROUND, CUT, Kind
from hemalum.structures.morphology import blur, grow

MAJORITY = 0.47
REACH_PER_DETAIL = 0.6
"""How far a vote counts."""
PASSES = 3
OUTLINE_BLUR = 2.0
"""In pixels. It rounds the steps of contours that were found at half the size."""
LINING_UM = 10.0
MIN_PART_PER_DETAIL = 25.0
"""A contour parts a nest only into pieces of this many squares whose side is the detail."""


def name_segments(walls: Mask, votes: Classes, mpp: float, detail: float) -> Classes:
    """A `Kind` per pixel: the tissue between walls is nest or stroma as most of it votes.

    `walls` are the kept contours, laid out as `contour_map` does. Fat, vessels and white keep
    their votes, which come from shapes that hues do not show.
    """
    is_cellular = (votes == Kind.NEST) | (votes == Kind.LYMPHOCYTES)
    is_stroma = votes == Kind.STROMA
    ballots = (is_cellular * (1 - MAJORITY) - is_stroma * MAJORITY).astype(np.float32)
    balance = spread_within(halve(ballots), walls, REACH_PER_DETAIL * detail / (2 * mpp))
    nests = blur(_double(balance > 0, votes.shape), OUTLINE_BLUR) > 0.5
    # A lining one cell thick has no contours of its own.
    nests |= is_cellular & grow(votes == Kind.LUMEN, LINING_UM / mpp)
    kinds = votes.copy()
    kinds[is_cellular & ~nests] = Kind.STROMA
    kinds[is_stroma & nests] = Kind.NEST
    is_cut = part_nests((kinds == Kind.NEST), walls, MIN_PART_PER_DETAIL * (detail / mpp) ** 2)
    return kinds | is_cut * np.uint8(CUT)


def name_whole_segments(walls: Mask, votes: Classes) -> Classes:
    """The paper's segments as they are, each with the `Kind` that most of it votes for."""
    count, segments = cv2.connectedComponents((~walls).view(np.uint8), connectivity=4)
    # A wall goes to the pixel on its left or above it.
    segments = _double(segments[::2, ::2], votes.shape)
    tally = np.bincount((segments * len(Kind) + votes).ravel(), minlength=count * len(Kind))
    kinds = tally.reshape(count, -1).argmax(axis=1).astype(np.uint8)[segments]
    return kinds | (walls & ~np.isin(kinds, BACKGROUND)) * np.uint8(CUT)


def spread_within(values: Floats, walls: Mask, sigma: float) -> Floats:
    """Blur values by about `sigma` pixels, but not across walls, which are at twice their size.

    A mean over each whole segment would depend on how much of the segment a window shows.
    """
    variance = sigma**2 / PASSES
    carry = np.float32(1 + (1 - (1 + 2 * variance) ** 0.5) / variance)
    right, down = ~walls[::2, 1::2] * carry, ~walls[1::2, ::2] * carry
    for _ in range(PASSES):
        values = _spread_down(_spread_down(values, down).T.copy(), right.T.copy()).T.copy()
    return values


def part_nests(nests: Mask, walls: Mask, min_area: float) -> Mask:
    """The pixels that part touching nests. Slivers under `min_area` pixels go to the nearest."""
    inside = (nests & ~walls).view(np.uint8)
    _, parts, stats, _ = cv2.connectedComponentsWithStats(inside, connectivity=4)
    is_large = stats[:, cv2.CC_STAT_AREA] >= min_area
    is_large[0] = False
    if is_large.sum() < 2:
        return np.zeros_like(nests)
    cores = is_large.take(parts.astype(np.intp))
    _, nearest = cv2.distanceTransformWithLabels(
        (~cores).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    owners = parts[cores].take(nearest.astype(np.intp) - 1)
    is_cut = np.diff(owners, axis=0, append=owners[-1:]) != 0
    return nests & (is_cut | (np.diff(owners, axis=1, append=owners[:, -1:]) != 0))


def _double(image: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    return image.repeat(2, axis=0).repeat(2, axis=1)[: shape[0], : shape[1]]


@kernel
def _spread_down(values: Floats, carry: Floats) -> Floats:
    """A recursive filter, down and up again. `carry` is the share passed between two rows."""
    spread = values.copy()
    for y in range(1, len(spread)):
        for x in range(spread.shape[1]):
            spread[y, x] += carry[y - 1, x] * (spread[y - 1, x] - spread[y, x])
    for y in range(len(spread) - 2, -1, -1):
        for x in range(spread.shape[1]):
            spread[y, x] += carry[y, x] * (spread[y + 1, x] - spread[y, x])
    return spread
