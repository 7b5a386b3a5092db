"""Where and in what portions the work runs. None of it changes a result."""

import os
from dataclasses import dataclass, fields
from typing import Any, TypeVar

from hemalum.errors import UsageError

MAX_WORKERS = 1024
MAX_TILE_SIZE = 16384

Settings = TypeVar("Settings")


@dataclass(frozen=True, kw_only=True)
class Execution:
    workers: int | None = None
    """Threads to use. The default is one per core."""

    tile_size: int | None = None
    """Side, in full-resolution pixels, of what one task reads. It is rounded to whole analysis
    windows. Larger tiles repeat less reading but take more memory."""

    scheduler: str | None = None
    """Address of a Dask scheduler whose workers run the tiles. They must see the same files."""

    def __post_init__(self) -> None:
        for option, value, limit in (
            ("--workers", self.workers, MAX_WORKERS),
            ("--tile-size", self.tile_size, MAX_TILE_SIZE),
        ):
            if value is not None and not 1 <= value <= limit:
                raise UsageError(f"{option} is {value}, but must lie between 1 and {limit}.")

    @property
    def threads(self) -> int:
        if self.workers:
            return self.workers
        if hasattr(os, "sched_getaffinity"):  # A cluster job may own few of the node's cores.
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1


def take_settings(kind: type[Settings], options: dict[str, Any]) -> Settings:
    """Build settings from the keywords that belong to them, and remove those from `options`."""
    names = {field.name for field in fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: options.pop(name) for name in names & options.keys()})


def refuse_unknown(options: dict[str, Any]) -> None:
    if options:
        raise UsageError(f"Unknown settings for this job: {', '.join(sorted(options))}.")
