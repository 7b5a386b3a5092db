"""One job on many images: each on its own, none twice, none lost."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from hemalum.errors import HemalumError, UsageError
from hemalum.io.images.opening import find_images
from hemalum.pipelines.resuming import mark_due
from hemalum.pipelines.sample_sheet import assign_cases
from hemalum.pipelines.summary import write_overview, write_summary
from hemalum.results.ledger import CASES, NOT_FINISHED, OK, REPORT, Entry, Ledger, Row
from hemalum.settings.run import Execution
from hemalum.tiling.progress import report_progress
from hemalum.tiling.runners import run_tasks

FIELD_BYTES = 8_000_000
"""A smaller file has too few tiles to fill the cores, so several such files run at once."""


class Done(NamedTuple):
    """What a job made of one image."""

    rows: list[Row]
    """Summary rows, the whole image's first. A row's `status`, if it has one, is not `ok`."""
    files: list[Path]
    stain: dict[str, float]
    result: Any = None
    """It spares the report a second measuring."""


@dataclass(frozen=True, kw_only=True)
class Job:
    name: str
    work: Callable[[Path, Path, Execution], Done]
    """Called with the image, `OUT/<stem>` and how to run its tiles."""
    recipe: dict[str, Any]
    """All that shapes the results. A path counts by what its file holds."""
    roi: Path | None = None
    columns: list[str] = field(default_factory=list)
    """Columns that the summary has even if every image fails."""
    suffix: str = ""
    """Of a job that writes the one file `OUT/<stem><suffix>` rather than a folder."""
    check: Callable[[Ledger, list[Entry]], None] = lambda ledger, entries: None
    """May refuse to add these entries to what the folder holds."""


def run_cohort(
    job: Job,
    images: Iterable[str | PathLike[str]],
    out: str | PathLike[str],
    *,
    execution: Execution | None = None,
    cases: str | PathLike[str] | None = None,
    on_done: Callable[[Entry, bool], None] = lambda entry, skipped: None,
) -> list[Entry]:
    """Run `job` on files and folders, skipping what `out` holds from the same input and settings.

    An image that fails keeps its entry, with the reason as its status.
    """
    paths = find_images(images)
    if job.suffix and any(path.resolve().parent == Path(out).resolve() for path in paths):
        raise UsageError(
            f"{out} holds the inputs, which could be overwritten. Name another folder."
        )
    ledger = Ledger.start(Path(out), job.name)
    ledger.drop_deleted()
    entries = ledger.enrol(paths)
    if job.suffix:
        _check_files(job, ledger, entries)
    job.check(ledger, entries)
    if cases is not None:
        assign_cases(entries, Path(cases))
    due = mark_due(entries, job.recipe, job.roi, ledger.out)
    ledger.record(*entries)
    for stale in (REPORT, CASES):
        (ledger.out / stale).unlink(missing_ok=True)
    write_summary(ledger, job.columns)
    for entry in entries:
        if entry.is_ok:
            on_done(entry, True)
    at_hand = {}
    try:
        processed = _process_all(job, due, ledger, execution or Execution())
        for done, (entry, result) in enumerate(processed, 1):
            if len(due) == 1:
                at_hand[entry.stem] = result
            on_done(entry, False)
            report_progress("Images", done, len(due))
    except BaseException:
        write_summary(ledger, job.columns)
        raise
    write_overview(ledger, job.columns, at_hand)
    return entries


def _check_files(job: Job, ledger: Ledger, entries: list[Entry]) -> None:
    """For a job that writes images beside its ledger."""
    known = {entry.stem for entry in ledger.entries()}
    for entry in entries:
        file = ledger.out / f"{entry.stem}{job.suffix}"
        if entry.stem not in known and file.exists():
            raise UsageError(f"{file} would be overwritten. Name another folder.")


def _process_all(
    job: Job, entries: list[Entry], ledger: Ledger, execution: Execution
) -> Iterator[tuple[Entry, Any]]:
    fields = [entry for entry in entries if _is_field(Path(entry.source))]
    if execution.scheduler or len(fields) < execution.threads:
        fields = []
    alone = Execution(workers=1, tile_size=execution.tile_size)
    together = Execution(workers=execution.workers)
    yield from run_tasks(partial(_process, job, ledger, alone), fields, together)
    for entry in entries:
        if entry.status == NOT_FINISHED:
            yield _process(job, ledger, execution, entry)


def _is_field(path: Path) -> bool:
    is_pointer = path.suffix.lower() in (".mrxs", ".vms", ".vmu", ".dcm")
    return path.is_file() and not is_pointer and path.stat().st_size < FIELD_BYTES


def _process(job: Job, ledger: Ledger, execution: Execution, entry: Entry) -> tuple[Entry, Any]:
    result = None
    try:
        done = job.work(Path(entry.source), ledger.out / entry.stem, execution)
    except UsageError:
        raise
    except HemalumError as error:
        entry.status = str(error)
    except (OSError, sqlite3.Error) as error:
        entry.status = f"The results could not be written: {error}"
    except Exception as error:  # A fault on one image must not cost a night's run.
        entry.status = f"hemalum failed on this image ({error!r}). Please report it."
    else:
        take_outcome(entry, done, ledger.out)
        result = done.result
    ledger.record(entry)
    return entry, result


def take_outcome(entry: Entry, done: Done, out: Path) -> None:
    entry.status, entry.rows, entry.stain = done.rows[0].get("status", OK), done.rows, done.stain
    entry.earlier = None
    entry.files = [path.relative_to(out).as_posix() for path in done.files]
