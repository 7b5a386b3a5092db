"""What a result records of how it was made. It is also written as run.json."""

import hashlib
from typing import Any

import msgspec

from hemalum import __version__

COUNT, SEGMENT = "count", "segment"


class Run(msgspec.Struct, kw_only=True):
    format: str = "hemalum-run"
    version: int = 1
    hemalum: str = __version__
    job: str
    source: str | None
    signature: str = ""
    """Tells the image from others of its name and size."""
    image: dict[str, Any]
    mpp: float
    mpp_is_estimated: bool = False
    white: list[float]
    stains: dict[str, float]
    settings: dict[str, Any]
    models: dict[str, str] = {}
    """Each model's file name and SHA-256, by its role."""
    warnings: list[str] = []
    downsample: float
    """How many full-resolution pixels wide a pixel of the stored rasters is."""
    regions: dict[str, str] = {}
    """Well-known text in full-resolution pixels, by name; likewise the next."""
    measured: str | None = None
    """The area that was read, if it was not the whole image."""
    classes: list[str] = []
    """The tissue classes that a user taught."""
    cutoff: float | None = None
    """The cut-off on positivity that applies unless the settings give a threshold."""
    min_area: float = 0.0


def settings_id(*recipe: Any) -> str:
    """A short name that is the same for the same version and recipe."""
    encoded = msgspec.json.encode([__version__, recipe], order="sorted")
    return f"s{hashlib.sha256(encoded).hexdigest()[:7]}"
