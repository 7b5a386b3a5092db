"""Putting a results folder's page together."""

from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from hemalum import __version__
from hemalum.io.files import atomic
from hemalum.report.pictures import data_uri, shrink
from hemalum.report.sections import describe
from hemalum.results.ledger import OK, Entry, Ledger, Row
from hemalum.results.opening import open_result
from hemalum.results.result import OVERLAY, Result

MAX_SECTIONS = 8
"""A larger cohort shows this many of its most doubtful images in full."""
THUMBNAIL_SIDE = 150


def write_report(
    path: Path,
    ledger: Ledger,
    rows: list[Row],
    cases: list[Row],
    at_hand: dict[str, Result] | None = None,
) -> None:
    """`at_hand` has results by stem whose figures are already made."""
    wholes = [row for row in rows if not row.get("region") and not row.get("tissue")]
    images = sorted(zip(ledger.entries(), wholes, strict=True), key=lambda pair: _doubt(pair[1]))
    shown = [(entry, row) for entry, row in images if entry.has_store(ledger.out)][:MAX_SECTIONS]
    sections = [
        describe(
            (at_hand or {}).get(entry.stem) or open_result(ledger.out / entry.stem),
            [row, *entry.rows[1:]],
            ledger.out / entry.stem / OVERLAY,
        )
        for entry, row in shown
    ]
    numbers = {entry.stem: number for number, (entry, _) in enumerate(shown, 1)}
    table = [
        row | {"thumbnail": _thumbnail(ledger.out, entry), "section": numbers.get(entry.stem)}
        for entry, row in images
        if len(images) > 1 or not sections
    ]
    page = _render(job=ledger.job, table=table, cases=cases, sections=sections)
    with atomic(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="backslashreplace")


def result_page(result: Result) -> str:
    """The page of one result as it stands, saved or not."""
    return _render(
        job=result.run.job, table=[], cases=[], sections=[describe(result, result.summary)]
    )


def _doubt(row: Row) -> tuple[bool, int]:
    return row["status"] == OK, -len(row["warnings"] and row["warnings"].split("; "))


def _thumbnail(out: Path, entry: Entry) -> str | None:
    if not entry.rows or not (out / entry.stem / OVERLAY).exists():
        return None
    jpeg = np.fromfile(out / entry.stem / OVERLAY, np.uint8)
    small = cv2.imdecode(jpeg, cv2.IMREAD_REDUCED_COLOR_4)
    return None if small is None else data_uri(shrink(small[..., ::-1], THUMBNAIL_SIDE))


def _render(**content: Any) -> str:
    rows = content["table"] + [section["whole"] for section in content["sections"]]
    has_bands = any("category" in row for row in rows)
    template = _environment().get_template("page.html")
    return template.render(version=__version__, has_bands=has_bands, **content)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("hemalum.report", "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["figure"] = _figure
    return environment


def _figure(value: object, decimals: int | None = None) -> object:
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        decimals = (
            decimals if decimals is not None else 0 if value >= 1000 else 1 if value >= 1 else 3
        )
        return f"{value:,.{decimals}f}"
    return "–" if value is None else value
