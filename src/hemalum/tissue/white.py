"""The colour of the bare light."""

import numpy as np

from hemalum.arrays import RGB, Floats

MAX_PIXELS = 60_000
BRIGHTEST_SHARE = 0.01
GLASS_SPREAD = 8
"""Pixels within this many grey levels of the brightest ones count as the same glass."""


def estimate_white(rgb: RGB) -> Floats:
    """The typical colour of the brightest pixels: glass, or else the gaps in the tissue."""
    pixels = thin_out([rgb], MAX_PIXELS)
    # Sharpening leaves pixels brighter than the glass, but seldom in every channel.
    brightness = pixels.min(axis=1)
    brightest = float(np.quantile(brightness, 1 - BRIGHTEST_SHARE))
    return np.median(pixels[brightness >= brightest - GLASS_SPREAD], axis=0).clip(1)


def thin_out(patches: list[RGB], count: int) -> RGB:
    """About `count` of the patches' pixels as (n, 3), evenly spread and always the same."""
    step = max(1, round((sum(patch.size for patch in patches) / 3 / count) ** 0.5))
    kept = [
        p[::step, ::step] if p.ndim == 3 and len(p) > 1 else p.reshape(-1, 3)[:: step**2]
        for p in patches
    ]
    return np.concatenate([pixels.reshape(-1, 3) for pixels in kept])
