"""Scoring a folder of results against a folder of truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from shapely.geometry.base import BaseGeometry

from hemalum.arrays import Floats
from hemalum.errors import InputError, UsageError
from hemalum.evaluation.nuclei import (
    NucleusTally,
    labelling_indices,
    limits_of_agreement,
    pool_tallies,
    tally_nuclei,
)
from hemalum.evaluation.statistics import Difference, Interval, compare_runs, confidence_intervals
from hemalum.evaluation.structures import MEASURES, pool_scores
from hemalum.geometry.box import Box
from hemalum.geometry.fill import fill
from hemalum.io.images.finding import natural_order
from hemalum.io.images.scale import check_given_mpp
from hemalum.io.label_images import read_label_image
from hemalum.io.matching import Companions
from hemalum.io.tables import write_rows
from hemalum.io.text import read_bytes
from hemalum.io.truth import TRUTH_SUFFIXES, read_nuclei, read_structures
from hemalum.pipelines.scoring import score_resized
from hemalum.results.areas import points_inside
from hemalum.results.ledger import LEDGER, OK, STORE, Ledger
from hemalum.results.opening import open_result
from hemalum.tiling.progress import report_progress

NUCLEI, LABELS, RUN = "nuclei.csv", "labels.tif", "run.json"
TABLE, PLOT = "evaluation.csv", "agreement.png"
POOLINGS = {"nuclei": pool_tallies, "structures": pool_scores}


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """The scores of a run. A measure that is undefined is NaN, and null in JSON."""

    format: str = "hemalum-evaluation"
    version: int = 1
    task: str
    overall: dict[str, float]
    intervals: dict[str, Interval]
    """95% confidence intervals of `overall`."""
    images: list[dict[str, Any]]
    failed: dict[str, str]
    """Images that have a truth but no result, with the reason. No score includes them."""
    without_truth: list[str]
    versus: dict[str, Difference] | None = None
    """This run's measures less another's."""

    def save(self, folder: Path) -> list[Path]:
        """Write the table of images and, for several images' nuclei, the plots of agreement."""
        write_rows(folder / TABLE, list(self.images[0]), self.images)
        if self.task != "nuclei" or len(self.images) < 2:
            return [folder / TABLE]
        from hemalum.figures.agreement import draw_agreement

        indices = np.array([(row["true_index"], row["found_index"]) for row in self.images])
        draw_agreement(folder / PLOT, *indices.T)
        return [folder / TABLE, folder / PLOT]


class _Result(NamedTuple):
    image: Path
    folder: Path
    status: str


class _Described(msgspec.Struct):
    width: int
    height: int
    mpp: float | None = None
    offset: tuple[int, int] = (0, 0)


class _Run(msgspec.Struct):
    image: _Described | None = None


def evaluate(
    out: str | PathLike[str],
    truth: str | PathLike[str],
    *,
    versus: str | PathLike[str] | None = None,
    mpp: float | None = None,
) -> Evaluation:
    """Score the results in `out` against the files in `truth` that are named after their images.

    `versus` is another run on the same images. `mpp` is for results that record no scale.
    """
    check_given_mpp(mpp)
    results = _list_results(Path(out))
    truths = dict(Companions(Path(truth), TRUTH_SUFFIXES).pair([each.image for each in results]))
    expected = [each for each in results if each.image in truths]
    scored = [each for each in expected if each.status == OK]
    if not scored:
        raise InputError(f"No image with a truth has a result in {out}: {expected[0].status}")
    task = "nuclei" if (scored[0].folder / NUCLEI).exists() else "structures"
    files, pool = [truths[each.image] for each in scored], POOLINGS[task]
    rows = _measure_all(task, scored, files, mpp)
    differences = None
    if versus is not None:
        rivals = _same_images(scored, Path(versus))
        differences = compare_runs(rows, _measure_all(task, rivals, files, mpp), pool)
    return Evaluation(
        task=task,
        overall=_overall(task, rows),
        intervals=confidence_intervals(rows, pool),
        images=[_image_row(task, each, row) for each, row in zip(scored, rows, strict=True)],
        failed={each.folder.name: each.status for each in expected if each.status != OK},
        without_truth=[each.folder.name for each in results if each.image not in truths],
        versus=differences,
    )


