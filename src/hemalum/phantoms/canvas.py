"""A square of synthetic section, and the random numbers and textures that fill it."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from hemalum.arrays import Floats


@dataclass(frozen=True)
class Canvas:
    size: int
    mpp: float
    random: np.random.Generator

    @property
    def area(self) -> float:
        """In um2."""
        return (self.size * self.mpp) ** 2

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def between(self, low: float, high: float) -> float:
        return self.random.uniform(low, high)

    def around(self, low: float, high: float) -> float:
        """Evenly spread on a logarithmic scale."""
        return math.exp(self.between(math.log(low), math.log(high)))

    def blank(self) -> Floats:
        return np.zeros((self.size, self.size), np.float32)

    def noise(self, grain: float) -> Floats:
        """Smooth noise of about unit variance, whose blobs are `grain` um wide."""
        step = max(1.0, grain / self.mpp)
        coarse = self.random.standard_normal((math.ceil(self.size / step) + 2,) * 2, np.float32)
        fine = cv2.resize(coarse, None, fx=step, fy=step, interpolation=cv2.INTER_CUBIC)
        top, left = self.random.integers(0, len(fine) - self.size + 1, 2)
        return 1.15 * fine[top : top + self.size, left : left + self.size]

    def patches(self, grain: float, level: float, edge: float = 0.1) -> Floats:
        """1 where ragged noise is above `level`, and 0 below it."""
        ragged = self.noise(grain) + 0.25 * self.noise(grain / 3) + 0.08 * self.noise(grain / 9)
        return ((ragged - level) / edge + 0.5).clip(0, 1)

    def fibres(self, angle: float) -> Floats:
        """Wavy streaks of about unit variance that run along `angle`."""
        y, x = np.indices((self.size, self.size), np.float32)
        along = x * math.cos(angle) + y * math.sin(angle)
        across = y * math.cos(angle) - x * math.sin(angle)
        across += self.noise(self.between(12, 40)) * self.between(0.5, 4) / self.mpp
        streaks = self.noise(self.between(0.9, 2.5))
        along /= self.between(4, 15)
        return cv2.remap(streaks, along, across, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

    def blur(self, picture: Floats, sigma: float) -> Floats:
        """`sigma` is in um."""
        return cv2.GaussianBlur(picture, (0, 0), max(sigma / self.mpp, 0.01))
