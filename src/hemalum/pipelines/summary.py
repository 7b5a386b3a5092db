"""The files that speak for a whole results folder: its summary, its cases and its report."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hemalum.io.tables import write_rows
from hemalum.results.ledger import CASES, REPORT, SUMMARY, Entry, Ledger, Row
from hemalum.results.run import COUNT, SEGMENT
from hemalum.scores.cases import pool_cases
from hemalum.scores.outliers import flag_staining

FIRST_COLUMNS = ("image", "status", "warnings")
LAST_COLUMNS = ("threshold", "mpp", "corrections", "settings_id")


def summary_rows(entries: list[Entry]) -> list[Row]:
    rows, recipes = [], Counter(each.rows[0].get("settings_id") for each in entries if each.rows)
    usual = recipes.most_common(1)[0][0] if recipes else None
    per_case = Counter(each.case for each in entries)
    for entry, flags in zip(entries, flag_staining([each.stain for each in entries]), strict=True):
        start = {"image": entry.name, "status": entry.status, "warnings": "", "case": entry.case}
        own = [start | row for row in entry.rows or [{}]]
        if entry.region_cases:
            for row in own:
                row["case"] = entry.region_cases.get(row.get("region", "").casefold(), "")
        if entry.rows and own[0].get("settings_id") != usual:
            flags.append("its settings differ from those of the other images")
        if (
            (source := Path(entry.source)).is_absolute()
            and source.parent.exists()
            and not source.exists()
        ):
            flags.append(
                f"it has left its folder (to drop it, delete {entry.stem} from the results)"
            )
        if entry.case and (absent := entry.case_images - per_case[entry.case]) > 0:
            flags.append(f"{absent} more of its case's images are listed but were not run")
        own[0]["warnings"] = "; ".join(filter(None, [own[0]["warnings"], *flags]))
        rows += own
    return rows


def write_summary(ledger: Ledger, columns: Sequence[str] = ()) -> None:
    _write(ledger.out / SUMMARY, summary_rows(ledger.entries()), FIRST_COLUMNS, columns)


def write_overview(
    ledger: Ledger, columns: Sequence[str] = (), at_hand: dict[str, Any] | None = None
) -> None:
    ledger.drop_deleted()
    entries = ledger.entries()
    rows = summary_rows(entries)
    _write(ledger.out / SUMMARY, rows, FIRST_COLUMNS, columns)
    if cases := pool_cases(rows, ledger.job):
        _write(ledger.out / CASES, cases, ("case", *FIRST_COLUMNS[1:]), columns)
    if ledger.job in (COUNT, SEGMENT):
        from hemalum.report.page import write_report

        write_report(ledger.out / REPORT, ledger, rows, cases, at_hand)


def _write(path: Path, rows: list[Row], first: Sequence[str], required: Sequence[str]) -> None:
    """Columns follow the fullest row. Those that no row fills are left out, unless required."""
    fullest = sorted(rows, key=len, reverse=True)
    filled = {name for row in rows for name, value in row.items() if value not in ("", None)}
    names = [name for row in fullest for name in row if name in filled or name in required]
    columns = dict.fromkeys([*first, *names, *required])
    write_rows(path, sorted(columns, key=lambda name: name in LAST_COLUMNS), rows)
