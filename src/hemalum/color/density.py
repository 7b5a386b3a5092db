"""Optical density, and how much of it each stain accounts for (Ruifrok and Johnston)."""

import cv2
import numpy as np

from hemalum.arrays import RGB, Floats


def _unit(red: float, green: float, blue: float) -> Floats:
    vector = np.array([red, green, blue])
    return vector / np.linalg.norm(vector)


# QuPath's default vectors, so that densities and cut-offs carry over.
HAEMATOXYLIN = _unit(0.65, 0.70, 0.29)
EOSIN = _unit(0.2159, 0.8012, 0.5581)
DAB = _unit(0.27, 0.57, 0.78)


def density_table(white: Floats) -> Floats:
    """The (256, 3) optical density of each value of each channel; never below 0."""
    values = np.arange(256).clip(1)[:, np.newaxis]
    return np.log10(np.asarray(white, float) / values).clip(0).astype(np.float32)


def optical_density(rgb: RGB, white: Floats) -> Floats:
    """The density of each channel, as float32 of the same shape."""
    if not rgb.size:
        return np.empty(rgb.shape, np.float32)
    table = np.ascontiguousarray(density_table(white)[np.newaxis])
    return cv2.LUT(np.ascontiguousarray(rgb).reshape(1, -1, 3), table).reshape(rgb.shape)


def unmixing(first: Floats, second: Floats) -> Floats:
    """The (3, 3) matrix M for which `density @ M` gives two stains' amounts and a residual."""
    residual = np.cross(first, second)
    stains = np.array([first, second, residual / np.linalg.norm(residual)])
    return np.linalg.inv(stains).astype(np.float32)


H_DAB = unmixing(HAEMATOXYLIN, DAB)
H_E = unmixing(HAEMATOXYLIN, EOSIN)


def unmix(rgb: RGB, white: Floats, matrix: Floats) -> Floats:
    """Two stains' densities and a residual, on the last axis. `matrix` is from `unmixing`."""
    return optical_density(rgb, white) @ matrix
