"""The default way from nuclei to nests: the graph and the stain vote, and the votes are smoothed.

Lengths are multiples of the detail, unless their names say um.
"""

import numpy as np

from hemalum.arrays import Classes, Floats, Mask, ramp
from hemalum.color.classes import Stain
from hemalum.structures.morphology import (
    blur,
    bridge,
    grow,
    highest_near,
    label_parts,
    nearby_labels,
    shrink,
)
from hemalum.structures.nuclei_graph.circles import CHAMFER_IS_EXACT, Circles, fit_circles
from hemalum.structures.nuclei_graph.graph import close_triangles, triangulate
from hemalum.structures.nuclei_graph.regions import paint_triangles
from hemalum.structures.stains import StainMaps

NUCLEUS_RADII_UM = (2.0, 6.0)
GAP_RADIUS, MIN_GAP_PIXELS = 0.35, 3

LINKED_VOTE, NUCLEAR_VOTE = 0.2, 0.1
PALETTE_VOTE = ((5.0, 20.0), (0.0, 0.55))
"""By detail. Cytoplasm marks a whole nest, but blurs a tight outline. Haematoxylin has the rest."""
HAEMATOXYLIN_RAMP = (0.05, 0.4)
WHITE_WEIGHT, SPACE_WEIGHT = 0.5, 0.15
"""White says little, so clear cells and the thin lining of a lumen are not outvoted by it."""
VOTE_BLUR, MIN_VOTE_BLUR_UM = 0.32, 3.0

MAJORITY = 0.47
HALF_HEIGHT, PLATEAU_REACH = 0.55, 1.2
"""An edge lies about halfway up to the nearby peak, so a dense nest has no halo."""
SOLID_RADIUS, SOLID_AREA = 1.4, 15.0
CORD_BLUR, CORD_SHARE, CORD_LEAD = 2.5, 0.34, 0.02
BRIDGE_RADIUS, LUMEN_BACKING, OUTLINE_BLUR = 0.4, 0.8, 0.42
MIN_NEST_AREA, MAX_LUMEN_AREA = 5.0, 50.0
DARK, MIN_DARK_SHARE = 0.55, 0.06


def nuclei_circles(nuclear: Mask, mpp: float, detail: float) -> Circles:
    """H circles on nuclei, and E circles on whatever is wide enough to part them."""
    least, greatest = (round(radius / mpp) for radius in NUCLEUS_RADII_UM)
    gap = int(np.clip(round(GAP_RADIUS * detail / mpp), MIN_GAP_PIXELS, CHAMFER_IS_EXACT))
    return fit_circles(
        {Stain.H: nuclear, Stain.E: ~nuclear},
        {Stain.H: (least, greatest), Stain.E: (gap, CHAMFER_IS_EXACT)},
    )


def link_nuclei(nuclear: Mask, mpp: float, detail: float, tau: float) -> Mask:
    """The nuclei, and the ground between any three that the graph joins. `tau` is in um."""
    circles = nuclei_circles(nuclear, mpp, detail)
    triangles = close_triangles(circles, triangulate(circles.centres), Stain.H, tau / mpp)
    return paint_triangles(circles.centres[triangles], nuclear.shape) | nuclear


def cellularity(
    maps: StainMaps, linked: Mask, typical: Floats, spaces: Mask, mpp: float, detail: float
) -> Floats:
    """The share of the votes around each pixel that are for a nest."""
    palette_vote = float(np.interp(detail, *PALETTE_VOTE))
    stain_vote = 1 - LINKED_VOTE - NUCLEAR_VOTE - palette_vote
    votes = stain_vote * ramp(maps.haematoxylin, HAEMATOXYLIN_RAMP) + palette_vote * typical
    votes += np.float32(LINKED_VOTE) * linked + np.float32(NUCLEAR_VOTE) * maps.nuclear
    weight = 1 - np.float32(1 - WHITE_WEIGHT) * maps.white
    weight[spaces] = SPACE_WEIGHT
    sigma = max(VOTE_BLUR * detail, MIN_VOTE_BLUR_UM) / mpp
    return blur(votes * weight * ~(spaces | maps.inked), sigma) / blur(weight, sigma)


def find_nests(cellular: Floats, spaces: Mask, detail: float) -> Mask:
    """Smooth regions of cells, without their white spaces. Here `detail` is in pixels.

    Cords and crumbs that lie close together become one nest; solid nests keep their own edges.
    """
    plateau = blur(highest_near(cellular, _square(PLATEAU_REACH * detail)), detail / 2)
    cells = (cellular > np.maximum(MAJORITY, HALF_HEIGHT * plateau)) & ~spaces
    solid = grow(
        shrink(_with_lumens(cells, detail) | spaces, SOLID_RADIUS * detail),
        (SOLID_RADIUS + 0.5) * detail,
    )
    cords = blur((cells - np.float32(CORD_SHARE)) * ~solid, CORD_BLUR * detail) > CORD_LEAD
    septa = _septa(cells, solid, detail)
    body = bridge(cells | cords & ~spaces, BRIDGE_RADIUS * detail) & ~septa
    # Backed by its lumen, a thin lining survives the smoothing.
    backed = body | spaces & grow(body, LUMEN_BACKING * detail)
    nests = (blur(backed, OUTLINE_BLUR * detail) > 0.5) & ~spaces & ~septa
    return nests & (grow(body, 2) | ~grow(spaces, 3))


def drop_specks(nests: Mask, haematoxylin: Floats, detail: float) -> Mask:
    """Without what is small, or has no dark nuclei, like bluish stroma. `detail` is in pixels."""
    count, labels = label_parts(nests)
    areas = np.bincount(labels[nests], minlength=count)
    dark = np.bincount(labels[nests & (haematoxylin > DARK)], minlength=count)
    return ((areas > MIN_NEST_AREA * detail**2) & (dark > MIN_DARK_SHARE * areas)).take(labels)


def _with_lumens(cells: Mask, detail: float) -> Mask:
    """A ring is as solid as a nest, whatever it holds."""
    count, gaps = label_parts(~cells, connectivity=4)
    is_lumen = np.bincount(gaps.ravel(), minlength=count) < MAX_LUMEN_AREA * detail**2
    return cells | is_lumen.take(gaps)


def _septa(cells: Mask, solid: Mask, detail: float) -> Mask:
    """The thin stroma between two solid nests."""
    count, labels = label_parts(cells, connectivity=4)
    is_solid = np.bincount(labels[solid & cells], minlength=count) > SOLID_AREA * detail**2
    if is_solid.sum() < 2:
        return np.zeros_like(cells)
    lowest, highest = nearby_labels(labels * is_solid.take(labels), _square(detail))
    return (lowest < highest) & ~cells


def _square(reach: float) -> Classes:
    return np.ones((2 * round(reach) + 1,) * 2, np.uint8)
