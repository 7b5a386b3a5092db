"""From groups of circles to filled regions, and the merge of H with W (H&E paper, II-C3)."""

from bisect import bisect_left

import cv2
import numpy as np

from hemalum.arrays import Classes, Integers, Labels, Mask
from hemalum.kernels import kernel
from hemalum.structures.nuclei_graph.circles import Circles, paint_circles
from hemalum.structures.nuclei_graph.graph import side_lengths, triangulate
from hemalum.structures.pieces import connect

FEW_CIRCLES = 10
"""The centres of so few circles outline too little, so their rims are used as well."""


def fill_regions(components: list[Circles], shape: tuple[int, ...]) -> Labels:
    """Each component's filled outline, numbered from 1. Later ones are painted over earlier."""
    labels = np.zeros(shape, np.int32)
    for number, circles in enumerate(components, 1):
        reach = circles.radii[:, np.newaxis]
        start, stop = (circles.centres - reach).min(axis=0), (circles.centres + reach).max(axis=0)
        part = labels[start[1] : stop[1] + 1, start[0] : stop[0] + 1]
        part[_outline(circles._replace(centres=circles.centres - start), part.shape)] = number
    return labels


def merge_regions(nuclear: Labels, white: Labels) -> Labels:
    """Where the two overlap H wins, so a duct takes its lumen. W's numbers follow H's."""
    return np.where((nuclear == 0) & (white > 0), white + nuclear.max(), nuclear)


def paint_triangles(corners: Integers, shape: tuple[int, ...]) -> Mask:
    """The pixels inside (n, 3, 2) triangles, their sides included."""
    covered = np.zeros(shape, np.uint8)
    _paint(covered, corners.astype(np.int64))
    return covered.view(bool)


def _outline(circles: Circles, shape: tuple[int, ...]) -> Mask:
    """An alpha shape without holes, ranked midway between the tightest whole one and the hull."""
    points, reach = circles.centres, circles.radii[:, np.newaxis]
    if len(points) <= FEW_CIRCLES:
        points = np.unique(np.concatenate([points, points - reach, points + reach]), axis=0)
    triangles = triangulate(points)
    if not len(triangles):
        return paint_circles(circles, shape)
    corners = points[triangles]
    (ax, ay), (bx, by) = (corners[:, 1] - corners[:, 0]).T, (corners[:, 2] - corners[:, 0]).T
    circumradii = side_lengths(corners).prod(axis=1) / np.abs(2 * (ax * by - ay * bx)).clip(1)
    alphas = np.unique(circumradii)

    def is_whole(alpha: float) -> bool:
        links = triangles[circumradii <= alpha][:, [0, 1, 1, 2]].reshape(-1, 2)
        return not connect(len(points), links).any()

    alpha = alphas[(bisect_left(alphas, True, key=is_whole) + len(alphas) - 1) // 2]
    covered = paint_triangles(corners[circumradii <= alpha], shape).view(np.uint8)
    rims, _ = cv2.findContours(covered, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(covered, rims, -1, 1, cv2.FILLED).view(bool)


@kernel
def _paint(covered: Classes, corners: Integers) -> None:
    for at in range(len(corners)):
        ax, bx, cx = corners[at, 0, 0], corners[at, 1, 0], corners[at, 2, 0]
        ay, by, cy = corners[at, 0, 1], corners[at, 1, 1], corners[at, 2, 1]
        for y in range(min(ay, by, cy), max(ay, by, cy) + 1):
            for x in range(min(ax, bx, cx), max(ax, bx, cx) + 1):
                one = (bx - ax) * (y - ay) - (by - ay) * (x - ax)
                two = (cx - bx) * (y - by) - (cy - by) * (x - bx)
                three = (ax - cx) * (y - cy) - (ay - cy) * (x - cx)
                covered[y, x] |= (min(one, two, three) >= 0) | (max(one, two, three) <= 0)
