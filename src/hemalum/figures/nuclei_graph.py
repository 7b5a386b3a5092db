"""The steps of the nuclei-graph method, as in the H&E paper's figures 3 and 6."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.figure import Figure

from hemalum.arrays import RGB, Floats
from hemalum.color.classes import Stain
from hemalum.color.mixture import HueMixture, bin_centres, hue_bins
from hemalum.structures.nuclei_graph.circles import Circles
from hemalum.structures.nuclei_graph.graph import class_edges, triangulate
from hemalum.structures.nuclei_graph.method import NucleiGraph
from hemalum.structures.nuclei_graph.paper import PaperGraph

COLOURS = {Stain.H: "#5a3d8a", Stain.E: "#e8799f", Stain.W: "#1fb5c4", Stain.O: "#888888"}
CUT_COLOUR = "#e08a00"
HISTOGRAM_BINS = 120


def explain_nuclei_graph(rgb: RGB, segmenter: NucleiGraph | PaperGraph) -> dict[str, Figure]:
    """Figures by name, for pixels at `segmenter.mpp`."""
    seen = segmenter.normalizer(rgb) if isinstance(segmenter, PaperGraph) else rgb
    hue, circles = segmenter.colors.hue(seen), segmenter.circles(rgb)
    return {
        "hue": _hue_map(seen, hue),
        "mixture": _angular_histogram(hue, segmenter.colors.mixture),
        "circles": _circles(rgb, circles),
        "graph": _graph(rgb, circles, segmenter.mpp, segmenter.tau),
    }


def _hue_map(rgb: RGB, hue: Floats) -> Figure:
    figure, axes = _beside(rgb)
    image = axes.imshow(hue, cmap="twilight", vmin=-np.pi, vmax=np.pi, interpolation="nearest")
    axes.set_title("Hue")
    figure.colorbar(image, label="Radians", shrink=0.8)
    return figure


def _angular_histogram(hue: Floats, mixture: HueMixture) -> Figure:
    """Radii are square roots of densities, so that a wedge's area is its share of the pixels."""
    figure = Figure(figsize=(6, 5.5), layout="constrained")
    axes = figure.add_subplot(projection="polar")
    width = 2 * np.pi / HISTOGRAM_BINS
    counts = np.bincount(hue_bins(hue.ravel(), HISTOGRAM_BINS), minlength=HISTOGRAM_BINS)
    axes.bar(bin_centres(HISTOGRAM_BINS), np.sqrt(counts / hue.size / width), width, color="#ddd")
    angles = np.linspace(-np.pi, np.pi, 721)
    for stain, density in zip(Stain, mixture.components(angles).T, strict=True):
        axes.plot(angles, np.sqrt(density), color=COLOURS[stain], label=stain.name)
    axes.set(title="Hues, and the mixture fitted to the whole image", yticks=[])
    figure.legend(loc="outside lower center", ncols=len(Stain), frameon=False)
    return figure


def _circles(rgb: RGB, circles: Circles) -> Figure:
    figure, axes = _beside(rgb)
    axes.imshow(np.full_like(rgb, 255))
    widths = 2 * circles.radii + 1
    discs = EllipseCollection(
        widths, widths, 0, units="xy", offsets=circles.centres, offset_transform=axes.transData
    )
    discs.set_facecolor([COLOURS[stain] for stain in circles.stains.tolist()])
    axes.add_collection(discs, autolim=False)
    axes.set_title(f"{len(widths):,} circles")
    return figure


def _graph(rgb: RGB, circles: Circles, mpp: float, tau: float) -> Figure:
    edges, lengths = class_edges(circles, triangulate(circles.centres), Stain.H)
    distances = lengths * mpp
    figure = Figure(figsize=(11, 5.5), layout="constrained")
    picture, histogram = figure.subplots(1, 2)
    picture.imshow(rgb, alpha=0.35)
    colours = np.where(distances < tau, COLOURS[Stain.H], CUT_COLOUR).tolist()
    lines = LineCollection(list(circles.centres[edges]), colors=colours, linewidths=0.4)
    picture.add_collection(lines, autolim=False)
    picture.set(title="Edges between H circles; orange ones are cut", xticks=[], yticks=[])
    histogram.hist(distances, 40, range=(0, 2 * tau), color=COLOURS[Stain.H])
    histogram.axvline(tau, color=CUT_COLOUR)
    histogram.set(xlabel="Distance (µm)", ylabel="Edges", title=f"tau = {tau:.1f} µm")
    histogram.spines[["top", "right"]].set_visible(False)
    return figure


def _beside(rgb: RGB) -> tuple[Figure, Axes]:
    """A figure with the image on the left, and the empty axes on its right."""
    figure = Figure(figsize=(11, 5.5), layout="constrained")
    left, right = figure.subplots(1, 2, subplot_kw={"xticks": [], "yticks": []})
    left.imshow(rgb)
    left.set_title("Image")
    return figure, right
