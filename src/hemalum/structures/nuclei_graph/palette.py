"""Learning, from one image alone, which colours its nests have and its stroma lacks.

Cytoplasm is pale lilac in one lab and deep pink in the next, but it always lies between nuclei.
"""

import numpy as np

from hemalum.arrays import RGB, Floats, Integers, ramp
from hemalum.structures.morphology import blur
from hemalum.structures.stains import BORDERLINE, StainScale

BITS = 6
"""Of red and of green. Blue adds little, and JPEG keeps it worst."""
STROMA_BELOW = 0.5 * BORDERLINE
MAX_HAEMATOXYLIN = 0.7
PRIOR_PIXELS = 50
"""Far fewer examples than this teach nothing."""
POSTERIOR_RAMP = (0.3, 0.75)


def fit_palette(sample: list[RGB], mpp: float, stains: StainScale) -> Floats:
    """A table for `look_up_palette`, from the colours where nuclei are dense and where sparse."""
    surveys = [stains.survey(patch, mpp, MAX_HAEMATOXYLIN) for patch in sample]
    pixels, around = (np.concatenate(each) for each in zip(*surveys, strict=True))
    cells = _cells(pixels)
    nest, stroma = (_shares(cells[each]) for each in (around > BORDERLINE, around < STROMA_BELOW))
    return ramp(nest / (nest + stroma + 1e-6), POSTERIOR_RAMP)


def look_up_palette(rgb: RGB, palette: Floats) -> Floats:
    """How typical of nests each pixel's colour is, from 0 to 1."""
    return palette.take(_cells(rgb))


def _cells(rgb: RGB) -> Integers:
    return (rgb[..., 0] >> 8 - BITS).astype(np.uint16) << BITS | rgb[..., 1] >> 8 - BITS


def _shares(cells: Integers) -> Floats:
    counts = np.bincount(cells, minlength=4**BITS).reshape(2**BITS, 2**BITS)
    return blur(counts / (len(cells) + PRIOR_PIXELS), 0.8)
