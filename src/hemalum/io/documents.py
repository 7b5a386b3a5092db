"""Small JSON files that name their format and its version."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec

from hemalum.errors import InputError, UsageError
from hemalum.io.files import atomic
from hemalum.io.text import read_text

Document = TypeVar("Document")


class _Header(msgspec.Struct):
    format: str
    version: int


def read_format(path: Path) -> str:
    """The name of a file's format; empty if it has none."""
    try:
        return msgspec.json.decode(read_text(path), type=_Header).format
    except (InputError, msgspec.DecodeError, RecursionError):
        return ""


def read_document(path: Path, name: str, version: int, kind: type[Document]) -> Document:
    """Read a file of the format `name`, up to `version`, checking it against `kind`."""
    text = read_text(path)
    try:
        header = msgspec.json.decode(text, type=_Header)
        if header.format != name:
            raise InputError(f"{path.name} is a {header.format[:40]} file, not a {name} file.")
        if header.version > version:
            raise InputError(
                f"{path.name} has format version {header.version}. Upgrade hemalum to read it."
            )
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path.name} is not a valid {name} file ({error}).") from error


def check_destination(path: Path, name: str) -> None:
    """Only a file of the same format may be replaced; never an image, nor a user's marks."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Name a file, such as {path / 'model.json'}.")
    if path.exists() and path.stat().st_size and read_format(path) != name:
        raise UsageError(f"{path} exists, and is not a {name} file. Choose another name.")


def write_document(path: Path, name: str, version: int, document: Any) -> None:
    check_destination(path, name)
    content = {"format": name, "version": version} | msgspec.to_builtins(document)
    with atomic(path) as scratch:
        scratch.write_bytes(msgspec.json.format(msgspec.json.encode(content)) + b"\n")
