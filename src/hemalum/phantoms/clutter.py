"""All in a synthetic IHC field that is not a nucleus."""

import numpy as np

from hemalum.arrays import Floats, Table
from hemalum.color.density import DAB
from hemalum.phantoms.canvas import Canvas
from hemalum.phantoms.nuclei import paint, scatter

BLOOD = np.array([0.35, 0.55, 0.76], np.float32)


def draw_ground(
    canvas: Canvas, tissue: Floats, tumour: Floats, counterstain: float, fibre_angle: float
) -> tuple[Floats, Floats, Floats]:
    """The haematoxylin, the DAB haze and the grey of cytoplasm and stroma."""
    rough = canvas.between(0.1, 0.4)
    cytoplasm = np.exp(
        rough * (0.7 * canvas.noise(1) + 0.6 * canvas.noise(2.5) + 0.5 * canvas.noise(9))
    )
    fibres = np.exp(canvas.between(0.2, 0.7) * canvas.fibres(fibre_angle) + 0.3 * canvas.noise(12))
    body = tumour * cytoplasm + (tissue - tumour) * fibres * canvas.between(0.3, 1.1)
    if canvas.chance(0.65):  # Vacuoles and cracks.
        gaps = canvas.patches(
            canvas.between(5, 16), canvas.between(0.2, 1.6), canvas.around(0.1, 1)
        )
        body *= 1 - canvas.between(0.5, 1) * gaps
    haematoxylin = body * counterstain * canvas.between(0.03, 0.45)
    if canvas.chance(0.5):  # Cell borders, the walls of vessels and of fat.
        walls = np.exp(-np.abs(canvas.noise(canvas.between(7, 30))) * canvas.between(8, 25))
        haematoxylin += (
            tissue * walls * canvas.patches(20, 0, 1) * counterstain * canvas.between(0.1, 0.7)
        )
    haze = canvas.around(0.005, 0.16) * np.exp(0.6 * canvas.noise(canvas.between(10, 50)) - 0.2)
    dab = body * haze * canvas.chance(0.65)
    grey = body * min(canvas.around(0.005, 0.1), 0.5 * counterstain)
    return haematoxylin, dab, grey


def draw_clutter(canvas: Canvas, nuclei: Table, haematoxylin: Floats, dab: Floats) -> Floats:
    """Add debris to the two stains. Returns the (h, w, 3) density of what is neither stain."""
    _add_debris(canvas, nuclei, haematoxylin, dab)
    if canvas.chance(0.1):
        _add_membranes(canvas, nuclei, dab)
    other = np.zeros((*dab.shape, 3), np.float32)
    if canvas.chance(0.15):
        pool = canvas.patches(30, canvas.between(0.5, 1.5))
        cells = scatter(canvas, pool, canvas.area * canvas.around(0.004, 0.03), 2.6, 0.1, 0.4)
        cells["haematoxylin"], cells["rim"], cells["halo"] = canvas.around(0.03, 0.1), 0.6, 0.8
        blood = canvas.blank()
        paint(canvas, cells, blood, canvas.blank())
        other += blood[..., None] * BLOOD
    if canvas.chance(0.2):  # A shadow or a brown haze that lies over nuclei and glass alike.
        veil = canvas.patches(canvas.between(50, 200), canvas.between(-1, 0.3), 2)[..., None]
        shade = canvas.between(0, 0.3) * canvas.random.normal(1, 0.07, 3)
        other += veil * (shade if canvas.chance(0.5) else canvas.between(0, 0.2) * DAB)
    if canvas.chance(0.18):
        other += _black(canvas)[..., None] * canvas.random.normal(0.58, 0.015, 3).astype("f4")
    return other


def add_ghosts(
    canvas: Canvas, nuclei: Table, haematoxylin: Floats, dab: Floats, strength: float
) -> None:
    """Nuclei far out of focus, with `strength` times the stain of those in focus."""
    where = canvas.patches(30, canvas.between(-1.5, 0.5), 1)
    ghosts = scatter(canvas, where, canvas.area * canvas.around(2e-4, 5e-3), 2.6, 0.3, 0.7)
    ghosts["ragged"], ghosts["mottle"] = canvas.between(0.2, 0.9), 0.2
    ghosts["softness"] = canvas.random.uniform(1.2, 4.5, len(ghosts))
    _stain_like(canvas, ghosts, nuclei, strength)
    ghosts["dab"] = (ghosts["dab"] / 4).clip(max=0.06)
    paint(canvas, ghosts, haematoxylin, dab)


def _add_debris(canvas: Canvas, nuclei: Table, haematoxylin: Floats, dab: Floats) -> None:
    where = canvas.patches(30, canvas.between(-1, 1), 1)
    crumbs = scatter(canvas, where, canvas.area * canvas.around(1e-4, 5e-3), 0.75, 0.35, 1)
    smears = scatter(canvas, where, canvas.area * canvas.around(5e-5, 2.5e-3), 1.3, 0.3, 3)
    crumbs["ragged"], smears["ragged"] = 0.2, 0.5
    for bits in (smears, crumbs):
        _stain_like(canvas, bits, nuclei, 0.85)
        paint(canvas, bits, haematoxylin, dab)


def _stain_like(canvas: Canvas, bits: Table, nuclei: Table, strength: float) -> None:
    if len(nuclei):
        like = canvas.random.choice(nuclei, len(bits))
        for stain in ("haematoxylin", "dab"):
            bits[stain] = strength * like[stain] * canvas.random.uniform(0.3, 1.2, len(bits))
    bits["granules"], bits["cover"] = 0.5, 0


def _add_membranes(canvas: Canvas, nuclei: Table, dab: Floats) -> None:
    cells = nuclei[
        (nuclei["dab"] == 0) & (canvas.random.random(len(nuclei)) < canvas.between(0.1, 1))
    ]
    cytoplasm = canvas.around(0.8, 5)
    for axis in ("long", "short"):
        cells[axis] += cytoplasm
    cells["cover"] = canvas.between(0.3, 1)
    cells["dab"], cells["rim"], cells["halo"] = canvas.around(0.2, 1), canvas.between(0, 3), 0
    paint(canvas, cells, canvas.blank(), dab)


def _black(canvas: Canvas) -> Floats:
    """Carbon pigment in clumps of grains, or a sheet of ink or of an eyepiece's surround."""
    if canvas.chance(0.65):
        clumps = canvas.patches(canvas.between(5, 20), canvas.between(1, 2), 0.6)
        grains = canvas.noise(canvas.between(0.8, 2.2)) + canvas.between(2.5, 3.8) * clumps - 3
        return grains.clip(0, 1) * canvas.between(1, 4)
    sheet = canvas.patches(
        canvas.around(80, 400), canvas.between(0.3, 1.2), canvas.around(0.02, 0.3)
    )
    return sheet * canvas.between(1.5, 4)
