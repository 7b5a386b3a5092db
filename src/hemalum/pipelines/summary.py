"""The files that speak for a whole results folder: its summary, its cases and its report."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

from hemalum.errors import InputError
from hemalum.io.images.opening import image_stem
from hemalum.io.tables import read_sheet, write_rows
from hemalum.results.ledger import CASES, REPORT, SUMMARY, Entry, Ledger, Row
from hemalum.scores.cases import pool_cases
from hemalum.scores.outliers import flag_staining

ALIASES = dict.fromkeys(["file", "filename", "file name", "photo", "slide"], "image")
ALIASES |= dict.fromkeys(["case id", "case_id", "patient", "patient id", "sample"], "case")
FIRST_COLUMNS = ("image", "status", "warnings")
LAST_COLUMNS = ("threshold", "mpp", "corrections", "settings_id")


def assign_cases(entries: list[Entry], path: Path) -> None:
    """Give each entry the case that a sample sheet lists for its file's name or stem."""
    sheet = read_sheet(path, ["image", "case"], aliases=ALIASES)
    cases: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for image, case in zip(sheet.columns["image"], sheet.columns["case"], strict=True):
        case = spellings.setdefault(" ".join(case.casefold().split()), case)
        if cases.setdefault(PureWindowsPath(image).name.casefold(), case) != case:
            raise InputError(f"{path.name} gives {image} two cases.")
    for entry in entries:
        source = Path(entry.source)
        entry.case = cases.get(source.name.casefold()) or cases.get(
            image_stem(source).casefold(), ""
        )
        if not entry.case:
            raise InputError(f"{path.name} gives no case for {entry.name}. Add a row for it.")


def summary_rows(entries: list[Entry]) -> list[Row]:
    rows = []
    for entry, flags in zip(entries, flag_staining([each.stain for each in entries]), strict=True):
        start = {"image": entry.name, "status": entry.status, "warnings": ""}
        own = [start | {"case": entry.case} | row for row in entry.rows or [{}]]
        own[0]["warnings"] = "; ".join(filter(None, [own[0]["warnings"], *flags]))
        rows += own
    return rows


def write_summary(ledger: Ledger, columns: Sequence[str] = ()) -> None:
    _write(ledger.out / SUMMARY, summary_rows(ledger.entries()), FIRST_COLUMNS, columns)


def write_overview(
    ledger: Ledger, columns: Sequence[str] = (), at_hand: dict[str, Any] | None = None
) -> None:
    entries = ledger.entries()
    rows = summary_rows(entries)
    _write(ledger.out / SUMMARY, rows, FIRST_COLUMNS, columns)
    if cases := pool_cases(rows, ledger.job):
        _write(ledger.out / CASES, cases, ("case", *FIRST_COLUMNS[1:]), columns)
    if ledger.job in ("count", "segment"):
        from hemalum.report.page import write_report

        write_report(ledger.out / REPORT, ledger, rows, cases, at_hand)


def _write(path: Path, rows: list[Row], first: Sequence[str], required: Sequence[str]) -> None:
    """Columns follow the fullest row. Those that no row fills are left out, unless required."""
    fullest = sorted(rows, key=len, reverse=True)
    filled = {name for row in rows for name, value in row.items() if value not in ("", None)}
    names = [name for row in fullest for name in row if name in filled or name in required]
    columns = dict.fromkeys([*first, *names, *required])
    write_rows(path, sorted(columns, key=lambda name: name in LAST_COLUMNS), rows)
