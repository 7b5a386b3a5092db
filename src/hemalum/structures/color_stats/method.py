"""The color-stats method, fitted to one image."""

from dataclasses import dataclass

import numpy as np

from hemalum.arrays import RGB, Classes, Floats
from hemalum.color.mixture import PAPER_MEANS, fit_mixture, hue_bins
from hemalum.color.normalize import Normalizer, fit_normalizer
from hemalum.color.space import to_channels
from hemalum.errors import UsageError
from hemalum.settings.segment import SegmentSettings
from hemalum.structures.color_stats.affinity import joint_table, mutual_information, sample_pairs
from hemalum.structures.color_stats.bivariate import BINS, PairMixture, fit_pair_mixture
from hemalum.structures.color_stats.contours import contour_map
from hemalum.structures.color_stats.edges import diffusion_edges, paper_edges
from hemalum.structures.color_stats.graph import PixelGraph
from hemalum.structures.color_stats.hues import MEANS, halve, nest_excess, stain_hue
from hemalum.structures.color_stats.segments import name_segments, name_whole_segments
from hemalum.structures.color_stats.spectrum import Spectrum, solve_spectrum
from hemalum.structures.kinds import StructureMap
from hemalum.structures.morphology import rescale
from hemalum.structures.naming import MIN_AREA_PER_DETAIL, name_kinds
from hemalum.structures.nuclei_graph.nests import cellularity
from hemalum.structures.nuclei_graph.palette import fit_palette, look_up_palette
from hemalum.structures.spaces import Spaces
from hemalum.structures.stains import StainScale, fit_stain_scale

THRESHOLD, PAPER_THRESHOLD = 0.3, 0.2
FINE_DETAIL = 14.0
"""Finer details are found at 1 um/px, which takes four times as long."""
WINDOW, MARGIN_UM = 512, 144.0
VECTORS_PER_PIXEL = 100 / 256**2
"""The paper's 100 for its tile. Eigenvalues crowd with the area, so larger windows need more."""
MIN_VECTORS = 20
SHARPENING = 1.5
DENSITY_FLOOR = 1e-3


@dataclass(frozen=True)
class HueReader:
    """From pixels at `mpp` to the hues that the graph is built on, at half the size."""

    stains: StainScale
    palette: Floats
    mpp: float
    detail: float
    normalizer: Normalizer | None = None
    """With it, the hue is the paper's own."""

    def read(self, rgb: RGB) -> tuple[Floats, StructureMap]:
        """The hues, and what the colours say before there are any contours."""
        maps = self.stains.read(rgb, self.mpp)
        spaces = Spaces(maps.green, self.mpp)
        typical = look_up_palette(rgb, self.palette)
        # No graph links the nuclei, and the blur is narrower: contours do the grouping here.
        scale = SHARPENING * self.mpp
        cellular = cellularity(maps, maps.nuclear, typical, spaces.mask, scale, self.detail)
        excess = nest_excess(cellular, self.mpp, self.detail)
        votes = name_kinds((excess > 0) & ~spaces.mask, maps, spaces, self.mpp, self.detail)
        if self.normalizer is None:
            hue = stain_hue(excess, spaces.mask)
        else:
            balanced = self.normalizer(rgb) * (255 / self.stains.colors.white)
            hue = to_channels(halve(balanced)).hue
        return hue, StructureMap(votes, maps.nuclear, maps.white, votes=votes)


@dataclass(frozen=True)
class ColorStats:
    reader: HueReader
    mixture: PairMixture
    settings: SegmentSettings
    window: int = WINDOW

    @property
    def mpp(self) -> float:
        return self.reader.mpp

    @property
    def margin(self) -> int:
        """Even, so that all windows halve the same pixels."""
        return 2 * round(MARGIN_UM / self.mpp / 2)

    @property
    def min_area(self) -> float:
        return MIN_AREA_PER_DETAIL * self.settings.detail**2

    def information(self) -> Floats:
        """The PMI of each two hue bins."""
        return mutual_information(joint_table(self.mixture), self.settings.rho, DENSITY_FLOOR)

    def graph(self, hue: Floats) -> PixelGraph:
        information = self.information()
        bins = hue_bins(hue, BINS).astype(np.uint8)
        return PixelGraph(bins, np.exp(information - information.max()))

    def spectrum(self, hue: Floats) -> Spectrum:
        count = max(MIN_VECTORS, round(VECTORS_PER_PIXEL * hue.size))
        return solve_spectrum(self.graph(hue), count)

    def edges(self, spectrum: Spectrum) -> Floats:
        return paper_edges(spectrum) if self.settings.paper else diffusion_edges(spectrum)

    def contours(self, hue: Floats) -> Classes:
        """Contour strength from 0 to 255, at twice the size of the hues."""
        contours = contour_map(self.edges(self.spectrum(hue)))
        return np.rint(255 * contours.clip(0, 1)).astype(np.uint8)

    def find(self, rgb: RGB) -> StructureMap:
        hue, found = self.reader.read(rgb)
        contours = np.ascontiguousarray(self.contours(hue)[: rgb.shape[0], : rgb.shape[1]])
        return apply_threshold(found._replace(contours=contours), self.mpp, self.settings)


def fit_color_stats(
    sample: list[RGB], sample_mpp: float, white: Floats, settings: SegmentSettings
) -> ColorStats:
    """Fit the colours and the joint density of neighbouring hues to patches of one image."""
    mpp = 1.0 if settings.detail < FINE_DETAIL else 2.0
    patches = [rescale(patch, sample_mpp, mpp) for patch in sample]
    stains = fit_stain_scale(patches, white, mpp)
    normalizer = fit_normalizer(sample, stains.colors) if settings.paper else None
    reader = HueReader(stains, fit_palette(patches, mpp, stains), mpp, settings.detail, normalizer)
    hues = [reader.read(patch)[0] for patch in patches]
    every_hue = np.concatenate([hue.ravel() for hue in hues])
    means = PAPER_MEANS if settings.paper else MEANS
    classes = fit_mixture(every_hue, means=means, free_means=settings.paper)
    pairs = sample_pairs(hues, settings.sigma)
    mixture = fit_pair_mixture(pairs, classes, free_means=settings.paper)
    return ColorStats(reader, mixture, settings)


def apply_threshold(found: StructureMap, mpp: float, settings: SegmentSettings) -> StructureMap:
    """The kinds at `settings.threshold`, from a window's `contours` and `votes` alone.

    The window must start at even coordinates, as those of `find` do.
    """
    if found.contours is None or found.votes is None:
        raise UsageError("These results have no contours. Segment with --method color-stats.")
    walls = found.contours > 255 * threshold_of(settings)
    if settings.paper:
        return found._replace(kinds=name_whole_segments(walls, found.votes))
    return found._replace(kinds=name_segments(walls, found.votes, mpp, settings.detail))


def threshold_of(settings: SegmentSettings) -> float:
    if settings.threshold is not None:
        return settings.threshold
    return PAPER_THRESHOLD if settings.paper else THRESHOLD
