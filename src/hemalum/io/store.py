"""One image's result in one SQLite file.

It holds JSON documents by name, arrays by layer and box, and the user's corrections in the
order in which they were made. An array is an NPY file compressed with Zstandard.
"""

import io
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import imagecodecs
import msgspec
import numpy as np
from numpy.typing import DTypeLike, NDArray

from hemalum.errors import InputError
from hemalum.geometry.box import Box

Document = TypeVar("Document")

APPLICATION_ID = int.from_bytes(b"hmlm")
VERSION = 1
NPY_PREAMBLE = 10
SCHEMA = f"""
    PRAGMA page_size = 16384;
    PRAGMA application_id = {APPLICATION_ID};
    PRAGMA user_version = {VERSION};
    CREATE TABLE documents (name TEXT PRIMARY KEY, json TEXT NOT NULL);
    CREATE TABLE chunks (
        layer TEXT, x0 INTEGER, y0 INTEGER, x1 INTEGER, y1 INTEGER, npy BLOB NOT NULL,
        PRIMARY KEY (layer, y0, x0)
    );
    CREATE INDEX places ON chunks (layer, y1, y0, x0, x1);
    CREATE TABLE corrections (number INTEGER PRIMARY KEY, json TEXT NOT NULL);
"""


class Store:
    """Safe to share between threads. Changes last once `commit` is called."""

    def __init__(self, path: Path | None = None) -> None:
        """Start a store. Without a path it is temporary, and spills to disk as it grows."""
        self.path = path
        self._lock = threading.RLock()
        self._database = sqlite3.connect(path or "", check_same_thread=False)
        self.close = weakref.finalize(self, self._database.close)

    @classmethod
    def create(cls, path: Path | None = None) -> "Store":
        store = cls(path)
        # A new store is moved into place when it is whole, so it needs no journal.
        store._database.executescript(f"PRAGMA journal_mode = OFF; PRAGMA synchronous = 0;{SCHEMA}")
        return store

    @classmethod
    def open(cls, path: Path) -> "Store":
        if not path.is_file():
            raise InputError(f"{path.parent} holds no result: {path.name} is missing.")
        store = cls(path)
        try:
            [[application]] = store._run("PRAGMA application_id")
            [[version]] = store._run("PRAGMA user_version")
        except sqlite3.DatabaseError as error:
            raise InputError(f"{path} is damaged ({error}). Delete it, and run again.") from error
        if application != APPLICATION_ID:
            raise InputError(f"{path} is not a hemalum result.")
        if version > VERSION:
            raise InputError(f"{path} has format version {version}. Upgrade hemalum to read it.")
        return store

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def commit(self) -> None:
        with self._lock:
            self._database.commit()

    def copy_to(self, path: Path) -> None:
        self.commit()
        with self._lock, closing(sqlite3.connect(path)) as copy:
            copy.execute("PRAGMA synchronous = OFF")
            self._database.backup(copy)

    def temporary_copy(self) -> "Store":
        copy = Store()
        self.commit()
        with self._lock:
            self._database.backup(copy._database)
        return copy

    def set(self, name: str, document: Any) -> None:
        self._run("REPLACE INTO documents VALUES (?, ?)", name, _to_json(document))

    def remove(self, name: str) -> None:
        self._run("DELETE FROM documents WHERE name = ?", name)

    def get(self, name: str, kind: type[Document]) -> Document:
        [[text]] = self._run("SELECT json FROM documents WHERE name = ?", name)
        return msgspec.json.decode(text, type=kind)

    def get_all(self, prefix: str, kind: type[Document]) -> list[Document]:
        rows = self._run("SELECT json FROM documents WHERE name GLOB ?", f"{prefix}*")
        return [msgspec.json.decode(text, type=kind) for [text] in rows]

    def put(self, layer: str, box: Box, array: NDArray[Any]) -> None:
        file = io.BytesIO()
        array = np.ascontiguousarray(array)  # np.save would copy a table field by field.
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(array))
        packed = imagecodecs.zstd_encode(
            file.getvalue() + array.reshape(-1).view("u1").tobytes(), level=1
        )
        self._run("REPLACE INTO chunks VALUES (?, ?, ?, ?, ?, ?)", layer, *box, packed)

    def chunk(self, layer: str, box: Box) -> NDArray[Any]:
        query = "SELECT npy FROM chunks WHERE layer = ? AND y0 = ? AND x0 = ?"
        [[packed]] = self._run(query, layer, box.top, box.left)
        return _from_npy(bytes(imagecodecs.zstd_decode(packed)))

    def boxes(self, layer: str, near: Box | None = None) -> list[Box]:
        """The boxes of a layer, row by row; with `near`, only those that overlap it."""
        query = "SELECT x0, y0, x1, y1 FROM chunks INDEXED BY places WHERE layer = ?"
        if near is not None:
            query += " AND x1 > ? AND y1 > ? AND x0 < ? AND y0 < ?"
        rows = self._run(f"{query} ORDER BY y0, x0", layer, *(near or ()))
        return [Box(*row) for row in rows]

    def chunks(self, layer: str, near: Box | None = None) -> Iterator[tuple[Box, NDArray[Any]]]:
        return ((box, self.chunk(layer, box)) for box in self.boxes(layer, near))

    def read_raster(self, layer: str, box: Box, dtype: DTypeLike, fill: int = 0) -> NDArray[Any]:
        """Any box of a layer whose chunks are pictures; `fill` where nothing is stored."""
        raster = np.full(box.shape, fill, dtype)
        for place, chunk in self.chunks(layer, box):
            shared = place.clipped(box)
            raster[shared.within(box)] = chunk[shared.within(place)]
        return raster

    def corrections(self, kind: type[Document]) -> list[Document]:
        rows = self._run("SELECT json FROM corrections ORDER BY number")
        return [msgspec.json.decode(text, type=kind) for [text] in rows]

    def add_correction(self, correction: Any) -> None:
        self._run("INSERT INTO corrections (json) VALUES (?)", _to_json(correction))

    def remove_last_correction(self) -> None:
        self._run("DELETE FROM corrections WHERE number = (SELECT max(number) FROM corrections)")

    def _run(self, query: str, *values: Any) -> list[Any]:
        with self._lock:
            return self._database.execute(query, values).fetchall()


def _from_npy(npy: bytes) -> NDArray[Any]:
    """`np.load` takes longer to parse a header than a chunk takes to unpack, and headers repeat."""
    start = npy.index(b"\n", NPY_PREAMBLE) + 1
    shape, is_fortran, dtype = _parse_header(npy[:start])
    flat = np.frombuffer(npy, dtype, offset=start).copy()
    return flat.reshape(shape, order="F" if is_fortran else "C")


@lru_cache(maxsize=4096)
def _parse_header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    np.lib.format.read_magic(file := io.BytesIO(header))
    return np.lib.format.read_array_header_1_0(file)


def _to_json(document: Any) -> str:
    return msgspec.json.encode(document).decode()
