"""What the page is told about the workspace and its images."""

from dataclasses import replace
from typing import Any, get_args

import numpy as np

from hemalum.errors import InputError
from hemalum.pipelines.preview import Preview
from hemalum.pipelines.summary import summary_rows
from hemalum.results.count import CountResult
from hemalum.results.count_figures import Scope
from hemalum.results.ledger import CASES, REPORT, STORE, SUMMARY
from hemalum.results.result import Result
from hemalum.scores.clinical import score_counts
from hemalum.settings.segment import SegmentSettings
from hemalum.viewer.item import Item
from hemalum.viewer.marks import Purpose
from hemalum.viewer.recipes import saved_models
from hemalum.viewer.tiles import preview_picture
from hemalum.viewer.workspace import Workspace

BINS = 50


def describe_workspace(workspace: Workspace) -> dict[str, Any]:
    # Read first: if a run has ended by now, the entries below are its last word.
    progress, is_saving = vars(workspace.progress).copy(), workspace.saver.is_due
    workspace.refresh()
    rows = summary_rows([item.entry for item in workspace.items])
    wholes = [row for row in rows if not row.get("region") and not row.get("tissue")]
    shown = ("image", "status", "warnings", "index", "structures")
    return {
        "out": str(workspace.out),
        "job": workspace.job,
        "first": workspace.first,
        "images": [{name: row.get(name) for name in shown} for row in wholes],
        "models": saved_models(workspace.out),
        "progress": progress,
        "is_saving": is_saving,
        "problem": workspace.saver.problem,
    }


def describe_item(item: Item) -> dict[str, Any]:
    result, problems = item.result, []
    try:
        mpp, mpp_source = item.matching_image().mpp, item.image.mpp_source
    except InputError as error:
        if result is None:
            raise
        mpp, mpp_source = None, result.run.image["mpp_source"]
        problems.append(f"{error} A small copy is shown in its place.")
    if result and not result.run.mpp_is_estimated:
        if mpp not in (None, result.run.mpp):
            problems.append(f"The result was made at {result.run.mpp:g} µm/px. Run it again.")
        mpp = mpp or result.run.mpp
    marks = {}
    for purpose in get_args(Purpose):
        try:
            marks[purpose] = item.marks(purpose).strokes()
        except InputError as error:
            marks[purpose] = []
            problems.append(str(error))
    return {
        "name": item.entry.name,
        "stem": item.entry.stem,
        "width": item.frame.width,
        "height": item.frame.height,
        "mpp": mpp,
        "mpp_source": mpp_source,
        "problems": problems,
        "marks": marks,
        "corrections": result.corrections if result else item.drafts,
        "result": result and _describe_result(result) | {"revision": item.revision},
    }


def _describe_result(result: Result) -> dict[str, Any]:
    """Only what is quick, even for a million nuclei."""
    run = result.run
    described: dict[str, Any] = {
        "job": run.job,
        "settings": run.settings,
        "models": run.models,
        "legend": result.legend,
        "regions": {
            name: None if shape.is_empty else shape.bounds
            for name, shape in result.areas.regions.items()
        },
    }
    if isinstance(result, CountResult):
        return described | {
            "threshold": result.threshold,
            "totals": totals(result),
            "default_threshold": None,
        }
    if run.settings["method"] == "color-stats" and not run.classes:
        from hemalum.structures.color_stats.method import threshold_of

        settings = SegmentSettings(**run.settings)
        described["threshold"] = threshold_of(settings)
        described["default_threshold"] = threshold_of(replace(settings, threshold=None))
    return described


def totals(result: CountResult, threshold: float | None = None) -> dict[str, Any]:
    return score_counts(result.counts(threshold=threshold), result.scoring.category)


def describe_figures(result: Result) -> dict[str, Any]:
    figures: dict[str, Any] = {"rows": result.summary, "hot_spots": []}
    if isinstance(result, CountResult):
        figures["hot_spots"] = [
            spot._asdict() | {"percent": spot.percent} for spot in result.hot_spots().values()
        ]
        positivity = result.column("positivity")[result.members(Scope())].clip(0, 1)
        figures["histogram"] = np.histogram(positivity, BINS, (0, 1))[0].tolist()
    return figures


def describe_preview(preview: Preview, warnings: list[str], downsample: float) -> dict[str, Any]:
    result, (picture, place) = preview.result, preview_picture(preview, downsample)
    return {
        "picture": picture,
        "place": place,
        "legend": result.legend,
        "totals": totals(result) if isinstance(result, CountResult) else None,
        "warnings": list(dict.fromkeys(warnings + result.run.warnings)),
    }


def offered_files(item: Item) -> list[str]:
    """All that may be downloaded, relative to the results folder."""
    paths = [item.out / name for name in (REPORT, SUMMARY, CASES, *item.entry.files)]
    return [
        path.relative_to(item.out).as_posix()
        for path in paths
        if path.name != STORE and path.is_file() and path.resolve().is_relative_to(item.out)
    ]
