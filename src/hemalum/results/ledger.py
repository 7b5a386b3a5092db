"""Which images a results folder holds, and how far each has come.

`summary.csv` and the report are written from this ledger. An entry is marked as finished only
after its files are in place, so nothing half-written ever looks done.
"""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

import msgspec

from hemalum.errors import InputError, UsageError
from hemalum.io.files import atomic, signature
from hemalum.io.images.opening import image_stem, natural_order
from hemalum.io.store import Store

Row: TypeAlias = dict[str, Any]

OK = "ok"
NOT_FINISHED = "not finished"
LEDGER, SUMMARY, CASES, REPORT = "cohort.sqlite", "summary.csv", "cases.csv", "report.html"
STORE, TARGET = "result.sqlite", "target.json"
OWN_FILES = (LEDGER, SUMMARY, CASES, REPORT, TARGET)


class Earlier(msgspec.Struct):
    """A finished result, kept while another is attempted."""

    fingerprint: str
    rows: list[Row]
    written: list[int]


class Entry(msgspec.Struct, kw_only=True):
    name: str
    """The image's file name; its path, if another image has the same name."""
    stem: str
    """Its results are `OUT/<stem>`. No two entries share one."""
    source: str
    signature: str = ""
    status: str = NOT_FINISHED
    fingerprint: str = ""
    """Stands for the input and the settings. Empty if a rerun must not skip the image."""
    case: str = ""
    case_images: int = 0
    """How many images the sample sheet lists for the case."""
    region_cases: dict[str, str] = {}
    rows: list[Row] = []
    """The whole image's figures, then those of its regions and tissue classes."""
    files: list[str] = []
    stain: dict[str, float] = {}
    earlier: Earlier | None = None

    @property
    def is_ok(self) -> bool:
        return self.status == OK

    @property
    def problem(self) -> str:
        """The status, with the image's name unless it has that already."""
        return self.status if self.name in self.status else f"{self.name}: {self.status}"

    def has_store(self, out: Path) -> bool:
        """A store that a failed rerun left behind is of another input, and must not be revived."""
        return bool(self.rows) and (out / self.stem / STORE).exists()

    def set_aside(self, out: Path) -> None:
        """Drop the figures, but so that a mistaken or stopped rerun costs no new detection."""
        if self.is_ok and self.fingerprint and (written := self._written(out)):
            self.earlier = Earlier(self.fingerprint, self.rows, written)
        self.rows = []

    def restore(self, out: Path) -> None:
        if self.earlier and self.earlier.written == self._written(out):
            self.status, self.fingerprint, self.rows = (
                OK,
                self.earlier.fingerprint,
                self.earlier.rows,
            )
        self.earlier = None

    def _written(self, out: Path) -> list[int]:
        files = [out / name for name in self.files]
        return [file.stat().st_mtime_ns for file in files] if all(map(Path.exists, files)) else []


class Ledger:
    def __init__(self, out: Path) -> None:
        if not (out / LEDGER).is_file():
            raise InputError(f"{out} holds no results. Name the folder that was given to -o.")
        self.out = out
        self._store = Store.open(out / LEDGER)
        self.job = self._store.get("job", str)

    @classmethod
    def start(cls, out: Path, job: str) -> "Ledger":
        """Open the folder's ledger for `job`, or begin one."""
        if out.exists() and not out.is_dir():
            raise UsageError(f"{out} is a file. Name a folder with -o.")
        if not (out / LEDGER).exists():
            if taken := [name for name in OWN_FILES if (out / name).exists()]:
                raise UsageError(f"{out / taken[0]} would be overwritten. Name another folder.")
            with atomic(out / LEDGER) as scratch, Store.create(scratch) as store:
                store.set("job", job)
                store.commit()
        ledger = cls(out)
        if ledger.job != job:
            raise UsageError(f"{out} holds the results of `{ledger.job}`. Name another folder.")
        return ledger

    def entries(self) -> list[Entry]:
        entries = self._store.get_all("entry/", Entry)
        return sorted(entries, key=lambda entry: natural_order(Path(entry.stem)))

    def record(self, *entries: Entry) -> None:
        for entry in entries:
            self._store.set(f"entry/{entry.stem}", entry)
        self._store.commit()

    def drop_deleted(self) -> None:
        """Forget the images whose results the user has deleted."""
        for entry in self.entries():
            if entry.files and not any((self.out / name).exists() for name in entry.files):
                self._store.remove(f"entry/{entry.stem}")
        self._store.commit()

    def enrol(self, images: Sequence[Path]) -> list[Entry]:
        """An entry for each image: its earlier one, also if the image has moved, or a new one."""
        return enrol(self.entries(), images)


def enrol(known: Sequence[Entry], images: Sequence[Path]) -> list[Entry]:
    by_source = {entry.source: entry for entry in known}
    moved = {e.signature: e for e in known if e.signature and not Path(e.source).exists()}
    names = {entry.name for entry in known}
    stems = {entry.stem.casefold() for entry in known} | set(OWN_FILES)
    entries = []
    for image in images:
        source = str(image.parent.resolve() / image.name)
        content = signature(image)
        entry = by_source.get(source) or moved.pop(content, None)
        name = next(
            each for each in (image.name, str(image), source) if each not in names or each == source
        )
        if entry is None:
            entry = Entry(name=name, stem=_free_stem(image_stem(image), stems), source=source)
        elif Path(entry.source).name != image.name:
            entry.name = name
        names.add(entry.name)
        stems.add(entry.stem.casefold())
        entry.source, entry.signature = source, content
        entries.append(entry)
    return entries


def _free_stem(stem: str, taken: set[str]) -> str:
    """Case is ignored, as many file systems ignore it."""
    stem = stem.strip(". ") or "image"
    candidates = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in candidates if name.casefold() not in taken)
