"""Turning stored samples of any depth, with or without transparency, into 8-bit RGB."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hemalum.arrays import RGB
from hemalum.errors import InputError
from hemalum.io.images.levels import WHITE

CAMERA_BITS = (8, 10, 12, 14, 16)
FLOAT_OVERSHOOT = 1.5
"""Filters leave floats a little above 1, which still means a range of 0 to 1."""


def require_colour(name: str, channels: int, *, alpha: bool) -> None:
    if channels - alpha == 1:
        raise InputError(
            f"{name} is greyscale (or one fluorescence channel), and stains are told apart by "
            "colour. Use the brightfield RGB original."
        )
    if channels - alpha != 3:
        raise InputError(
            f"{name} has {channels} channels, as fluorescence and multiplex images do. "
            "Only brightfield RGB can be measured."
        )


def full_scale(name: str, samples: NDArray[Any]) -> int:
    """The value of white, from a sample of (..., 3 or 4) pixels.

    Cameras put 10, 12 or 14 bits in 16 and seldom say so. A brightfield image has bright pixels,
    so its depth is the least that holds them.
    """
    if samples.dtype == np.uint8:
        return WHITE
    colours = samples[..., :3]
    if samples.dtype.kind not in "uif":
        raise InputError(f"{name} holds {samples.dtype} values, not colours. Use 8-bit RGB.")
    low, high = colours.min(), colours.max()
    if not -1 < low <= high < 1 << CAMERA_BITS[-1]:
        raise InputError(
            f"{name} holds values from {low} to {high}, which are not colours. Use 8-bit RGB."
        )
    if samples.dtype.kind == "f" and high <= FLOAT_OVERSHOOT:
        return 1
    return next((1 << bits) - 1 for bits in CAMERA_BITS if int(high) < 1 << bits)


def to_rgb(samples: NDArray[Any], white: int = WHITE, *, premultiplied: bool = False) -> RGB:
    """(h, w, 3 or 4) samples as 8-bit colours. What is transparent is glass, and so white."""
    eight_bit = _to_eight_bits(samples, white)
    rgb = eight_bit[..., :3]
    if samples.shape[2] == 3 or eight_bit[..., 3].min() == WHITE:
        return rgb
    alpha = eight_bit[..., 3:].astype(np.uint16)
    shown = rgb if premultiplied else (rgb * alpha + WHITE // 2) // WHITE
    return np.minimum(shown + (WHITE - alpha), WHITE).astype(np.uint8)


def _to_eight_bits(samples: NDArray[Any], white: int) -> RGB:
    if samples.dtype == np.uint8:
        return samples
    if samples.dtype.kind == "f":
        scaled = np.rint(np.nan_to_num(samples) * (WHITE / white))
    else:
        # A shift undoes both ways of widening: v << 8 and v * 257.
        scaled = samples >> (white.bit_length() - 8)
    return np.minimum(scaled.clip(0), np.uint8(WHITE)).astype(np.uint8)
