"""Counting, segmenting and rescoring whole folders."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import shapely

from hemalum.errors import InputError, UsageError
from hemalum.io.annotations.reading import ANNOTATION_SUFFIXES
from hemalum.io.images.scale import check_given_mpp
from hemalum.io.matching import Companions
from hemalum.io.regions import read_regions
from hemalum.pipelines.cohort import Done, Job, take_outcome
from hemalum.pipelines.sample_sheet import assign_cases
from hemalum.pipelines.summary import write_overview
from hemalum.results.count import CountResult
from hemalum.results.ledger import NOT_FINISHED, OK, Entry, Ledger
from hemalum.results.opening import open_result
from hemalum.results.result import Result
from hemalum.results.run import COUNT, SEGMENT
from hemalum.results.segment import SegmentResult
from hemalum.settings.count import CountSettings
from hemalum.settings.run import Execution, refuse_unknown, take_settings
from hemalum.settings.scores import ScoreSettings
from hemalum.settings.segment import SegmentSettings

EXPORTS = "qupath"
"""The one folder in which exports replace earlier ones."""
File = str | PathLike[str] | None


def count_job(*, explain: bool = False, roi: File = None, **options: Any) -> Job:
    """A job for `run_cohort`. It takes the keywords of `count`."""
    from hemalum.pipelines.count import count
    from hemalum.pipelines.models import read_finder

    inputs = _inputs(options, "model", "tissue")
    if inputs["model"]:
        read_finder(inputs["model"])  # A bad model would otherwise fail every image in turn.
    if inputs["tissue"]:
        _check_tissue_model(inputs["tissue"])
    recipe = inputs | asdict(take_settings(CountSettings, options))
    recipe |= asdict(take_settings(ScoreSettings, options))
    refuse_unknown(options)
    return _job(COUNT, count, recipe, roi, explain, ["positive", "negative", "index"])


def segment_job(*, explain: bool = False, roi: File = None, **options: Any) -> Job:
    """A job for `run_cohort`. It takes the keywords of `segment`."""
    from hemalum.pipelines.segment import segment

    recipe = _inputs(options, "model") | asdict(take_settings(SegmentSettings, options))
    refuse_unknown(options)
    if recipe["model"]:
        _check_tissue_model(recipe["model"])
        if explain:
            raise UsageError("--explain draws the steps of the two methods, not those of a model.")
    return _job(SEGMENT, segment, recipe, roi, explain, ["structures"])


def _check_tissue_model(path: Path) -> None:
    from hemalum.pipelines.tissue_model import read_tissue_model

    read_tissue_model(path)


def _inputs(options: dict[str, Any], *models: str) -> dict[str, Any]:
    mpp = options.pop("mpp", None)
    check_given_mpp(None if mpp == "auto" else mpp)
    return {"mpp": mpp} | {name: _existing(options.pop(name, None)) for name in models}


def _existing(path: File) -> Path | None:
    if path is not None and not Path(path).exists():
        raise UsageError(f"{path} does not exist.")
    return None if path is None else Path(path)


def _job(
    name: str,
    measure: Callable[..., Result],
    recipe: dict[str, Any],
    roi: File,
    explain: bool,
    columns: list[str],
) -> Job:
    regions = _existing(roi)

    def work(image: Path, folder: Path, execution: Execution) -> Done:
        _protect(regions, folder)
        result = measure(image, roi=regions, **recipe, **asdict(execution))
        done = save_result(result, folder)
        if explain and result.status == OK:
            from hemalum.pipelines.explain import save_steps

            done.files.extend(save_steps(result, recipe["model"], folder))
        return done

    return Job(
        name=name, work=work, recipe=recipe | {"explain": explain}, roi=regions, columns=columns
    )


def _protect(roi: Path | None, folder: Path) -> None:
    if roi is not None and folder.resolve() in (roi.resolve(), roi.resolve().parent):
        raise UsageError(f"{roi} lies among the results, which are rewritten. Copy it elsewhere.")


def save_result(result: Result, folder: Path) -> Done:
    files = result.save(folder)
    return Done(result.summary, files, result.run.stains, result)


def update_entry(ledger: Ledger, entry: Entry, result: Result) -> None:
    """Save a result that was changed in place, and record its new figures."""
    entry.status, entry.rows = NOT_FINISHED, []
    ledger.record(entry)
    take_outcome(entry, save_result(result, ledger.out / entry.stem), ledger.out)
    ledger.record(entry)


def _measured_ledger(out: str | PathLike[str]) -> Ledger:
    ledger = Ledger(Path(out))
    if ledger.job not in (COUNT, SEGMENT):
        raise UsageError(f"{out} holds the results of `{ledger.job}`, not of `count` or `segment`.")
    ledger.drop_deleted()
    return ledger


def finished_entries(ledger: Ledger) -> Iterator[Entry]:
    return (entry for entry in ledger.entries() if entry.has_store(ledger.out))


def rescored(result: Result, *, roi: File = None, **changes: Any) -> Result:
    """With other regions, another `threshold`, or other fields of `ScoreSettings`."""
    if roi is not None:
        regions = read_regions(Path(roi), result.image_frame)
        result.change(regions={name: shape.wkt for name, shape in regions})
    if isinstance(result, CountResult):
        settings = result.run.settings | changes
        take_settings(CountSettings, dict(settings))
        take_settings(ScoreSettings, dict(settings))
        refuse_unknown(dict.fromkeys(changes.keys() - {"threshold", *asdict(ScoreSettings())}, 0))
        return result.change(settings=settings)
    threshold = changes.pop("threshold", None)
    refuse_unknown(changes)
    if threshold is None or not isinstance(result, SegmentResult):
        return result
    from hemalum.pipelines.segment import with_threshold

    return with_threshold(result, threshold)


def rescore(
    out: str | PathLike[str], *, roi: File = None, cases: File = None, **changes: Any
) -> list[Entry]:
    """Give a folder of results new figures, without reading the images.

    `changes` are `threshold` and the fields of `ScoreSettings`. An image that cannot take them
    keeps its results; its returned entry has the reason as its status.
    """
    ledger, regions = _measured_ledger(out), _existing(roi)
    entries = ledger.entries()
    if cases is not None:
        assign_cases(entries, Path(cases))
        ledger.record(*entries)
    for entry in [each for each in entries if each.has_store(ledger.out)]:
        _protect(regions, ledger.out / entry.stem)
        try:
            result = rescored(open_result(ledger.out / entry.stem), roi=regions, **changes)
            _ = result.areas
        except InputError as error:
            entry.status = str(error)
            continue
        if changes or regions:
            entry.fingerprint = ""
        update_entry(ledger, entry, result)
    write_overview(ledger)
    return entries


def export(
    out: str | PathLike[str], to: str | PathLike[str], *, roi: File = None, crop: bool = True
) -> list[Path]:
    """Write `to/<stem>.geojson` with each image's outlines, however many there are.

    Without `crop`, coordinates are on the scanner's canvas, for QuPath's --no-crop.
    """
    ledger, regions = _measured_ledger(out), _existing(roi)
    entries, folder = list(finished_entries(ledger)), Path(to)
    if not entries:
        raise InputError(f"No image in {out} has a result. Its summary.csv says why.")
    files = [folder / f"{entry.stem}.geojson" for entry in entries]
    if folder.resolve() != (ledger.out / EXPORTS).resolve() and (
        taken := [*filter(Path.exists, files)]
    ):
        raise UsageError(f"{taken[0]} would be overwritten. Name another folder with -o.")
    for file in files:
        _protect(regions, file)
    if regions is not None:  # A missing file must stop it before anything is written.
        drawn = Companions(regions, ANNOTATION_SUFFIXES)
        for entry in entries:
            drawn.require(Path(entry.source).name)
    for entry, file in zip(entries, files, strict=True):
        result = open_result(ledger.out / entry.stem)
        if regions is not None:
            result.narrow(
                shapely.union_all([shape for _, shape in read_regions(regions, result.image_frame)])
            )
        result.export_geojson(file, shift=(0, 0) if crop else result.image_frame.offset)
    return files
