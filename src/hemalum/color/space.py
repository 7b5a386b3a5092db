"""The H&E colour space (H&E paper, II-A1)."""

from typing import NamedTuple

import numpy as np

from hemalum.arrays import RGB, Floats
from hemalum.errors import InputError

PUBLISHED_MATRIX = np.array(
    [
        [0.59541153, 0.53599995, 0.59848907],
        [-0.34924507, -0.49818919, 0.79362171],
        [-0.72354198, 0.68155087, 0.10943225],
    ]
)

NEUTRAL_MATRIX = np.array([[1, 1, 1], [-1, -1, 2], [-1, 1, 0]]) / np.sqrt([[3], [6], [2]])
"""The published space, turned by 3 degrees so that grey has no saturation.

Here a stain keeps its hue as it pales; there, pale pixels of either stain take on white's hue.
"""


class Channels(NamedTuple):
    brightness: Floats
    saturation: Floats
    hue: Floats
    """In radians. In the published space, H is near 0, E near -1.7 and white near 2.24."""


def fit_matrix(purple: RGB | Floats, pink: RGB | Floats) -> Floats:
    """The rotation whose rows are the singular vectors of picked (n, 3) H and E pixels.

    Signs are fixed so that brightness is positive and white lies in the second quadrant of hue.
    """
    pixels = np.concatenate([purple, pink]) / 255
    if len(pixels) < 3:
        raise InputError(f"A colour space needs 3 or more picked pixels, not {len(pixels)}.")
    rows = np.linalg.svd(pixels, full_matrices=False).Vh
    return rows * np.where(rows.sum(axis=1) * (1, -1, 1) < 0, -1, 1)[:, np.newaxis]


def to_channels(rgb: RGB | Floats, matrix: Floats = PUBLISHED_MATRIX) -> Channels:
    """Brightness, saturation and hue of colours on a scale of 0 to 255."""
    rotated = rgb.astype(np.float32) @ (matrix.T / 255).astype(np.float32)
    brightness, across, up = np.moveaxis(rotated, -1, 0)
    return Channels(brightness, np.sqrt(across**2 + up**2), np.arctan2(up, across))


def from_channels(channels: Channels, matrix: Floats = PUBLISHED_MATRIX) -> Floats:
    """Colours on a scale of 0 to 255, neither rounded nor clipped."""
    brightness, saturation, hue = channels
    rotated = np.stack([brightness, saturation * np.cos(hue), saturation * np.sin(hue)], axis=-1)
    return rotated @ (255 * matrix).astype(rotated.dtype)


def wrap(angle: Floats) -> Floats:
    """The same angles, between -pi and pi."""
    return angle - 2 * np.pi * np.rint(angle / (2 * np.pi))


def mean_angle(angles: Floats) -> float:
    return float(np.arctan2(np.sin(angles).sum(), np.cos(angles).sum()))
