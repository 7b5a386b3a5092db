"""The steps from hues to contours, as in the H&E paper's Figs. 4 and 5."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from hemalum.arrays import RGB, Floats
from hemalum.structures.color_stats.affinity import joint_table, sample_pairs
from hemalum.structures.color_stats.bivariate import BINS, pair_histogram
from hemalum.structures.color_stats.contours import contour_map
from hemalum.structures.color_stats.graph import OFFSETS, RADIUS, PixelGraph
from hemalum.structures.color_stats.method import ColorStats, threshold_of

TORUS = {"extent": (-np.pi, np.pi, -np.pi, np.pi), "origin": "lower"}
LOWEST_LOG_DENSITY = -8.0
PROBE_COLOURS = ("#e0002a", "#008a3c", "#0057d9")


def explain_color_stats(rgb: RGB, segmenter: ColorStats) -> dict[str, Figure]:
    """Figures named "pairs", "affinities" and "contours", of one window at `segmenter.mpp`."""
    hue, _ = segmenter.reader.read(rgb)
    return {
        "pairs": _draw_pairs(hue, segmenter),
        "affinities": _draw_affinities(rgb, segmenter.graph(hue), segmenter),
        "contours": _draw_contours(rgb, hue, segmenter),
    }


def _draw_pairs(hue: Floats, segmenter: ColorStats) -> Figure:
    seen = pair_histogram(sample_pairs([hue], segmenter.settings.sigma)) * (BINS / 2 / np.pi) ** 2
    joint = np.log(joint_table(segmenter.mixture))
    seen = np.log(seen.clip(np.exp(LOWEST_LOG_DENSITY)))
    limits = {"vmin": LOWEST_LOG_DENSITY, "vmax": max(seen.max(), joint.max())}
    panels = {
        "Sampled pairs: log P(A, B)": (seen, limits),
        "Fitted mixture: log P(A, B)": (joint, limits),
        f"PMI, with rho {segmenter.settings.rho:g}": (segmenter.information(), {}),
    }
    # The components are HH, HE, HW, EE, EW and WW.
    peaks = np.angle(np.exp(1j * segmenter.mixture.components[[0, 3, 5], 0]))
    figure = Figure(figsize=(12, 3.8), layout="constrained")
    for axes, (title, (table, scale)) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        figure.colorbar(axes.imshow(table, cmap="magma", **TORUS, **scale), ax=axes, shrink=0.8)
        axes.set(title=title, xlabel="Hue of A (radians)", ylabel="Hue of B (radians)")
        axes.secondary_xaxis("top").set_xticks(peaks, list("HEW"))
    return figure


def _draw_affinities(rgb: RGB, graph: PixelGraph, segmenter: ColorStats) -> Figure:
    figure = Figure(figsize=(10, 6), layout="constrained")
    panels = figure.subplot_mosaic(
        [["image", f"pixels {i}", f"weights {i}"] for i in range(3)], width_ratios=[3, 1, 1]
    )
    panels["image"].imshow(rgb)
    panels["image"].set(title="Three pixels, and how strongly each is tied to its neighbours")
    padded = np.pad(rgb, ((2 * RADIUS, 2 * RADIUS + 1),) * 2 + ((0, 0),), constant_values=255)
    side = 2 * RADIUS + 1
    for i, (y, x) in enumerate(_probes(graph)):
        ring = Circle((2 * x + 0.5, 2 * y + 0.5), side, fill=False, linewidth=2)
        panels["image"].add_patch(ring).set_color(PROBE_COLOURS[i])
        near = OFFSETS + np.array([y, x])
        inside = ((near >= 0) & (near < graph.bins.shape)).all(axis=1)
        weights = np.full((side, side), np.nan)
        own = graph.affinities[graph.bins[y, x]]
        weights[*(OFFSETS[inside] + RADIUS).T] = own[graph.bins[*near[inside].T]]
        panels[f"pixels {i}"].imshow(padded[2 * y : 2 * (y + side), 2 * x : 2 * (x + side)])
        panels[f"weights {i}"].imshow(weights, cmap="magma", vmin=0)
        for name in ("pixels", "weights"):
            panels[f"{name} {i}"].spines[:].set(color=PROBE_COLOURS[i], linewidth=2)
    panels["pixels 0"].set_title(f"{2 * side * segmenter.mpp:g} µm")
    panels["weights 0"].set_title("Affinity: light is high")
    for axes in panels.values():
        axes.set(xticks=[], yticks=[])
    return figure


def _probes(graph: PixelGraph) -> list[tuple[int, int]]:
    """In each third of the rows, the pixel of a typical hue that is most clearly on a border."""
    counts = np.bincount(graph.bins.ravel())
    is_common = counts[graph.bins] >= np.median(counts[graph.bins]) / 10
    own = graph.affinities.diagonal()[graph.bins] * len(OFFSETS)
    miss = np.abs(graph.degrees().reshape(own.shape) / own - 0.5) + ~is_common
    inner = miss[RADIUS:-RADIUS, RADIUS:-RADIUS]
    inner -= 2  # The frame takes neighbours away too.
    probes = []
    for rows in np.array_split(np.arange(len(miss)), min(3, len(miss))):
        y, x = divmod(int(miss[rows].argmin()), miss.shape[1])
        probes.append((int(rows[y]), x))
    return probes


def _draw_contours(rgb: RGB, hue: Floats, segmenter: ColorStats) -> Figure:
    spectrum = segmenter.spectrum(hue)
    edges = segmenter.edges(spectrum)
    contours = contour_map(edges)
    kept = rgb.copy()
    kept[contours[: len(rgb), : rgb.shape[1]] > threshold_of(segmenter.settings)] = (0, 170, 60)
    ink = {"cmap": "gray_r", "vmin": 0, "vmax": 1}
    rank = min(5, len(spectrum.values) - 1)
    panels: dict[str, tuple[RGB | Floats, dict[str, Any]]] = {
        "Image": (rgb, {}),
        "Hue": (hue, {"cmap": "twilight", "vmin": -np.pi, "vmax": np.pi}),
        f"Eigenvector {rank} of {len(spectrum.values)}": (
            spectrum.vectors[..., rank],
            {"cmap": "RdBu"},
        ),
        "Edge strength": (edges.max(axis=0), ink),
        "Ultrametric contour map": (contours, ink),
        f"Contours above {threshold_of(segmenter.settings):g}": (kept, {}),
    }
    height, width = np.multiply(rgb.shape[:2], segmenter.mpp)
    figure = Figure(figsize=(12, 8.4), layout="constrained")
    for axes, (title, (picture, style)) in zip(
        figure.subplots(2, 3).flat, panels.items(), strict=True
    ):
        axes.imshow(picture, extent=(0, width, height, 0), **style)
        axes.set(title=title, xlabel="µm", yticks=[])
    return figure
