"""Synthetic IHC. Each seed is another tumour, another lab's stain and another camera."""

from typing import NamedTuple

import numpy as np

from hemalum.arrays import RGB, Floats, Labels, Mask, Table
from hemalum.color.density import DAB, HAEMATOXYLIN
from hemalum.phantoms.camera import photograph
from hemalum.phantoms.canvas import Canvas
from hemalum.phantoms.cells import draw_cells
from hemalum.phantoms.clutter import add_ghosts, draw_clutter, draw_ground
from hemalum.phantoms.nuclei import paint

POSITIVE_DAB = 0.12
"""The density of DAB from which a phantom's nucleus is positive."""
MIN_VISIBLE = 0.4
"""A nucleus with less of its area in view is not counted."""
SKY_BLUE = np.array([0.83, 0.52, 0.17])
VIOLET = np.array([0.66, 0.68, 0.26])
RED_BROWN = np.array([0.28, 0.64, 0.71])
OCHRE = np.array([0.32, 0.52, 0.79])


class IhcPhantom(NamedTuple):
    rgb: RGB
    labels: Labels
    centres: Floats
    """(n, 2) x, y in pixels. Row i is label i + 1."""
    dab: Floats
    """The density of DAB that each nucleus was given."""
    white: Floats
    mpp: float

    @property
    def positive(self) -> Mask:
        return self.dab >= POSITIVE_DAB


def ihc_phantom(
    size: int = 512,
    *,
    mpp: float = 0.5,
    seed: int = 0,
    positive_share: float | None = None,
    clutter: bool = True,
) -> IhcPhantom:
    """A square field. `clutter` allows pigment, ink, veils, red cells, debris and membranes."""
    canvas = Canvas(size, mpp, np.random.default_rng(seed))
    tissue = canvas.patches(canvas.between(40, 90), canvas.between(-3, -0.3), 0.05)
    tumour = tissue * canvas.patches(canvas.between(25, 70), canvas.between(-2, 0.6), 0.2)
    is_scan, fibre_angle = canvas.chance(0.48), canvas.between(0, np.pi)
    counterstain = canvas.around(0.06 if is_scan else 0.11, 0.45 if canvas.chance(0.75) else 1.1)
    strength = canvas.around(0.7, 5) if is_scan else canvas.around(0.35, 2.5)
    nuclei = draw_cells(canvas, tissue, tumour, fibre_angle, counterstain, strength, positive_share)
    haematoxylin, dab, grey = draw_ground(canvas, tissue, tumour, counterstain, fibre_angle)
    other = np.zeros(3, np.float32)
    if clutter:
        # A photo is focused by hand on a thick section, so more shows from beyond its plane.
        add_ghosts(canvas, nuclei, haematoxylin, dab, 0.12 if is_scan else 0.5)
        other = draw_clutter(canvas, nuclei, haematoxylin, dab)
    labels = paint(canvas, nuclei, haematoxylin, dab)
    if canvas.chance(0.6):  # DAB seeps out of strong nuclei.
        seeped = canvas.blur(dab.clip(max=2), canvas.between(1, 4)) * np.exp(0.4 * canvas.noise(3))
        dab += canvas.around(0.02, 0.2) * seeped
    density = (
        haematoxylin[..., None] * _hue(canvas, SKY_BLUE, HAEMATOXYLIN, VIOLET)
        + dab[..., None] * _hue(canvas, RED_BROWN, DAB, OCHRE)
        + grey[..., None] * canvas.random.normal(0.58, 0.09, 3).astype(np.float32)
    )
    rgb, white = photograph(canvas, density + other, is_scan=is_scan)
    return IhcPhantom(rgb, *_truth(canvas, nuclei, labels), white, mpp)


def _hue(canvas: Canvas, *hues: Floats) -> Floats:
    mixed = canvas.random.dirichlet([0.5] * len(hues)) @ np.array(hues)
    mixed += canvas.random.normal(0, 0.025, 3)
    return (mixed / np.linalg.norm(mixed)).astype(np.float32)


def _truth(canvas: Canvas, nuclei: Table, labels: Labels) -> tuple[Labels, Floats, Floats]:
    y, x = np.indices(labels.shape) + 0.5
    area, *sums = (
        np.bincount(labels.ravel(), w, len(nuclei) + 1)[1:] for w in (None, x.ravel(), y.ravel())
    )
    whole = np.pi * nuclei["long"] * nuclei["short"] / canvas.mpp**2
    is_kept = nuclei["counted"] & (area > MIN_VISIBLE * whole)
    numbers = np.append(0, is_kept.cumsum() * is_kept).astype(np.int32)
    centres = np.column_stack(sums)[is_kept] / area[is_kept, None]
    return numbers[labels], centres, nuclei["dab"][is_kept]
