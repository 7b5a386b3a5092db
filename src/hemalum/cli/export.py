"""`hemalum export`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hemalum.cli import common


def export(
    results: common.Results,
    /,
    *,
    to: Annotated[Path | None, Parameter(name=["--out", "-o"])] = None,
    roi: common.Roi = None,
    crop: bool = True,
) -> None:
    """Write saved outlines for QuPath, however many there are.

    Parameters
    ----------
    to
        The folder for a GeoJSON file per image. The default is OUT/qupath.
    crop
        Use --no-crop if QuPath is set not to crop slides to their bounds.
    """
    from hemalum.pipelines import jobs

    for file in jobs.export(results, to or results / jobs.EXPORTS, roi=roi, crop=crop):
        common.say(f"Wrote {file}")
