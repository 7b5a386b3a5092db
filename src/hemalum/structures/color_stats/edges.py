"""Edge strength from the oriented derivatives of eigenvectors (II-B4).

Both ways give (orientations, h, w) strengths. Orientation k is the derivative along the angle
k pi / `ORIENTATIONS`, from x towards y.
"""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from hemalum.arrays import Floats
from hemalum.structures.color_stats.spectrum import Spectrum

ORIENTATIONS = 8
CHANNELS = 64
"""OpenCV filters only so many at once."""
DIFFUSION_TIME = 80.0
"""Long enough that the eigenvectors that are not solved for would have little say."""
PAPER_GAIN = 10.0
"""Brings the strongest edges of typical tiles to about 1."""


def diffusion_edges(spectrum: Spectrum) -> Floats:
    """How fast the eigenvectors, taken as one vector per pixel, turn: 1 at a complete break.

    With these weights the angle between two pixels depends on the graph around them, and
    hardly on which eigenvectors a window happens to have. So overlapping windows agree.
    """
    vectors = spectrum.vectors * np.exp(-DIFFUSION_TIME * spectrum.values).astype(np.float32)
    vectors /= np.sqrt(2 * np.vecdot(vectors, vectors))[..., np.newaxis]
    xx, xy, yy = tensor = np.zeros((3, *vectors.shape[:2]), np.float32)
    for by_x, by_y in _derivatives(vectors):
        tensor += np.vecdot(by_x, by_x), np.vecdot(by_x, by_y), np.vecdot(by_y, by_y)
    squares = [c * c * xx + 2 * c * s * xy + s * s * yy for c, s in _directions()]
    return np.sqrt(np.clip(squares, 0, 1))


def paper_edges(spectrum: Spectrum) -> Floats:
    """Absolute derivatives of each vector scaled to a range of 1, weighted by 1 / sqrt(lambda)."""
    vectors = spectrum.vectors[..., 1:]
    weights = (spectrum.values[1:] + 1e-6) ** -0.5
    weights *= PAPER_GAIN / weights.sum(initial=1e-9) / (np.ptp(vectors, axis=(0, 1)) + 1e-30)
    edges = np.zeros((ORIENTATIONS, *vectors.shape[:2]), np.float32)
    for by_x, by_y in _derivatives(vectors * weights.astype(np.float32)):
        edges += [np.abs(c * by_x + s * by_y).sum(axis=-1) for c, s in _directions()]
    return edges


def _directions() -> Floats:
    angles = np.arange(ORIENTATIONS, dtype=np.float32) * (np.pi / ORIENTATIONS)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _derivatives(vectors: Floats) -> Iterator[list[NDArray[Any]]]:
    """Gaussian derivatives along x and y, of some vectors at a time. A step of 1 gives 1."""
    bell = cv2.getGaussianKernel(7, 1).ravel()
    slope = bell * np.arange(-3, 4)
    slope /= slope[slope > 0].sum()
    for first in range(0, vectors.shape[2], CHANNELS):
        some = np.ascontiguousarray(vectors[..., first : first + CHANNELS])
        yield [
            cv2.sepFilter2D(some, -1, x, y, borderType=cv2.BORDER_REFLECT).reshape(some.shape)
            for x, y in ((slope, bell), (bell, slope))
        ]
