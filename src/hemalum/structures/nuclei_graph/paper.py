"""inNucDist as published, with the sizes from its authors' code where the paper has none."""

from dataclasses import dataclass

import numpy as np

from hemalum.arrays import RGB, Classes, Labels, Mask
from hemalum.color.classes import ColorModel, Stain
from hemalum.color.normalize import Normalizer
from hemalum.structures.kinds import CUT, Kind, StructureMap
from hemalum.structures.morphology import grow
from hemalum.structures.nuclei_graph.circles import Circles, fit_circles
from hemalum.structures.nuclei_graph.graph import find_components, triangulate
from hemalum.structures.nuclei_graph.regions import fill_regions, merge_regions

PAPER_TAU_UM = 52.5
FINE_MPP, COARSE_MPP = 0.5, 2.0
LEAST_RADII = {FINE_MPP: (3, 5, 5), COARSE_MPP: (2, 3, 3)}
"""Of H, E and W circles, in pixels, at the two scales that the authors used."""
GREATEST_RADIUS = 49
MIN_COMPONENT_UM2 = 400.0
TILE_UM, MARGIN_UM = 1024, 128


@dataclass(frozen=True)
class PaperGraph:
    normalizer: Normalizer
    colors: ColorModel
    """Fitted to the normalised colours."""
    mpp: float
    tau: float = PAPER_TAU_UM
    min_area: float = MIN_COMPONENT_UM2

    @property
    def window(self) -> int:
        return round(TILE_UM / self.mpp)

    @property
    def margin(self) -> int:
        return round(MARGIN_UM / self.mpp)

    def circles(self, rgb: RGB) -> Circles:
        return self._circles(self.colors.classify(self.normalizer(rgb)))

    def find(self, rgb: RGB) -> StructureMap:
        """H segments are called nests and W segments fat, since the paper names neither."""
        classes = self.colors.classify(self.normalizer(rgb))
        circles = self._circles(classes)
        triangles = triangulate(circles.centres)
        regions = []
        for stain in (Stain.H, Stain.W):
            groups = find_components(circles, triangles, stain, self.tau / self.mpp)
            large = [each for each in groups if each.area * self.mpp**2 > self.min_area]
            regions.append(fill_regions(large, classes.shape))
        labels = merge_regions(*regions)
        kinds = np.select([regions[0] > 0, labels > 0], [Kind.NEST, Kind.FAT], Kind.STROMA)
        kinds[_meets_another(labels)] |= CUT
        return StructureMap(kinds.astype(np.uint8), classes == Stain.H, classes == Stain.W)

    def _circles(self, classes: Classes) -> Circles:
        least = dict(zip((Stain.H, Stain.E, Stain.W), LEAST_RADII[self.mpp], strict=True))
        masks = {stain: grow(classes == stain, 1.5) for stain in least}
        return fit_circles(masks, {stain: (least[stain], GREATEST_RADIUS) for stain in least})


def _meets_another(labels: Labels) -> Mask:
    padded = np.pad(labels, ((1, 0), (1, 0)))
    above, left = padded[:-1, 1:], padded[1:, :-1]
    return (labels > 0) & ((above > 0) & (above != labels) | (left > 0) & (left != labels))
