"""Placing and painting nuclei, and things that look like them. Lengths are in um."""

import numpy as np

from hemalum.arrays import Floats, Integers, Labels, Mask, Table
from hemalum.kernels import kernel
from hemalum.phantoms.canvas import Canvas

SHAPE = ("x", "y", "long", "short", "angle", "lobes", "phase", "ragged", "softness")
STAIN = ("haematoxylin", "dab", "rim", "mottle", "granules", "nucleolus", "halo", "cover")
NUCLEUS = np.dtype([(name, "f4") for name in SHAPE + STAIN] + [("counted", "?")], align=True)


def scatter(
    canvas: Canvas, where: Floats, count: float, radius: float, spread: float, elongation: float
) -> Table:
    """Plain nuclei in random places, each kept with the probability that `where` has there."""
    random = canvas.random
    nuclei = np.zeros(random.poisson(count), NUCLEUS)
    nuclei["x"], nuclei["y"] = random.uniform(-2, canvas.size * canvas.mpp + 2, (2, len(nuclei)))
    nuclei = nuclei[random.random(len(nuclei)) < value_at(canvas, where, nuclei)]
    n = len(nuclei)
    size = radius * np.exp(random.normal(0, spread, n))
    stretch = np.sqrt(1 + random.gamma(2, elongation / 2, n).clip(max=5))
    nuclei["long"], nuclei["short"] = size * stretch, size / stretch
    nuclei["angle"], nuclei["phase"] = random.uniform(0, 2 * np.pi, (2, n))
    nuclei["softness"], nuclei["cover"] = 0.5, 1
    return nuclei


def value_at(canvas: Canvas, picture: Floats, nuclei: Table) -> Floats:
    x, y = ((nuclei[axis] / canvas.mpp).astype(int).clip(0, canvas.size - 1) for axis in "xy")
    return picture[y, x]


def pack(nuclei: Table, spacing: float) -> Table:
    """Drop each nucleus that lies nearer to an earlier one than `spacing` times touching."""
    is_kept = np.ones(len(nuclei), bool)
    _drop_crowded(nuclei, np.argsort(nuclei["x"]), spacing, is_kept)
    return nuclei[is_kept]


def paint(canvas: Canvas, nuclei: Table, haematoxylin: Floats, dab: Floats) -> Labels:
    """Paint into the two stains' densities. The labels number the rows from 1."""
    chromatin = 0.75 * canvas.noise(canvas.between(0.6, 1.3)) + 0.6 * canvas.noise(2.2)
    grains = 0.7 * canvas.noise(canvas.between(0.7, 1.4)) + 0.7 * canvas.noise(canvas.between(2, 4))
    frays = canvas.noise(canvas.between(1.5, 4))
    labels = np.zeros(dab.shape, np.int32)
    _paint(nuclei, canvas.mpp, chromatin, grains, frays, haematoxylin, dab, labels)
    return labels


@kernel
def _reach(nucleus: np.void, direction: float) -> float:
    turn = direction - nucleus["angle"]
    return 1 / np.hypot(np.cos(turn) / nucleus["long"], np.sin(turn) / nucleus["short"])


@kernel
def _drop_crowded(nuclei: Table, by_x: Integers, spacing: float, is_kept: Mask) -> None:
    xs = nuclei["x"][by_x]
    for i, one in enumerate(nuclei):
        far = spacing * (one["long"] + 12)
        for j in by_x[np.searchsorted(xs, one["x"] - far) : np.searchsorted(xs, one["x"] + far)]:
            if j < i and is_kept[j] and abs(nuclei[j]["y"] - one["y"]) < far:
                dx, dy = nuclei[j]["x"] - one["x"], nuclei[j]["y"] - one["y"]
                direction = np.arctan2(dy, dx)
                touching = _reach(one, direction) + _reach(nuclei[j], direction)
                if np.hypot(dx, dy) < spacing * touching:
                    is_kept[i] = False
                    break


@kernel
def _paint(
    nuclei: Table,
    mpp: float,
    chromatin: Floats,
    grains: Floats,
    frays: Floats,
    haematoxylin: Floats,
    dab: Floats,
    labels: Labels,
) -> None:
    size = len(labels)
    for label, one in enumerate(nuclei, 1):
        far = one["long"] * (1 + one["lobes"]) + 2 * one["ragged"] + one["softness"] + 1.5
        cos, sin, phase = np.cos(one["angle"]), np.sin(one["angle"]), one["phase"]
        spot_x, spot_y = 0.4 * one["short"] * np.cos(7 * phase), 0.4 * one["short"] * np.sin(phase)
        top, left = max(0, int((one["y"] - far) / mpp)), max(0, int((one["x"] - far) / mpp))
        for y in range(top, min(size, int((one["y"] + far) / mpp) + 1)):
            for x in range(left, min(size, int((one["x"] + far) / mpp) + 1)):
                dx, dy = (x + 0.5) * mpp - one["x"], (y + 0.5) * mpp - one["y"]
                u, v = (dx * cos + dy * sin) / one["long"], (dy * cos - dx * sin) / one["short"]
                radius = np.sqrt(u * u + v * v) + 1e-6
                if radius > far / one["long"] + 0.6:
                    continue
                turn = np.arctan2(v, u)
                lobes = np.cos(3 * turn + phase) + 0.6 * np.cos(4 * turn + 5 * phase)
                lobes += 0.4 * np.cos(5 * turn + 11 * phase)
                slope = np.sqrt((u / one["long"]) ** 2 + (v / one["short"]) ** 2) / radius + 1e-6
                depth = (1 + one["lobes"] * lobes - radius) / slope + one["ragged"] * frays[y, x]
                inside = min(1.0, max(0.0, 0.5 + depth / (one["softness"] + 0.6 * mpp)))
                cleared = max(inside * one["cover"], one["halo"] * min(1.0, max(0.0, depth + 1.2)))
                rim = 1 + one["rim"] * (2 * np.exp(-max(depth, 0.0) / 0.9) - 0.8)
                spot = one["nucleolus"] * np.exp(-((dx - spot_x) ** 2 + (dy - spot_y) ** 2) / 0.9)
                blue = max(0.0, rim * (1 + one["mottle"] * chromatin[y, x]) + spot)
                brown = np.exp(one["granules"] * (grains[y, x] - one["granules"] / 2))
                brown *= max(0.0, 0.4 + 0.6 * rim + spot)
                haematoxylin[y, x] *= 1 - cleared
                haematoxylin[y, x] += inside * blue * one["haematoxylin"]
                dab[y, x] = dab[y, x] * (1 - cleared) + inside * brown * one["dab"]
                if depth > 0:
                    labels[y, x] = label
