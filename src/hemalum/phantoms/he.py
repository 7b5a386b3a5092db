"""Synthetic H&E tissue whose structures are known exactly."""

from typing import NamedTuple

import cv2
import numpy as np

from hemalum.arrays import RGB, Classes, Labels
from hemalum.errors import UsageError
from hemalum.phantoms.he_tissue import Section, smooth_noise
from hemalum.structures.kinds import BACKGROUND, Kind
from hemalum.structures.morphology import blur, label_parts

COARSEST_DRAWING_MPP = 1.0
WHITE = (246, 244, 247)
OPTICS_BLUR_UM = 0.5
SENSOR_NOISE = 1.5

# Each is (kind, x, y, half width, half height, degrees); lengths are shares of the image's side.
SCENE = (
    (Kind.FAT, 0.14, 0.84, 0.26, 0.20, 20),
    (Kind.NEST, 0.76, 0.72, 0.19, 0.15, -30),
    (Kind.NEST, 0.50, 0.47, 0.08, 0.06, 10),
    (Kind.DUCT, 0.19, 0.18, 0.12, 0.075, 25),
    (Kind.DUCT, 0.47, 0.16, 0.06, 0.055, 0),
    (Kind.DUCT, 0.20, 0.45, 0.09, 0.05, -20),
    (Kind.LYMPHOCYTES, 0.80, 0.23, 0.12, 0.10, 40),
    (Kind.VESSEL, 0.50, 0.86, 0.05, 0.03, 70),
)


class Stains(NamedTuple):
    """The red, green and blue optical densities of a dark nucleus and of dense collagen."""

    nucleus: tuple[float, float, float] = (0.68, 0.90, 0.42)
    collagen: tuple[float, float, float] = (0.04, 0.23, 0.12)


class HePhantom(NamedTuple):
    rgb: RGB
    labels: Labels
    """A number per structure; 0 is stroma or glass."""
    kinds: Classes
    mpp: float


def he_phantom(
    size: int = 1024,
    *,
    mpp: float = 1.0,
    seed: int = 0,
    layout: Classes | None = None,
    stains: Stains = Stains(),  # noqa: B008
) -> HePhantom:
    """Ducts, nests, a vessel, fat and lymphocytes in stroma, laid out for a side of about 1 mm.

    A `layout`, with a `Kind` per pixel, replaces that scene and `size`.
    """
    if not mpp > 0 or (size if layout is None else layout.size) < 1:
        raise UsageError(f"A phantom needs pixels and a scale above 0, not {size} px at {mpp}.")
    rng = np.random.default_rng(seed)
    kinds = _scene(size, rng) if layout is None else layout.astype(np.uint8)
    zoom = int(np.ceil(mpp / COARSEST_DRAWING_MPP))
    section = Section(kinds.repeat(zoom, axis=0).repeat(zoom, axis=1), mpp / zoom, rng)
    light = np.array(WHITE, np.float32) * 10 ** -section.densities(np.array(stains, np.float32))
    blurred = blur(light, OPTICS_BLUR_UM / section.mpp)
    seen = cv2.resize(blurred, kinds.shape[::-1], interpolation=cv2.INTER_AREA)
    rgb = seen + SENSOR_NOISE * rng.standard_normal(seen.shape, np.float32)
    return HePhantom(rgb.round().clip(0, 255).astype(np.uint8), _structures(kinds), kinds, mpp)


def _scene(size: int, rng: np.random.Generator) -> Classes:
    y, x = np.indices((size, size), np.float32) / size
    x, y = (axis + 0.008 * smooth_noise(axis.shape, size / 8, rng) for axis in (x, y))
    kinds = np.full((size, size), Kind.STROMA, np.uint8)
    for kind, left, top, width, height, degrees in SCENE:
        turned = (x - left + 1j * (y - top)) * np.exp(-1j * np.radians(degrees))
        kinds[np.hypot(turned.real / width, turned.imag / height) < 1] = kind
    return kinds


def _structures(kinds: Classes) -> Labels:
    labels = np.zeros(kinds.shape, np.int32)
    for kind in sorted(set(Kind) - set(BACKGROUND)):
        inside = np.ascontiguousarray(kinds == kind)
        labels[inside] = label_parts(inside)[1][inside] + labels.max()
    return labels
