"""Random views of training images: turned, mirrored, zoomed and recoloured."""

import math

import cv2
import numpy as np

from hemalum.arrays import RGB, Floats, Labels
from hemalum.learning.network import network_input


class View:
    """A square of `side` px around a point. With no `zoom`, pixels are only moved, not blended."""

    def __init__(
        self, random: np.random.Generator, centre: Floats, side: int, zoom: float = 0.0
    ) -> None:
        angle = random.uniform(0, 2 * np.pi) if zoom else random.integers(4) * np.pi / 2
        cos, sin = math.cos(angle), math.sin(angle)
        linear = np.array([[cos, -sin], [sin, cos]]) * [1, random.choice([-1, 1])]
        linear *= np.exp(random.uniform(-zoom, zoom) + random.uniform(-zoom, zoom, 2) / 2)
        self.side, self.linear, self.shift = side, linear, side / 2 - linear @ np.round(centre)
        self._blend = cv2.INTER_CUBIC if zoom else cv2.INTER_NEAREST

    def points(self, points: Floats) -> Floats:
        return points @ self.linear.T + self.shift

    def colours(self, rgb: RGB) -> RGB:
        return self._warp(rgb, self._blend, cv2.BORDER_REFLECT)

    def labels(self, labels: Labels, outside: int) -> Labels:
        return self._warp(labels, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT, outside)

    def _warp(self, picture: np.ndarray, blend: int, border: int, value: int = 0) -> np.ndarray:
        # OpenCV puts pixels' centres on whole numbers.
        matrix = np.column_stack([self.linear, self.points(np.full(2, 0.5)) - 0.5])
        size = (self.side, self.side)
        return cv2.warpAffine(picture, matrix, size, None, blend, border, (value,))


def recoloured_input(random: np.random.Generator, rgb: RGB, white: Floats, spread: float) -> Floats:
    """The network's (h, w, 3) input, as if the stains and the white point were a little off."""
    wrong_white = white * np.exp(random.normal(-0.01, 0.025) + random.normal(0, 0.008, 3))
    planes = network_input(rgb, wrong_white).reshape(3, -1) + 1
    mixing = np.eye(3) * np.exp(random.normal(0, spread)) + random.normal(0, spread / 5, (3, 3))
    return (planes.T @ mixing.astype(np.float32) - 1).reshape(rgb.shape)
