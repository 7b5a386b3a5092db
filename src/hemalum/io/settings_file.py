"""The settings file that `hemalum tune` writes and `--settings` reads."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from hemalum.io.documents import read_document, write_document

FORMAT, VERSION = "hemalum-settings", 1


class _SettingsFile(msgspec.Struct):
    settings: dict[str, bool | int | float | str | None]


def read_settings(path: str | PathLike[str]) -> dict[str, Any]:
    """Keywords for `hemalum.count` or `hemalum.segment`."""
    settings = read_document(Path(path), FORMAT, VERSION, _SettingsFile).settings
    return {name: value for name, value in settings.items() if value is not None}


def write_settings(path: Path, settings: Mapping[str, Any]) -> None:
    write_document(path, FORMAT, VERSION, _SettingsFile(dict(settings)))
