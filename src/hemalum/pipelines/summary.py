"""The files that speak for a whole results folder: its summary, its cases and its report."""

from collections.abc import Sequence
from pathlib import Path

from hemalum.io.tables import write_rows
from hemalum.results.ledger import SUMMARY, Entry, Ledger, Row


def assign_cases(entries: list[Entry], sheet: Path) -> None:
    raise NotImplementedError


def summary_rows(entries: list[Entry]) -> list[Row]:
    return [
        {"image": entry.name, "status": entry.status, "warnings": ""} | row
        for entry in entries
        for row in entry.rows or [{}]
    ]


def write_summary(ledger: Ledger, columns: Sequence[str] = ()) -> None:
    rows = summary_rows(ledger.entries())
    write_rows(
        ledger.out / SUMMARY, list(dict.fromkeys([k for r in rows for k in r] + [*columns])), rows
    )


def write_overview(ledger: Ledger, columns: Sequence[str] = ()) -> None:
    write_summary(ledger, columns)
