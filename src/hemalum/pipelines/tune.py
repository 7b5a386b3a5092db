"""Scanning settings on training images, and scoring the best on the others."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from hemalum.arrays import Floats, Mask
from hemalum.errors import InputError, UsageError
from hemalum.evaluation.nuclei import pool_tallies
from hemalum.evaluation.statistics import Interval, Pooling, confidence_intervals
from hemalum.evaluation.structures import MEASURES, pool_scores
from hemalum.io.annotations.reading import read_annotations
from hemalum.io.images.image import Image
from hemalum.io.images.opening import find_images, image_stem, open_image
from hemalum.io.label_images import LABEL_SUFFIXES
from hemalum.io.marks import ihc_class
from hemalum.io.matching import Companions
from hemalum.io.settings_file import write_settings
from hemalum.io.tables import write_rows
from hemalum.io.truth import TRUTH_SUFFIXES
from hemalum.learning.detector import Detector
from hemalum.pipelines.count import count
from hemalum.pipelines.models import read_finder
from hemalum.pipelines.sample_sheet import assign_cases
from hemalum.pipelines.scoring import score_labels, tally_centres
from hemalum.pipelines.segment import segment, with_threshold
from hemalum.results.ledger import Entry
from hemalum.results.segment import SegmentResult
from hemalum.settings.run import Execution
from hemalum.settings.segment import Method
from hemalum.tiling.progress import report_progress
from hemalum.tiling.runners import run_tasks

Scan: TypeAlias = Mapping[str, Sequence[float]]

SCANS: dict[str, Scan] = {
    "detector": {"threshold": (0.04, 0.06, 0.08, 0.11, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)},
    "colors": {"dam_ratio": (0.6, 0.7, 0.8, 0.9, 1.0), "threshold": (0.1, 0.2, 0.35, 0.5, 0.7)},
    "nuclei-graph": {"detail": (5, 10, 14, 20, 30), "tau": (8, 12, 18, 26, 38, 52.5)},
    "color-stats": {
        "rho": (1.5, 2.5, 3.5),
        "sigma": (1, 7, 20),
        "threshold": (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.45),
    },
}
TEST_SHARE = 1 / 3
SETTINGS, TABLE, PLOT = "settings.json", "scan.csv", "scan.png"


@dataclass(frozen=True, kw_only=True)
class Tuning:
    settings: dict[str, Any]
    """Keywords for `count` or `segment`."""
    job: str
    measure: str
    scan: list[dict[str, float]]
    """Each combination that was tried, with its training score and that score's interval."""
    training_images: list[str]
    test_images: list[str]
    test: dict[str, float]
    test_intervals: dict[str, Interval]
    test_with_defaults: dict[str, float]

    def save(self, folder: str | PathLike[str]) -> None:
        from hemalum.figures.scan import draw_scan

        folder = Path(folder)
        write_settings(folder / SETTINGS, self.settings, self.job)
        write_rows(folder / TABLE, list(self.scan[0]), self.scan)
        draw_scan(folder / PLOT, self.scan, self.measure)


