"""The default way from nuclei to nests: the graph says what belongs, the stain where it ends."""

import cv2
import numpy as np

from hemalum.arrays import Floats, Mask
from hemalum.color.classes import Stain
from hemalum.structures.morphology import blur, grow, wide_parts
from hemalum.structures.nuclei_graph.circles import Circles, fit_circles
from hemalum.structures.nuclei_graph.graph import close_triangles, triangulate
from hemalum.structures.nuclei_graph.regions import paint_triangles
from hemalum.structures.stains import StainMaps

K = dict(
    lo=0.05,
    hi=0.4,
    wg=0.33,
    wn=0.33,
    sig=0.35,
    thr=0.36,
    er=0.4,
    cw=0.5,
    rel=0.55,
    reach=1.2,
    ls=1.6,
    lt=0.42,
    solid=1.5,
    s2=0.3,
)


def nuclei_circles(maps: StainMaps, mpp: float, detail: float) -> Circles:
    """Circles on nuclei, and on the stretches without any that are wide enough to part them."""
    gap = int(np.clip(round(K["er"] * detail / mpp), 3, 7))
    masks = {Stain.H: maps.nuclear, Stain.E: ~maps.nuclear}
    return fit_circles(masks, {Stain.H: (round(2 / mpp), round(6 / mpp)), Stain.E: (gap, 7)})


def cellularity(maps: StainMaps, spaces: Mask, mpp: float, detail: float, tau: float) -> Floats:
    circles = nuclei_circles(maps, mpp, detail)
    triangles = close_triangles(circles, triangulate(circles.centres), Stain.H, tau / mpp)
    linked = paint_triangles(circles.centres[triangles], spaces.shape) | maps.nuclear
    tint = ((maps.haematoxylin - K["lo"]) / (K["hi"] - K["lo"])).clip(0, 1)
    votes = (
        (1 - K["wg"] - K["wn"]) * tint
        + np.float32(K["wn"]) * maps.nuclear
        + np.float32(K["wg"]) * linked
    )
    weight = 1 - np.float32(1 - K["cw"]) * maps.white
    weight[spaces] = 0.15
    sigma = max(K["sig"] * detail, K.get("smin", 3)) / mpp
    return blur(votes * weight * ~spaces, sigma) / blur(weight, sigma)


def find_nests(cellular: Floats, spaces: Mask, mpp: float, detail: float) -> Mask:
    unit = detail / mpp
    side = 2 * round(K["reach"] * unit) + 1
    plateau = blur(cv2.dilate(cellular, np.ones((side, side), np.uint8)), unit / 2)
    nests = (cellular > np.maximum(K["thr"], K["rel"] * plateau)) & ~spaces
    solid = grow(wide_parts(nests, K["solid"] * unit), unit / 2)
    loose = blur((nests - np.float32(K["lt"])) * ~(solid | spaces), K["ls"] * unit) > K.get(
        "lm", 0.02
    )
    nests |= loose & ~spaces
    return (
        (blur((nests - np.float32(0.5)) * ~spaces, K["s2"] * unit) > 0)
        & ~spaces
        & grow(nests, unit / 2)
    )
