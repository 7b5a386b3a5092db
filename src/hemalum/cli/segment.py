"""`hemalum segment`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hemalum.cli import common
from hemalum.cli.cohort import run_and_tell, segment_headline
from hemalum.settings.segment import SegmentSettings


def segment(
    images: common.Images,
    /,
    *,
    out: common.OutFolder,
    mpp: common.Mpp = None,
    model: Path | None = None,
    roi: common.Roi = None,
    cases: common.Cases = None,
    explain: common.Explain = False,
    settings_file: common.SettingsFile = None,
    settings: Annotated[SegmentSettings | None, Parameter(name="*", group="Structures")] = None,
    execution: common.ExecutionOptions = None,
) -> int:
    """Outline ducts, nests, vessels and fat in H&E images.

    Parameters
    ----------
    model
        A file from `train tissue`, whose classes are outlined instead.
    """
    from hemalum.pipelines.jobs import segment_job

    job = segment_job(mpp=mpp, model=model, roi=roi, explain=explain, **common.keywords(settings))
    return run_and_tell(job, images, out, execution, segment_headline, cases=cases)
