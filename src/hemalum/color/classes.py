"""Sorting colours into the H&E paper's four classes (II-A2), on any lab's stain."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from hemalum.arrays import RGB, Classes, Floats, ramp
from hemalum.color.density import H_E, optical_density
from hemalum.color.mixture import HueMixture, bin_centres, fit_mixture, hue_bins
from hemalum.color.space import PUBLISHED_MATRIX, fit_matrix, mean_angle, to_channels
from hemalum.color.tables import cell_colours, look_up
from hemalum.tissue.white import thin_out

SAMPLE_PIXELS = 25_000
# Each pair is a ramp: a share of 0 at the first value, and of 1 at the second.
STAINED_DEPTH = (0.13, 0.33)
"""Summed optical density, from white to stained."""
GREEN_SHARE = (0.345, 0.39)
"""Green's share of the density. Both stains absorb green most; ink and dirt do not."""
NOT_BLOOD = (0.6, 0.4)
"""Blue density less red density, which only red cells and brown pigment make large."""
NUCLEAR_DEPTH = (0.1, 0.4)
"""Red density as a share of that of the picked nuclei. Paler pixels have no reliable hue."""
NUCLEAR_ODDS = (-2.5, 2.5)
MIN_WEIGHT = 0.1
MIN_CONCENTRATION = 2.0
"""With these two, a rare stain keeps a component of its own."""

PICKED_PURPLE_SHARE = 0.02
PICKED_PINK_SHARE = 0.4
MIN_STAIN_CONTRAST = 0.05
"""By how much red's share of the density must differ between picks of two different stains."""
PURPLE_RED_SHARE = 0.27
TYPICAL_PURPLE, TYPICAL_PINK = (85, 55, 135), (235, 150, 195)


class Stain(IntEnum):
    H = 0
    E = 1
    W = 2
    O = 3  # noqa: E741


@dataclass(frozen=True)
class ColorModel:
    """One image's colour space and hue mixture. The components are H, E and W, in that order."""

    white: Floats
    matrix: Floats
    mixture: HueMixture
    nuclear_density: float | None = None
    """The red density of typical nuclei. Without it hue alone decides, as in the paper."""

    def classify(self, rgb: RGB) -> Classes:
        """The `Stain` of each pixel."""
        return look_up(rgb, self.table)

    def hue(self, rgb: RGB) -> Floats:
        return to_channels(rgb * (255 / self.white).astype(np.float32), self.matrix).hue

    def shares(self, rgb: RGB) -> tuple[Floats, Floats]:
        """How surely each colour is H or E at all, and how surely H rather than E.

        Both change smoothly with the colour; the first is 0 for W and O.
        """
        bins = hue_bins(self.hue(rgb))
        parts = self.mixture.components(bin_centres()) + 1e-300
        if self.nuclear_density is None:
            odds = np.log(parts[:, :2].max(axis=1) / parts[:, 2:].max(axis=1))
            stained = ramp(odds, (0, NUCLEAR_ODDS[1]))[bins]
            return stained, ramp(np.log(parts[:, 0] / parts[:, 1]), NUCLEAR_ODDS)[bins]
        density = optical_density(rgb, self.white)
        peaks = parts[:, :2] / self.mixture.weights[:2] * self.mixture.weights[:2].clip(MIN_WEIGHT)
        by_hue = ramp(np.log(peaks[:, 0] / peaks[:, 1]), NUCLEAR_ODDS)[bins]
        by_depth = ramp(density[..., 0] / self.nuclear_density, NUCLEAR_DEPTH)
        return _stained_share(density), np.minimum(by_hue, by_depth)

    @cached_property
    def table(self) -> Classes:
        colours = cell_colours()
        stained, nuclear = self.shares(colours)
        if self.nuclear_density is None:
            parts = self.mixture.components(bin_centres())
            is_white = (parts[:, 2] > parts[:, 3])[hue_bins(self.hue(colours))]
        else:
            red, green, blue = optical_density(colours, self.white).T
            is_white = red + green + blue <= STAINED_DEPTH[0]
        unstained = np.uint8(Stain.O) - is_white
        stains = np.uint8(Stain.E) - (nuclear > 0.5)
        return np.where(stained > 0, stains, unstained)


def fit_colors(
    sample: list[RGB], white: Floats, *, picked: tuple[RGB, RGB] | None = None
) -> ColorModel:
    """Fit the space and the mixture to patches of one image.

    `picked` is (purple, pink) pixels, each (n, 3); by default they are picked automatically.
    White is told by its density, since pale eosin has white's hue.
    """
    pixels = thin_out(sample, SAMPLE_PIXELS)
    purple, pink = picked or pick_pixels(pixels, white)
    balance = 255 / white
    matrix = fit_matrix(purple * balance, pink * balance)
    seeds = [purple * balance, pink * balance, np.full((1, 3), 255.0)]
    means = np.array([mean_angle(to_channels(seed, matrix).hue) for seed in seeds])
    # Free means would drift until both stains' components share the commoner stain.
    hue = to_channels(pixels * balance, matrix).hue
    mixture = fit_mixture(hue, means=means, free_means=False, min_concentration=MIN_CONCENTRATION)
    nuclear_density = float(np.median(optical_density(purple, white)[:, 0]))
    return ColorModel(white, matrix, mixture, max(nuclear_density, 0.05))


def fit_paper_colors(sample: list[RGB]) -> ColorModel:
    """The paper as written: the published space, its starting means, and hue alone."""
    hue = to_channels(thin_out(sample, SAMPLE_PIXELS)).hue
    return ColorModel(np.full(3, 255.0), PUBLISHED_MATRIX, fit_mixture(hue))


def pick_pixels(pixels: RGB, white: Floats) -> tuple[RGB, RGB]:
    """The clearest purple and pink among (n, 3) pixels, as an expert would pick them.

    A typical colour stands in for a stain that the pixels lack, so that it is not invented.
    """
    typical_purple, typical_pink = (
        (np.array([colour] * 100) * white / 255).astype(np.uint8)
        for colour in (TYPICAL_PURPLE, TYPICAL_PINK)
    )
    density = optical_density(pixels, white)
    is_stained = _stained_share(density) > 0.5
    if is_stained.sum() < 1 / PICKED_PURPLE_SHARE:
        return typical_purple, typical_pink
    pixels, density = pixels[is_stained], density[is_stained]
    haematoxylin, depth = density @ H_E[:, 0], density.sum(axis=1)
    red_share = density[:, 0] / depth
    is_purple = haematoxylin >= np.quantile(haematoxylin, 1 - PICKED_PURPLE_SHARE)
    is_pink = red_share <= np.quantile(red_share, PICKED_PINK_SHARE)
    is_pink &= depth >= np.median(depth[is_pink])
    purple_share, pink_share = np.median(red_share[is_purple]), np.median(red_share[is_pink])
    if purple_share - pink_share >= MIN_STAIN_CONTRAST:
        return pixels[is_purple], pixels[is_pink]
    if pink_share > PURPLE_RED_SHARE:
        return pixels[is_purple], typical_pink
    return typical_purple, pixels[is_pink]


def _stained_share(density: Floats) -> Floats:
    red, green, blue = np.ascontiguousarray(np.moveaxis(density, -1, 0))
    depth = red + green + blue
    share = ramp(depth, STAINED_DEPTH) * ramp(green / (depth + 1e-6), GREEN_SHARE)
    return share * ramp(blue - red, NOT_BLOOD)
