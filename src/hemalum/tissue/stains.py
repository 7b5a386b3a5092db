"""Which stains an image holds, and how strong they are."""

from dataclasses import dataclass

import numpy as np

from hemalum.arrays import RGB, Floats, Mask
from hemalum.color.density import H_DAB, H_E, optical_density
from hemalum.errors import InputError
from hemalum.tissue.white import thin_out

SAMPLE_PIXELS = 30_000
STAINED_DEPTH = 0.25
BLACK_DENSITY = 1.3
"""Darker pixels have no hue to speak of."""
MIN_PIXELS = 20
CLEAR_DAB = 0.25
SOME_PINK, MOSTLY_PINK = 0.08, 0.3
SOME_BROWN = 0.02
DIMMEST_WHITE = 70
DARK_LEVEL = 60


@dataclass(frozen=True)
class Stains:
    pink_share: float = 0.0
    """Of the stained pixels; likewise the next."""
    brown_share: float = 0.0
    haematoxylin: float = 0.0
    """The density of the darker blue pixels; likewise the next two. 0 for an absent stain."""
    eosin: float = 0.0
    dab: float = 0.0

    def check_ihc(self, name: str) -> list[str]:
        """Refuse H&E, or return warnings."""
        pink = f"{self.pink_share:.0%} of its stain is pink or red"
        if self.pink_share > MOSTLY_PINK and self.brown_share < self.pink_share / 2:
            raise InputError(
                f"{name} looks like H&E or a red chromogen: {pink}. `count` needs brown DAB on "
                "haematoxylin; for H&E, use `segment`."
            )
        return [f"{pink}: is it H&E or a double stain?"] * (self.pink_share > SOME_PINK)

    def check_he(self, name: str) -> list[str]:
        """Refuse IHC, or return warnings."""
        if self.pink_share < SOME_PINK / 4 and self.brown_share > SOME_BROWN:
            raise InputError(
                f"{name} looks like IHC: it has brown DAB and no pink eosin. This job needs H&E; "
                "for IHC, use `count`, or `segment --model` with a model from `train tissue`."
            )
        lacks_eosin = self.haematoxylin > 0 and self.pink_share < SOME_PINK / 4
        return ["it has almost no pink eosin: is it IHC rather than H&E?"] * lacks_eosin


def require_brightfield(name: str, thumbnail: RGB, white: Floats) -> None:
    pixels = thin_out([thumbnail], SAMPLE_PIXELS)
    red, green, blue = pixels.T
    brightest = np.maximum(np.maximum(red, green), blue)
    if np.ptp(brightest) < DARK_LEVEL / 2:  # Blank, which is told apart later.
        return
    if (red == green).all() and (green == blue).all():
        raise InputError(f"{name} is greyscale, but stains are told apart by their colour.")
    is_lamp = white.min() > max(DIMMEST_WHITE, white.max() / 2)
    is_lit = (pixels > 0.7 * white).all(axis=1).mean() > 0.05
    if np.median(brightest) < DARK_LEVEL and not (is_lamp and is_lit):
        raise InputError(
            f"{name} looks like a fluorescence image: its background is dark. "
            "Only brightfield RGB can be measured."
        )


def measure_stains(sample: list[RGB], white: Floats) -> Stains:
    density = optical_density(thin_out(sample, SAMPLE_PIXELS), white)
    dab = density[is_clear_dab(density)] @ H_DAB[:, 1]
    is_stained = density @ np.ones(3, np.float32) > STAINED_DEPTH
    density = density[is_stained & (density[:, 1] < BLACK_DENSITY)]
    if len(density) < MIN_PIXELS:
        return Stains(dab=_upper_quartile(dab))
    red, green, blue = density.T
    is_pink = (green > 1.2 * blue) & (green > 1.4 * red)
    is_brown = (blue > green) & (blue > 1.4 * red)
    is_blue = ~is_pink & (red > 1.2 * blue)
    return Stains(
        pink_share=float(is_pink.mean()),
        brown_share=float(is_brown.mean()),
        haematoxylin=_upper_quartile(density[is_blue] @ H_E[:, 0]),
        eosin=_upper_quartile(density[is_pink] @ H_E[:, 1]),
        dab=_upper_quartile(dab),
    )


def _upper_quartile(values: Floats) -> float:
    return float(np.quantile(values, 0.75)) if len(values) >= MIN_PIXELS else 0.0


def is_clear_dab(density: Floats) -> Mask:
    return (density @ H_DAB[:, 1] > CLEAR_DAB) & (density[..., 2] > 1.15 * density[..., 0])
