"""One job on many images: each on its own, none twice, none lost."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from hemalum import __version__
from hemalum.errors import HemalumError, InputError, UsageError
from hemalum.io.annotations.reading import ANNOTATION_SUFFIXES
from hemalum.io.images.opening import find_images
from hemalum.io.matching import Companions
from hemalum.pipelines.summary import assign_cases, write_overview, write_summary
from hemalum.results.ledger import NOT_FINISHED, OK, Entry, Ledger, Row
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
    known, entries = {entry.stem for entry in ledger.entries()}, ledger.enrol(paths)
    for file in (ledger.out / f"{e.stem}{job.suffix}" for e in entries if e.stem not in known):
        if job.suffix and file.exists():
            raise UsageError(f"{file} would be overwritten. Name another folder.")
    if cases is not None:
        assign_cases(entries, Path(cases))
    due = _mark_due(job, entries, ledger.out)
    ledger.record(*entries)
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


def _mark_due(job: Job, entries: list[Entry], out: Path) -> list[Entry]:
    recipe = msgspec.json.encode([__version__, job.recipe], enc_hook=_content_digest)
    regions = Companions(job.roi, ANNOTATION_SUFFIXES) if job.roi else None
    due = []
    for entry in entries:
        fingerprint = _fingerprint(recipe, Path(entry.source), regions)
        is_whole = entry.is_ok and all((out / name).exists() for name in entry.files)
        if not is_whole or fingerprint != entry.fingerprint:
            entry.status, entry.fingerprint, entry.rows = NOT_FINISHED, fingerprint, []
            due.append(entry)
    return due


def _fingerprint(recipe: bytes, image: Path, regions: Companions | None) -> str:
    """Slides are too large to hash, so an image counts by its files' sizes and times."""
    try:
        files = [image, *sorted(image.rglob("*"))]
        stamps = [(state.st_size, state.st_mtime_ns) for state in map(Path.stat, files)]
        drawn = regions and _content_digest(regions.require(image.name))
    except (OSError, InputError):  # The job will meet the same trouble, and report it.
        return ""
    return hashlib.sha256(recipe + repr((stamps, drawn)).encode()).hexdigest()


def _content_digest(path: Path) -> str:
    if path.is_dir():
        return _fingerprint(b"", path, None)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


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
    entry.files = [path.relative_to(out).as_posix() for path in done.files]
