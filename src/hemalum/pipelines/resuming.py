"""Which images of a results folder need work."""

import hashlib
from pathlib import Path
from typing import Any

import msgspec

from hemalum import __version__
from hemalum.errors import InputError
from hemalum.io.annotations.reading import ANNOTATION_SUFFIXES
from hemalum.io.matching import Companions
from hemalum.results.ledger import NOT_FINISHED, Entry


def mark_due(
    entries: list[Entry], recipe: dict[str, Any], roi: Path | None, out: Path
) -> list[Entry]:
    """Those that `out` does not hold whole, from the same input and recipe."""
    encoded = msgspec.json.encode([__version__, recipe], enc_hook=_content_digest)
    regions = Companions(roi, ANNOTATION_SUFFIXES) if roi else None
    due = []
    for entry in entries:
        fingerprint = _fingerprint(encoded, Path(entry.source), regions)
        if entry.earlier and entry.earlier.fingerprint == fingerprint:
            entry.restore(out)
        is_whole = entry.is_ok and all((out / name).exists() for name in entry.files)
        if not (is_whole and fingerprint and fingerprint == entry.fingerprint):
            entry.set_aside(out)
            entry.status, entry.fingerprint = NOT_FINISHED, fingerprint
            due.append(entry)
    return due


def _fingerprint(recipe: bytes, image: Path, regions: Companions | None) -> str:
    """Slides are too large to hash, so an image counts by its files' sizes and times."""
    try:
        files = [image, *sorted(image.rglob("*"))]
        stamps = [(state.st_size, state.st_mtime_ns) for state in map(Path.stat, files)]
        drawn = regions and _content_digest(regions.require(image.name))
    except (OSError, InputError):  # The job will meet the same trouble, and report it.
        return ""
    return hashlib.sha256(recipe + repr((stamps, drawn)).encode()).hexdigest()


def _content_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
