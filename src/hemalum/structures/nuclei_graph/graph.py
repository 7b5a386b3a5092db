"""One Delaunay triangulation of all circles, cut into a graph per class (H&E paper, II-C3)."""

import cv2
import numpy as np

from hemalum.arrays import Floats, Integers
from hemalum.color.classes import Stain
from hemalum.structures.nuclei_graph.circles import Circles
from hemalum.structures.pieces import connect, sum_contacts

FAR = 8
"""OpenCV starts from a triangle around a box. This many image widths keep it off the hull."""


def triangulate(centres: Integers) -> Integers:
    """The (n, 3) corners of the Delaunay triangles of distinct pixels, as rows of `centres`."""
    if len(centres) < 3:
        return np.empty((0, 3), np.int32)
    side = int(centres.max()) + 1
    mesh = cv2.Subdiv2D((-FAR * side, -FAR * side, 2 * FAR * side, 2 * FAR * side))
    # Each point is found by walking from the last one, so points go in strip by strip.
    order = np.lexsort((centres[:, 0], centres[:, 1] // 16))
    mesh.insert(centres[order].astype(np.float32))  # type: ignore[call-overload]
    corners = np.asarray(mesh.getTriangleList(), np.int32).reshape(-1, 3, 2)
    number = np.empty((side, side), np.int32)
    number[tuple(centres.T)] = np.arange(len(centres))
    return number[corners[..., 0], corners[..., 1]]


def class_edges(circles: Circles, triangles: Integers, stain: Stain) -> tuple[Integers, Floats]:
    """The (n, 2) sides that join two circles of one class, and their lengths in pixels."""
    sides = np.stack([triangles, np.roll(triangles, 1, axis=1)], axis=-1).reshape(-1, 2)
    is_own = circles.stains == stain
    edges = sum_contacts(sides[is_own[sides[:, 0]] & is_own[sides[:, 1]]])[:, :2]
    return edges, np.hypot(*(circles.centres[edges[:, 0]] - circles.centres[edges[:, 1]]).T)


def median_tau(lengths: Floats) -> float:
    """The median of the distinct lengths, as in the authors' code; 0 if there are none."""
    return float(np.median(np.unique(lengths))) if len(lengths) else 0.0


def find_components(
    circles: Circles, triangles: Integers, stain: Stain, tau: float
) -> list[Circles]:
    """The groups of one class's circles that edges under `tau` pixels connect, largest first."""
    edges, lengths = class_edges(circles, triangles, stain)
    group = connect(len(circles.radii), edges[lengths < tau])
    own = np.flatnonzero(circles.stains == stain)
    own = own[np.argsort(group[own], kind="stable")]
    members = np.split(own, np.flatnonzero(np.diff(group[own])) + 1) if len(own) else []
    return sorted(map(circles.select, members), key=lambda each: -each.area)


def close_triangles(circles: Circles, triangles: Integers, stain: Stain, tau: float) -> Integers:
    """The triangles whose three sides are all edges of one class's graph."""
    own = triangles[(circles.stains[triangles] == stain).all(axis=1)]
    return own[side_lengths(circles.centres[own]).max(axis=1) < tau]


def side_lengths(corners: Integers) -> Floats:
    """The (n, 3) sides of (n, 3, 2) triangles."""
    sides = corners - np.roll(corners, 1, axis=1)
    return np.hypot(sides[..., 0], sides[..., 1])
