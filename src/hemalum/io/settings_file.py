"""The settings file that `hemalum tune` writes and `--settings` reads."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from hemalum.errors import UsageError
from hemalum.io.documents import read_document, write_document

FORMAT, VERSION = "hemalum-settings", 1


class _SettingsFile(msgspec.Struct):
    settings: dict[str, bool | int | float | str | None]
    job: str | None = None


def read_settings(path: str | PathLike[str], *, job: str | None = None) -> dict[str, Any]:
    """Keywords for `hemalum.count` or `hemalum.segment`. With `job`, the other's are refused."""
    stored = read_document(Path(path), FORMAT, VERSION, _SettingsFile)
    if job and stored.job not in (None, job):
        raise UsageError(f"{path} was tuned for `{stored.job}`, not for `{job}`.")
    return {name: value for name, value in stored.settings.items() if value is not None}


def write_settings(path: Path, settings: Mapping[str, Any], job: str | None = None) -> None:
    write_document(path, FORMAT, VERSION, _SettingsFile(dict(settings), job))
