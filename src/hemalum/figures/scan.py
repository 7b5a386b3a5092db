"""The score against each setting of a scan (H&E paper, Fig. 7)."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from hemalum.io.files import atomic


def draw_scan(path: Path, scan: Sequence[Mapping[str, float]], measure: str) -> None:
    """Each panel varies one setting, with the others at their best."""
    best = max(scan, key=lambda row: row[measure])
    names = [name for name in best if name not in (measure, "low", "high")]
    figure = Figure(figsize=(1 + 3.4 * len(names), 3.6), layout="constrained")
    for axes, name in zip(
        figure.subplots(1, len(names), sharey=True, squeeze=False)[0], names, strict=True
    ):
        line = [row for row in scan if all(row[k] == best[k] for k in names if k != name)]
        x, y, low, high = ([row[key] for row in line] for key in (name, measure, "low", "high"))
        axes.plot([row[name] for row in scan], [row[measure] for row in scan], ".", color="0.8")
        axes.vlines(x, low, high, color="#0072b2", linewidth=1)
        axes.plot(x, y, "o-", color="#0072b2")
        axes.plot(best[name], best[measure], "o", color="#d55e00")
        axes.set_xlabel(name.replace("_", " "))
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel(f"{measure.capitalize()} in training, with 95% interval")
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=130)
