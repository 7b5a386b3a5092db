"""What every reader returns, and the refusals that readers share."""

from collections.abc import Sequence
from dataclasses import dataclass

from hemalum.errors import InputError
from hemalum.io.images.levels import Level
from hemalum.io.images.scale import NO_SCALE, Scale

MAX_SIDE = 1_000_000
MAX_PIXELS = 200_000_000_000
"""A 75 x 25 mm slide, scanned from edge to edge at 0.1 um/px."""
MAX_PIXELS_AT_ONCE = 500_000_000
"""For a PNG, a JPEG or one compressed strip, none of which can be decoded in parts."""
JPEG_END = b"\xff\xd9"
CONVERT = "Export it as a tiled RGB OME-TIFF (QuPath: File > Export images)."


@dataclass(frozen=True, kw_only=True)
class Source:
    format: str
    levels: Sequence[Level]
    """From the finest to the coarsest."""
    scale: Scale = NO_SCALE
    offset: tuple[int, int] = (0, 0)
    has_icc_profile: bool = False
    warnings: tuple[str, ...] = ()


def check_size(name: str, width: int, height: int) -> None:
    if min(width, height) < 1:
        raise InputError(f"{name} has no pixels: it is {width} x {height}.")
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise InputError(
            f"{name} claims {width:,} x {height:,} px, more than any slide (the limits are "
            f"{MAX_SIDE:,} px a side and {MAX_PIXELS // 10**9} gigapixels). Its header is "
            "probably damaged; copy or export it again."
        )


def check_decodable(name: str, width: int, height: int) -> None:
    check_size(name, width, height)
    if width * height > MAX_PIXELS_AT_ONCE:
        raise InputError(
            f"{name} claims {width:,} x {height:,} px in one piece; the limit is "
            f"{MAX_PIXELS_AT_ONCE // 10**6} megapixels. {CONVERT}"
        )


def check_one_plane(name: str, axes: dict[str, int]) -> None:
    """Refuse when any of the axes other than y, x and colour is longer than one."""
    for axis, length in axes.items():
        if length > 1:
            planes = {"z": "focal planes", "t": "time points"}.get(axis.lower(), "images")
            raise InputError(f"{name} is a stack of {length} {planes}. Save the one to measure.")


def damaged(name: str, cause: object) -> InputError:
    return InputError(f"{name} is damaged or truncated ({cause}). Copy or export it again.")


def fluorescence(name: str, evidence: str) -> InputError:
    return InputError(
        f"{name} is a fluorescence image ({evidence}). Only brightfield RGB can be measured."
    )


def orientation_warnings(orientation: object) -> tuple[str, ...]:
    if orientation not in range(2, 9):
        return ()
    return ("the file's orientation tag is not applied: coordinates follow the stored pixels",)
