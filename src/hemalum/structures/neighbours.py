"""Which structures touch or lie near which."""

import cv2
import numpy as np

from hemalum.arrays import Labels, Table
from hemalum.geometry.box import Box

NEAR_UM = 100.0
NEIGHBOURS = np.dtype([("a", "i4"), ("b", "i4"), ("distance_um", "f4"), ("shared_border_um", "f4")])
EDGE_TO_LENGTH = np.pi / 4
"""Pixel edges overstate a border's length by 4/pi, averaged over its directions."""


def find_neighbours(labels: Labels, core: Box, mpp: float) -> Table:
    """Pairs of structures that face each other in the `core` of a window, with nothing between.

    Each background pixel goes to its nearest structure. Where two such territories meet, the two
    nearest pixels give the gap. The window's margin must be half of `NEAR_UM`.
    """
    if not labels.any():
        return np.empty(0, NEIGHBOURS)
    _, nearest = cv2.distanceTransformWithLabels(
        (labels == 0).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    source = np.append(0, np.flatnonzero(labels))[nearest]
    owner = labels.ravel()[source]
    whole = Box(0, 0, labels.shape[1], labels.shape[0])
    found = []
    for dx, dy in ((1, 0), (0, 1)):
        part = core.clipped(Box(0, 0, whole.right - dx, whole.bottom - dy))
        here = part.within(whole)
        there = part.within(Box(-dx, -dy, whole.right, whole.bottom))
        meets = owner[here] != owner[there]
        one, other = (np.divmod(source[side][meets], whole.right) for side in (here, there))
        pairs = np.empty(meets.sum(), NEIGHBOURS)
        pairs["a"], pairs["b"] = owner[here][meets], owner[there][meets]
        pairs["distance_um"] = (np.hypot(one[0] - other[0], one[1] - other[1]) - 1) * mpp
        touches = (labels[here][meets] > 0) & (labels[there][meets] > 0)
        pairs["shared_border_um"] = touches * EDGE_TO_LENGTH * mpp
        found.append(pairs[pairs["distance_um"] <= NEAR_UM])
    return merge_neighbours(np.concatenate(found))


def merge_neighbours(pairs: Table) -> Table:
    """One row per pair, with a < b: the least distance and the whole shared border."""
    low, high = np.minimum(pairs["a"], pairs["b"]), np.maximum(pairs["a"], pairs["b"])
    keys, which = np.unique(low.astype(np.int64) << 32 | high, return_inverse=True)
    merged = np.empty(len(keys), NEIGHBOURS)
    merged["a"], merged["b"], merged["distance_um"] = keys >> 32, keys & 0xFFFFFFFF, np.inf
    np.minimum.at(merged["distance_um"], which, pairs["distance_um"])
    merged["shared_border_um"] = np.bincount(which, pairs["shared_border_um"], len(keys))
    return merged
