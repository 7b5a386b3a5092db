"""The nuclei-graph method, fitted to one image."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from hemalum.arrays import RGB, Floats
from hemalum.color.classes import ColorModel, Stain, fit_colors, fit_paper_colors
from hemalum.color.normalize import fit_normalizer
from hemalum.settings.segment import SegmentSettings
from hemalum.structures.kinds import StructureMap
from hemalum.structures.naming import EPITHELIUM_ONLY_DETAIL, name_kinds
from hemalum.structures.nuclei_graph.circles import Circles
from hemalum.structures.nuclei_graph.graph import class_edges, median_tau, triangulate
from hemalum.structures.nuclei_graph.nests import cellularity, find_nests, nuclei_circles
from hemalum.structures.nuclei_graph.paper import COARSE_MPP, FINE_MPP, PaperGraph
from hemalum.structures.spaces import Spaces
from hemalum.structures.stains import StainScale, fit_stain_scale

TAU_PER_DETAIL = 1.4
MIN_AREA_PER_DETAIL = 6.0
"""The smallest structure, in squares whose side is the detail."""
WINDOW = 1280
MARGIN_UM, MARGIN_PER_DETAIL = 120.0, 7.0
"""A margin holds a whole fat cell, and all that the filters reach."""
COARSE_SAMPLE_MPP = 1.4
"""A sample is this coarse only if the image itself is."""


@dataclass(frozen=True)
class NucleiGraph:
    stains: StainScale
    detail: float
    tau: float
    """In um, like the detail."""
    window: int = WINDOW

    @property
    def mpp(self) -> float:
        return 1.0 if self.detail < EPITHELIUM_ONLY_DETAIL else 2.0

    @property
    def margin(self) -> int:
        return round((MARGIN_UM + MARGIN_PER_DETAIL * self.detail) / self.mpp)

    @property
    def min_area(self) -> float:
        return MIN_AREA_PER_DETAIL * self.detail**2

    @property
    def colors(self) -> ColorModel:
        return self.stains.colors

    def circles(self, rgb: RGB) -> Circles:
        return nuclei_circles(self.stains.read(rgb, self.mpp), self.mpp, self.detail)

    def find(self, rgb: RGB) -> StructureMap:
        maps = self.stains.read(rgb, self.mpp)
        spaces = Spaces(maps.green, self.mpp)
        cellular = cellularity(maps, spaces.mask, self.mpp, self.detail, self.tau)
        nests = find_nests(cellular, spaces.mask, self.mpp, self.detail)
        kinds = name_kinds(nests, maps, spaces, self.mpp, self.detail)
        return StructureMap(kinds, maps.nuclear, maps.white)


def fit_nuclei_graph(
    sample: list[RGB], sample_mpp: float, white: Floats, settings: SegmentSettings
) -> NucleiGraph | PaperGraph:
    """Fit the colours, and tau if it is to be the median, to patches of one image."""
    method: NucleiGraph | PaperGraph
    if settings.paper:
        normalizer = fit_normalizer(sample, fit_colors(sample, white))
        colors = fit_paper_colors([normalizer(patch) for patch in sample])
        mpp = COARSE_MPP if sample_mpp > COARSE_SAMPLE_MPP else FINE_MPP
        method = PaperGraph(normalizer, colors, mpp)
    else:
        stains = fit_stain_scale(sample, white)
        method = NucleiGraph(stains, settings.detail, TAU_PER_DETAIL * settings.detail)
    if isinstance(settings.tau, str):
        return replace(method, tau=_median_tau(method, sample, sample_mpp) or method.tau)
    return replace(method, tau=settings.tau or method.tau)


def _median_tau(method: NucleiGraph | PaperGraph, sample: list[RGB], sample_mpp: float) -> float:
    lengths = []
    for patch in sample:
        size = [max(1, round(side * sample_mpp / method.mpp)) for side in patch.shape[1::-1]]
        circles = method.circles(cv2.resize(patch, size, interpolation=cv2.INTER_AREA))
        lengths.append(class_edges(circles, triangulate(circles.centres), Stain.H)[1])
    return median_tau(np.concatenate(lengths)) * method.mpp
