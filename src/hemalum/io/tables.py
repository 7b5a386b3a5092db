"""CSV files: read as spreadsheets save them, written so that text stays text."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from hemalum.errors import InputError
from hemalum.io.files import atomic
from hemalum.io.text import read_text

Row: TypeAlias = tuple[int, list[str]]
"""A line's number and its cells."""

SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 30
MAX_HEADER_LENGTH = 100_000
DECIMALS = 4
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
DECIMAL_COMMA = re.compile(r"[-+]?(\d+|\d{1,3}(\.\d{3})+),\d+([eE][-+]?\d+)?")
DECIMAL_POINT = re.compile(r"[-+]?(\d+|\d{1,3}(,\d{3})+)\.\d+")
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Sheet:
    """The rows under a header, by column. Names are in lower case, with single spaces."""

    name: str
    columns: dict[str, list[str]]
    lines: list[int]
    """Each row's line in the file."""
    separator: str

    def numbers(self, column: str, *, empty: float | None = None) -> list[float]:
        """A column of finite numbers; `empty` stands for an empty cell, if one is allowed."""
        mark = self._decimal_mark
        values = []
        for line, text in zip(self.lines, self.columns[column], strict=True):
            where = f"{self.name}, line {line}: {column} is {text[:40]!r}"
            if not text and empty is not None:
                values.append(empty)
            elif mark is None and MAYBE_THOUSANDS.fullmatch(text):
                raise InputError(f"{where}, which may be thousands or a fraction. Use 1234.5.")
            elif math.isfinite(value := _parse_number(text, mark or ".")):
                values.append(value)
            else:
                raise InputError(f"{where}, which is not a number.")
        return values

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark that some cell proves, as 1,5 does and 1,500 does not."""
        cells = [cell for column in self.columns.values() for cell in column]
        if self.separator != ";" and "," not in "".join(cells):
            return "."
        clear = [cell for cell in cells if not MAYBE_THOUSANDS.fullmatch(cell)]
        comma = any(map(DECIMAL_COMMA.fullmatch, clear))
        point = any(map(DECIMAL_POINT.fullmatch, clear))
        return None if comma == point else "," if comma else "."


def _parse_number(text: str, mark: str) -> float:
    text = "".join(text.split()).replace("−", "-")
    if re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}([^\d{mark}eE]\d{{3}})+([{mark}]\d+)?", text):
        text = re.sub(rf"[^-\d{mark}]", "", text)
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def read_sheet(
    path: Path, required: Sequence[str], *, aliases: Mapping[str, str] | None = None
) -> Sheet:
    """Read a table whose header has the `required` columns, or `aliases` (other name: name).

    The header settles the separator. Titles above it, empty rows and repeats of it are skipped.
    """
    text = read_text(path)
    for separator in SEPARATORS:
        lines = io.StringIO(text, newline="")
        for number, line in enumerate(islice(lines, MAX_TITLE_ROWS), 1):
            row = csv.reader([line[:MAX_HEADER_LENGTH]], delimiter=separator, skipinitialspace=True)
            cells = [cell.strip() for cell in next(row)]
            header = _column_names(cells, aliases or {})
            if set(required) <= set(header):
                rows = _rows(path.name, lines, number, separator)
                body = [row for row in rows if row[1] != cells]
                return _sheet(path.name, header, body, separator)
    raise InputError(
        f"{path.name} needs a header row with the columns {', '.join(required)}; "
        f"it begins with {text.strip()[:60]!r}."
    )


def _rows(name: str, lines: Iterable[str], skipped: int, sep: str) -> Iterator[Row]:
    # Strictly, or a stray quote would swallow the rest of the file.
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield skipped + reader.line_num, cells
    except csv.Error as error:
        line = skipped + reader.line_num
        raise InputError(f"{name} is not a CSV table (line {line}: {error}).") from error


def _column_names(cells: list[str], aliases: Mapping[str, str]) -> list[str]:
    names = [" ".join(cell.lower().split()) for cell in cells]
    for alias, name in aliases.items():
        if alias in names and name not in names:
            names[names.index(alias)] = name
    return names


def _sheet(name: str, header: list[str], rows: list[Row], sep: str) -> Sheet:
    named = [column for column in header if column]
    if len(set(named)) < len(named):
        raise InputError(f"{name} has two columns of one name. Rename or remove one.")
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise InputError(
                f"{name}, line {line}: {len(cells)} cells under {len(header)} column names. "
                f"Put quotes around a value that holds {sep!r}."
            )
    columns = {
        column: [_unguard(cells[i]) if i < len(cells) else "" for _, cells in rows]
        for i, column in enumerate(header)
        if column
    }
    return Sheet(name, columns, [line for line, _ in rows], sep)


def _unguard(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and cell.startswith(FORMULA_STARTS, 1) else cell


def write_rows(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write a row per mapping. A missing value, None and NaN are empty cells."""
    with atomic(path) as scratch, scratch.open("wb") as file:
        file.write(_line(columns))
        file.writelines(_line(row.get(column) for column in columns) for row in rows)


def write_columns(
    path: Path, columns: Sequence[str], batches: Iterable[Mapping[str, Any] | NDArray[np.void]]
) -> None:
    """Write millions of rows quickly, from batches that give an array for each column's name."""
    encode = msgspec.json.Encoder().encode
    with atomic(path) as scratch, scratch.open("wb") as file:
        file.write(_line(columns))
        for batch in batches:
            cells = [_json_cells(np.asarray(batch[column])) for column in columns]
            # Without its brackets, a JSON array of numbers is a CSV row, and far quicker to make.
            file.write(b"".join([encode(row)[1:-1] + b"\n" for row in zip(*cells, strict=True)]))


def _json_cells(values: NDArray[Any]) -> list[object]:
    if values.dtype.kind in "iu":
        return values.tolist()
    if values.dtype.kind == "f":
        cells = values.astype(np.float64).round(DECIMALS).tolist()
        for row in np.flatnonzero(~np.isfinite(values)):
            cells[row] = msgspec.Raw(b"")
        return cells
    texts = values.tolist()
    raw = {text: msgspec.Raw(_cell(text).encode()) for text in set(texts)}
    return [raw[text] for text in texts]


def _line(values: Iterable[object]) -> bytes:
    return (",".join(map(_cell, values)) + "\n").encode(errors="backslashreplace")


def _cell(value: object) -> str:
    if isinstance(value, float | np.floating):
        return repr(round(float(value), DECIMALS + 2)) if math.isfinite(value) else ""
    text = "" if value is None else str(value)
    if isinstance(value, str) and text.startswith(FORMULA_STARTS):
        text = f"'{text}"  # or a spreadsheet would run it as a formula
    # Spreadsheets in many countries split at semicolons.
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', text) else text
