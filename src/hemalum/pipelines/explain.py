"""Figures of a method's steps, drawn on a part of the image."""

from pathlib import Path
from typing import Any

from hemalum.arrays import RGB
from hemalum.geometry.box import Box
from hemalum.io.files import atomic
from hemalum.io.images.opening import open_image
from hemalum.learning.detector import Detector
from hemalum.pipelines.models import built_in_detector, read_finder
from hemalum.pipelines.preparation import Prepared, prepare
from hemalum.pipelines.segment import fit_segmenter
from hemalum.results.result import Result
from hemalum.results.run import COUNT
from hemalum.settings.count import CountSettings
from hemalum.settings.run import take_settings
from hemalum.settings.segment import SegmentSettings

SIDE = 512


def save_steps(result: Result, model: Path | None, folder: Path) -> list[Path]:
    """Write `steps/<name>.png` for a result that was made from a file."""
    prepared = prepare(open_image(result.run.source or "", mpp=result.run.mpp))
    draw = _nucleus_steps if result.run.job == COUNT else _structure_steps
    files = []
    for stale in (folder / "steps").glob("*.png"):
        stale.unlink()
    for name, figure in draw(prepared, result, model).items():
        files.append(folder / "steps" / f"{name}.png")
        with atomic(files[-1]) as scratch:
            figure.savefig(scratch, dpi=130)
    return files


def _nucleus_steps(prepared: Prepared, result: Result, model: Path | None) -> dict[str, Any]:
    from hemalum.figures.dams import explain_colors
    from hemalum.figures.detector import explain_detector

    finder: Any = built_in_detector() if model is None else read_finder(model)
    rgb, white = _view(prepared, result, finder.mpp), prepared.survey.white
    if isinstance(finder, Detector):
        return explain_detector(rgb, white, finder)
    return explain_colors(
        rgb, white, finder, take_settings(CountSettings, dict(result.run.settings))
    )


def _structure_steps(prepared: Prepared, result: Result, model: Path | None) -> dict[str, Any]:
    from hemalum.figures.color_stats import explain_color_stats
    from hemalum.figures.nuclei_graph import explain_nuclei_graph

    settings = SegmentSettings(**result.run.settings)
    segmenter: Any = fit_segmenter(prepared, settings)
    explain = explain_color_stats if settings.method == "color-stats" else explain_nuclei_graph
    return explain(_view(prepared, result, segmenter.mpp), segmenter)


def _view(prepared: Prepared, result: Result, mpp: float) -> RGB:
    """The middle of the regions, or else of the tissue."""
    downsample, area = mpp / result.run.mpp, result.areas.whole
    if area is None or area.is_empty:
        x, y = prepared.survey.middle_of_tissue()
    else:
        x, y = area.representative_point().coords[0]
    whole = prepared.image.box(downsample)
    left = max(0, min(int(x / downsample) - SIDE // 2, whole.right - SIDE))
    top = max(0, min(int(y / downsample) - SIDE // 2, whole.bottom - SIDE))
    return prepared.image.read(
        Box(left, top, left + SIDE, top + SIDE).clipped(whole), downsample
    ).rgb
