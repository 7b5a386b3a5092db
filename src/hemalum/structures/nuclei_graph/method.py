"""The nuclei-graph method, fitted to one image."""

from dataclasses import dataclass, replace

import numpy as np

from hemalum.arrays import RGB, Floats
from hemalum.color.classes import ColorModel, Stain, fit_colors, fit_paper_colors
from hemalum.color.normalize import fit_normalizer
from hemalum.settings.segment import SegmentSettings
from hemalum.structures.kinds import StructureMap
from hemalum.structures.morphology import rescale
from hemalum.structures.naming import EPITHELIUM_ONLY_DETAIL, MIN_AREA_PER_DETAIL, name_kinds
from hemalum.structures.nuclei_graph.circles import Circles
from hemalum.structures.nuclei_graph.graph import class_edges, median_tau, triangulate
from hemalum.structures.nuclei_graph.nests import (
    cellularity,
    drop_specks,
    find_nests,
    link_nuclei,
    nuclei_circles,
)
from hemalum.structures.nuclei_graph.palette import fit_palette, look_up_palette
from hemalum.structures.nuclei_graph.paper import COARSE_MPP, FINE_MPP, PaperGraph
from hemalum.structures.spaces import Spaces
from hemalum.structures.stains import StainScale, fit_stain_scale

TAU_PER_DETAIL = 1.4
WINDOW = 1280
MARGIN_UM, MARGIN_PER_DETAIL = 100.0, 9.0
"""A margin holds a whole fat cell, and all that the filters reach."""
COARSE_SAMPLE_MPP = 1.4
"""A sample is this coarse only if the image itself is."""


@dataclass(frozen=True)
class NucleiGraph:
    stains: StainScale
    palette: Floats
    detail: float
    tau: float
    """In um, like the detail."""
    window: int = WINDOW

    @property
    def mpp(self) -> float:
        return 1.0 if self.detail < EPITHELIUM_ONLY_DETAIL else COARSE_MPP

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
        return nuclei_circles(self.stains.read(rgb, self.mpp).nuclear, self.mpp, self.detail)

    def find(self, rgb: RGB) -> StructureMap:
        maps = self.stains.read(rgb, self.mpp)
        spaces = Spaces(maps.green, self.mpp)
        linked = link_nuclei(maps.nuclear, self.mpp, self.detail, self.tau)
        typical = look_up_palette(rgb, self.palette)
        cellular = cellularity(maps, linked, typical, spaces.mask, self.mpp, self.detail)
        nests = find_nests(cellular, spaces.mask, self.detail / self.mpp)
        nests = drop_specks(nests, maps.haematoxylin, self.detail / self.mpp)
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
        patches = [rescale(patch, sample_mpp, COARSE_MPP) for patch in sample]
        stains = fit_stain_scale(patches, white, COARSE_MPP)
        palette = fit_palette(patches, COARSE_MPP, stains)
        method = NucleiGraph(stains, palette, settings.detail, TAU_PER_DETAIL * settings.detail)
    if isinstance(settings.tau, str):
        return replace(method, tau=_median_tau(method, sample, sample_mpp) or method.tau)
    return replace(method, tau=settings.tau or method.tau)


def _median_tau(method: NucleiGraph | PaperGraph, sample: list[RGB], sample_mpp: float) -> float:
    lengths = []
    for patch in sample:
        circles = method.circles(rescale(patch, sample_mpp, method.mpp))
        lengths.append(class_edges(circles, triangulate(circles.centres), Stain.H)[1])
    return median_tau(np.concatenate(lengths)) * method.mpp