def tune(
    images: str | PathLike[str] | Sequence[str | PathLike[str]],
    truth: str | PathLike[str],
    *,
    job: str | None = None,
    method: Method = "nuclei-graph",
    model: str | PathLike[str] | None = None,
    mpp: float | None = None,
    cases: str | PathLike[str] | None = None,
    scan: Scan | None = None,
) -> Tuning:
    """Choose settings by F1 (count) or Fb (segment) on two thirds of the images or cases.

    Without a `job`, points as truth mean `count`. `scan` replaces the values that are tried.
    """
    paths = find_images(images)
    pairs = [
        (open_image(p, mpp=mpp), t) for p, t in Companions(Path(truth), TRUTH_SUFFIXES).pair(paths)
    ]
    is_test = _split([image for image, _ in pairs], cases)
    fixed: dict[str, Any]
    pool: Pooling
    if (job or _job_for(pairs[0][1])) == "count":
        finder = None if model is None else read_finder(model)
        kind = "detector" if finder is None or isinstance(finder, Detector) else "colors"
        fixed, trials, pool, measure = {"model": finder}, _count_trials, pool_tallies, "f1"
    elif model is not None:
        raise UsageError("A tissue model has no settings to tune. Leave out --model.")
    else:
        kind, fixed, trials, pool, measure = (
            method,
            {"method": method},
            _segment_trials,
            pool_scores,
            "fb",
        )
    values = scan or SCANS[kind]
    grid = [dict(zip(values, each, strict=True)) for each in product(*values.values())]

    def measured(chosen: Mask, candidates: list[dict[str, float]]) -> Floats:
        """(candidates, images, figures)."""
        own, rows = [pair for pair, keep in zip(pairs, chosen, strict=True) if keep], []
        for row in run_tasks(lambda pair: list(trials(*pair, fixed, candidates)), own, Execution()):
            rows.append(row)
            report_progress("Scanning", len(rows), len(own))
        return np.array(rows, float).swapaxes(0, 1)

    scores = []
    for candidate, rows in zip(grid, measured(~is_test, grid), strict=True):
        low, high = confidence_intervals(rows, pool)[measure]
        scores.append(candidate | {measure: float(pool(rows)[measure]), "low": low, "high": high})
    best = grid[int(np.argmax([row[measure] for row in scores]))]
    tuned, untuned = measured(is_test, [best, {}])
    names = np.array([image.name for image, _ in pairs])
    return Tuning(
        settings={name: value for name, value in fixed.items() if name != "model"} | best,
        job="count" if measure == "f1" else "segment",
        measure=measure,
        scan=scores,
        training_images=names[~is_test].tolist(),
        test_images=names[is_test].tolist(),
        test={name: float(value) for name, value in pool(tuned).items()},
        test_intervals=confidence_intervals(tuned, pool),
        test_with_defaults={name: float(value) for name, value in pool(untuned).items()},
    )


def _job_for(truth: Path) -> str:
    if truth.suffix.lower() in (".csv", ".tsv", ".txt"):
        return "count"
    if truth.suffix.lower() in (*LABEL_SUFFIXES, ".mat"):
        return "segment"
    return "count" if any(ihc_class(a.label or "") for a in read_annotations(truth)) else "segment"


def _split(images: Sequence[Image], cases: str | PathLike[str] | None) -> Mask:
    """Whether each image is for testing. A case is never on both sides."""
    entries = [
        Entry(name=i.name, stem=image_stem(Path(i.name)), source=i.name, case=str(n))
        for n, i in enumerate(images)
    ]
    if cases is not None:
        assign_cases(entries, Path(cases))
    groups = list(dict.fromkeys(entry.case for entry in entries))
    if len(groups) < 2:
        raise InputError(
            "Tuning needs the truth of two images or cases at least: one is for testing."
        )
    tested = np.random.default_rng(0).permutation(groups)[: max(1, round(TEST_SHARE * len(groups)))]
    return np.isin([entry.case for entry in entries], tested)


def _runs(run: Any, candidates: list[dict[str, float]]) -> Iterator[tuple[Any, float | None]]:
    """Each candidate's result and threshold. A new threshold alone needs no new run."""
    last, result = None, None
    for candidate in candidates:
        rest = {name: value for name, value in candidate.items() if name != "threshold"}
        if rest != last:
            last, result = rest, run(rest)
        yield result, candidate.get("threshold")


def _count_trials(
    image: Image, truth: Path, fixed: dict[str, Any], candidates: list[dict[str, float]]
) -> Iterator[Sequence[float]]:
    for result, threshold in _runs(
        lambda rest: count(image, workers=1, **fixed, **rest), candidates
    ):
        centres = np.column_stack([result.column("x"), result.column("y")])
        yield tally_centres(centres, result.grades(threshold) > 0, truth, image)


def _segment_trials(
    image: Image, truth: Path, fixed: dict[str, Any], candidates: list[dict[str, float]]
) -> Iterator[Sequence[float]]:
    for first, threshold in _runs(
        lambda rest: segment(image, workers=1, **fixed, **rest), candidates
    ):
        result: SegmentResult = first if threshold is None else with_threshold(first, threshold)
        scores = score_labels(result.edited.read(result.grid), truth, image)
        yield [scores[name] for name in MEASURES]
