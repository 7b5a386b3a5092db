"""The nuclei of one synthetic IHC field: tumour, lymphocytes and stroma."""

import numpy as np

from hemalum.arrays import Floats, Table
from hemalum.phantoms.canvas import Canvas
from hemalum.phantoms.nuclei import pack, scatter, value_at

MIN_HALF_WIDTH = 1.35
MIN_RADIUS = 1.7
"""In um. Anything thinner or smaller is a sliver of a nucleus that lies in the next section."""


def draw_cells(
    canvas: Canvas,
    tissue: Floats,
    tumour: Floats,
    fibre_angle: float,
    counterstain: float,
    strength: float,
    positive_share: float | None,
) -> Table:
    """Nuclei in the order in which they are painted. `strength` is a typical density of DAB."""
    cancer = _tumour_cells(canvas, tumour)
    stroma = (tissue - 0.85 * tumour).clip(0)
    infiltrate = canvas.area * canvas.around(1e-4, 2e-2 if canvas.chance(0.25) else 2e-3)
    lymphocytes = scatter(canvas, stroma, infiltrate, canvas.between(2, 2.9), 0.13, 0.2)
    lymphocytes["haematoxylin"], lymphocytes["mottle"] = canvas.between(1.1, 1.9), 0.15
    fibroblasts = canvas.area * canvas.around(2e-4, 4e-3)
    spindles = scatter(canvas, stroma, fibroblasts, canvas.between(1.7, 2.6), 0.25, 2.8)
    spindles["angle"] = fibre_angle + canvas.random.normal(0, 0.35, len(spindles))
    spindles["haematoxylin"], spindles["mottle"] = canvas.between(0.9, 1.6), 0.2
    spindles["lobes"], spindles["ragged"] = 0.1, 0.2
    drawn = 1.0 if canvas.chance(0.12) else canvas.random.beta(0.9, 1.4)
    share = drawn if positive_share is None else positive_share
    for nuclei, part in ((cancer, share), (lymphocytes, share**3), (spindles, share**4)):
        _stain(
            canvas, nuclei, counterstain, strength, part, weak=positive_share is None and share < 1
        )
    cells = np.concatenate([cancer, lymphocytes, spindles], dtype=cancer.dtype)
    nuclei = pack(cells, canvas.between(0.78, 1.12))
    radius = np.sqrt(nuclei["long"] * nuclei["short"])
    nuclei["counted"] = (nuclei["short"] > MIN_HALF_WIDTH) & (radius > MIN_RADIUS)
    return nuclei[np.argsort(nuclei["dab"] * canvas.random.random(len(nuclei)), kind="stable")]


def _tumour_cells(canvas: Canvas, tumour: Floats) -> Table:
    radius = canvas.around(2.5, 5.6 if canvas.chance(0.8) else 7.5)
    count = canvas.area / (np.pi * radius**2) * canvas.around(0.1, 2)
    is_columnar = canvas.chance(0.12)
    elongation = canvas.between(1.2, 2.5) if is_columnar else canvas.around(0.15, 1)
    count *= 1 + 2 * is_columnar
    nuclei = scatter(canvas, tumour, count, radius, canvas.between(0.08, 0.28), elongation)
    random, n = canvas.random, len(nuclei)
    is_giant = random.random(n) < canvas.around(0.005, 0.12)
    for axis in ("long", "short"):
        nuclei[axis] = (nuclei[axis] * (1 + is_giant * random.uniform(0.2, 0.9, n))).clip(max=13)
    if is_columnar or canvas.chance(0.3):
        flow = canvas.between(0, np.pi) + 0.7 * value_at(canvas, canvas.noise(50), nuclei)
        nuclei["angle"] = flow + random.normal(0, 0.1 if is_columnar else 0.3, n)
    for name, typical in (
        ("lobes", canvas.around(0.015, 0.09)),
        ("ragged", canvas.around(0.04, 0.35)),
        ("rim", canvas.between(-0.2, 0.8)),
        ("mottle", canvas.around(0.06, 0.35)),
        ("nucleolus", canvas.around(0.1, 1.5)),
        ("softness", canvas.around(0.2, 1.3)),
        ("halo", canvas.between(-0.4, 0.6)),
    ):
        nuclei[name] = max(0, typical) * random.uniform(0.3, 1.6, n)
    nuclei["cover"] = random.uniform(canvas.between(0.3, 1), 1, n)
    nuclei["haematoxylin"] = (radius / np.sqrt(nuclei["long"] * nuclei["short"])) ** 0.5
    return nuclei


def _stain(
    canvas: Canvas, nuclei: Table, counterstain: float, strength: float, share: float, *, weak: bool
) -> None:
    """`weak` allows nuclei whose DAB is near the limit of what is called positive."""
    random, n = canvas.random, len(nuclei)
    nuclei["haematoxylin"] *= counterstain * np.exp(random.normal(0, canvas.between(0.1, 0.3), n))
    is_positive = random.random(n) < share
    strong = strength * np.exp(random.normal(-0.2, canvas.between(0.3, 0.8), n))
    is_weak = random.random(n) < weak * share**0.5 * canvas.between(0, 0.55)
    faint = is_weak * np.exp(random.uniform(np.log(0.02), np.log(0.4), n))
    nuclei["dab"] = np.where(is_positive & ~is_weak, strong.clip(0.22 if weak else 0.35), faint)
    nuclei["granules"] = canvas.around(0.25, 0.8) * random.uniform(0.4, 1.5, n)
    # Heavy DAB overflows the nucleus, and hides the counterstain.
    heavy = (nuclei["dab"] / 1.5).clip(max=1)
    nuclei["ragged"] += heavy * canvas.around(0.08, 0.8) * random.uniform(0.3, 1.5, n)
    nuclei["lobes"] += heavy * canvas.around(0.02, 0.12) * random.uniform(0.3, 1.3, n)
    nuclei["softness"] += heavy * canvas.between(0, 0.8)
    nuclei["haematoxylin"] *= 1 + heavy * canvas.between(-0.7, 1.5)
    nuclei["haematoxylin"] *= np.where(nuclei["dab"] > 0.1, random.uniform(0.2, 1.2, n), 1)
    for axis in ("long", "short"):
        nuclei[axis] *= 1 + canvas.between(0, 0.35) * heavy
    is_blurred = random.random(n) < canvas.between(0, 0.15) * (1 + 3 * (nuclei["dab"] > 0.1))
    nuclei["softness"] += is_blurred * random.uniform(0.5, 2, n)
