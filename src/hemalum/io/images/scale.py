"""Deciding whether what a file says about its pixel size can be believed."""

import math
from typing import NamedTuple

from hemalum.errors import UsageError

MICROMETRES_PER = {
    "nm": 1e-3,
    "nanometer": 1e-3,
    "um": 1.0,
    "µm": 1.0,
    "\N{GREEK SMALL LETTER MU}m": 1.0,
    "\\u00b5m": 1.0,  # as ImageJ writes it
    "micron": 1.0,
    "microns": 1.0,
    "micrometer": 1.0,
    "mm": 1e3,
    "millimeter": 1e3,
    "cm": 1e4,
    "centimeter": 1e4,
    "inch": 25_400.0,
    "m": 1e6,
    "meter": 1e6,
}
FINEST_MPP = 0.01
COARSEST_MPP = 50.0
COARSEST_DPI_MPP = 10.0
"""Resolution tags mostly hold a screen's or a printer's setting, which reaches 2400 dpi."""
SQUARE_TOLERANCE = 0.02


class Scale(NamedTuple):
    """A pixel size in um and where it came from, or None and the reason."""

    mpp: float | None
    source: str


NO_SCALE = Scale(None, "it records none")


def check_given_mpp(mpp: float | None) -> None:
    if mpp is not None and not FINEST_MPP <= mpp <= COARSEST_MPP:
        raise UsageError(
            f"--mpp is {mpp:g}, but must lie between {FINEST_MPP:g} and {COARSEST_MPP:g} um per "
            "pixel: about 0.25 for a 40x scan, 0.5 for 20x."
        )


def stated_scale(x: float, y: float, unit: str, source: str) -> Scale:
    """The scale from a pixel's width and height in microscopy metadata."""
    if unit.lower() not in MICROMETRES_PER:
        return NO_SCALE
    x, y = (side * MICROMETRES_PER[unit.lower()] for side in (x, y))
    if not (FINEST_MPP <= x <= COARSEST_MPP and FINEST_MPP <= y <= COARSEST_MPP):
        return Scale(None, f"its {source} would mean {x:.3g} um/px")
    if not math.isclose(x, y, rel_tol=SQUARE_TOLERANCE):
        return Scale(None, f"its pixels are not square: {x:.3g} by {y:.3g} um")
    return Scale(float(f"{(x + y) / 2:.6g}"), source)


def dpi_scale(x_dpi: float, y_dpi: float) -> Scale:
    """The scale from a general resolution tag."""
    if not (x_dpi > 1 and y_dpi > 1):
        return NO_SCALE
    mpp = MICROMETRES_PER["inch"] / x_dpi
    if mpp > COARSEST_DPI_MPP:
        return Scale(None, f"its {x_dpi:.0f} dpi tag would mean {mpp:.0f} um/px")
    return stated_scale(1 / x_dpi, 1 / y_dpi, "inch", "resolution tag")
