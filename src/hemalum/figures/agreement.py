"""How the counted index agrees with the marked one."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hemalum.arrays import Floats
from hemalum.evaluation.nuclei import intraclass_correlation, limits_of_agreement
from hemalum.io.files import atomic

POINTS = {"color": "#5a3d8a", "s": 22, "alpha": 0.8, "linewidths": 0, "clip_on": False}
GREY = "#666666"


def draw_agreement(path: Path, truth: Floats, found: Floats) -> None:
    """A scatter plot and a Bland-Altman plot of two indices per image, in percent."""
    figure = Figure(figsize=(9, 4), layout="constrained")
    scatter, differences = figure.subplots(1, 2, width_ratios=[2, 3])
    _draw_scatter(scatter, truth, found)
    _draw_differences(differences, truth, found)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=130)


def _draw_scatter(axes: Axes, truth: Floats, found: Floats) -> None:
    icc = intraclass_correlation(truth, found)
    axes.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    axes.scatter(truth, found, **POINTS)  # type: ignore[arg-type]
    axes.set(xlim=(0, 100), ylim=(0, 100), xlabel="Marked index (%)", ylabel="Counted index (%)")
    axes.set(aspect="equal", title=f"ICC {icc:.3f}" if np.isfinite(icc) else "")


def _draw_differences(axes: Axes, truth: Floats, found: Floats) -> None:
    axes.scatter((truth + found) / 2, found - truth, **POINTS)  # type: ignore[arg-type]
    bias, low, high = limits_of_agreement(truth, found)
    for name, value, style in [("bias", bias, "-"), ("lower", low, "--"), ("upper", high, "--")]:
        if np.isfinite(value):
            axes.axhline(value, color=GREY, linestyle=style, linewidth=0.8)
            axes.text(101, value, f"{name} {value:+.1f}", va="center", color=GREY)
    axes.set(xlim=(0, 100), xlabel="Mean of the two (%)", ylabel="Counted − marked (points)")
    axes.set_title("Bland–Altman, with 95% limits of agreement")