def _list_results(out: Path) -> list[_Result]:
    """Another program's results have no ledger, only a folder for each image."""
    if not out.is_dir():
        raise UsageError(f"{out} is not a folder. Name the folder that was given to -o.")
    if (out / LEDGER).exists():
        entries = [e for e in Ledger(out).entries() if not e.files or (out / e.stem).exists()]
        results = [_Result(Path(each.source), out / each.stem, each.status) for each in entries]
    else:
        folders = sorted(filter(Path.is_dir, out.iterdir()), key=natural_order)
        results = [_Result(folder, folder, OK) for folder in folders]
    if not any((each.folder / name).exists() for each in results for name in (NUCLEI, LABELS)):
        raise InputError(f"{out} holds no results of `count` or `segment`.")
    return results


def _same_images(results: Sequence[_Result], other: Path) -> list[_Result]:
    finished = {each.folder.name: each for each in _list_results(other) if each.status == OK}
    if missing := [each.folder.name for each in results if each.folder.name not in finished]:
        raise InputError(f"{other} has no result for {missing[0]}. Run both on the same images.")
    return [finished[each.folder.name] for each in results]


def _measure_all(
    task: str, results: Sequence[_Result], truths: Sequence[Path], mpp: float | None
) -> Floats:
    if len(set(truths)) < len(truths):
        shared = next(file for file in truths if truths.count(file) > 1)
        raise InputError(f"{shared.name} is named after two of the images. Rename them apart.")
    rows = []
    for result, truth in zip(results, truths, strict=True):
        image = _described(result.folder)
        if task == "nuclei":
            rows.append([*_tally(result.folder, truth, image, mpp)])
        else:
            rows.append(_score(result.folder, truth, image))
        report_progress("Scoring", len(rows), len(results))
    return np.array(rows, float)


def _described(folder: Path) -> _Described | None:
    if not (folder / RUN).exists():
        return None
    try:
        return msgspec.json.decode(read_bytes(folder / RUN), type=_Run).image
    except msgspec.DecodeError as error:
        raise InputError(f"{folder / RUN} is damaged ({error}). Run that image again.") from error


def _tally(folder: Path, truth: Path, image: _Described | None, mpp: float | None) -> NucleusTally:
    mpp = mpp or (image.mpp if image else None)
    if mpp is None:
        raise InputError(f"{folder} records no pixel size, and matching is in um. Pass --mpp.")
    size, offset = ((image.width, image.height), image.offset) if image else (None, (0, 0))
    marked, area = read_nuclei(truth, size, offset), _measured_area(folder)
    if area is not None:
        marked = {name: points[points_inside(area, *points.T)] for name, points in marked.items()}
    return tally_nuclei(marked, read_nuclei(folder / NUCLEI), mpp)


def _score(folder: Path, truth: Path, image: _Described | None) -> list[Any]:
    labels = read_label_image(folder / LABELS)
    size = labels.shape[1], labels.shape[0]
    drawn = read_structures(truth, size, image.offset if image else (0, 0))
    if (area := _measured_area(folder)) is not None:
        drawn = drawn * fill(area, Box(0, 0, *drawn.shape[::-1]), size[0] / drawn.shape[1])
    scores = score_resized(drawn, labels)
    return [scores[name] for name in MEASURES]


def _measured_area(folder: Path) -> BaseGeometry | None:
    """Truth outside a run's regions was not looked for."""
    return open_result(folder).areas.whole if (folder / STORE).exists() else None


def _overall(task: str, rows: Floats) -> dict[str, float]:
    overall = {name: float(value) for name, value in POOLINGS[task](rows).items()}
    if task == "nuclei":
        limits = limits_of_agreement(*labelling_indices(rows))
        overall |= zip(("index_bias", "index_lower", "index_upper"), limits, strict=True)
    return overall


def _image_row(task: str, result: _Result, values: Floats) -> dict[str, Any]:
    scores = {name: float(value) for name, value in POOLINGS[task](values[None]).items()}
    row = {"image": result.folder.name} | scores
    if task == "nuclei":
        del row["icc"]
        row |= zip(
            ("true_index", "found_index"), map(float, labelling_indices(values)), strict=True
        )
        row |= zip(NucleusTally._fields, map(int, values), strict=True)
    return row
