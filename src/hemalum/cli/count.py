"""`hemalum count`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from hemalum.cli import common
from hemalum.cli.cohort import count_headline, run_and_tell
from hemalum.settings.count import CountSettings
from hemalum.settings.scores import ScoreSettings


def count(
    images: common.Images,
    /,
    *,
    out: common.OutFolder,
    mpp: float | Literal["auto"] | None = None,
    model: Path | None = None,
    tissue: Path | None = None,
    roi: common.Roi = None,
    cases: common.Cases = None,
    explain: common.Explain = False,
    settings_file: common.SettingsFile = None,
    settings: Annotated[CountSettings | None, Parameter(name="*", group="Nuclei")] = None,
    scoring: Annotated[ScoreSettings | None, Parameter(name="*", group="Scores")] = None,
    execution: common.ExecutionOptions = None,
) -> int:
    """Count positive and negative nuclei in IHC images.

    Parameters
    ----------
    mpp
        Micrometres per pixel, for files with no scale or a wrong one. For a photo with no scale,
        "auto" estimates it from the nuclei.
    model
        A file from `train nuclei` or `train colors`. The default is the built-in detector.
    tissue
        A file from `train tissue`, to get the index of each tissue class.
    """
    from hemalum.pipelines.jobs import count_job

    options = common.keywords(settings, scoring)
    job = count_job(mpp=mpp, model=model, tissue=tissue, roi=roi, explain=explain, **options)
    return run_and_tell(job, images, out, execution, count_headline, cases=cases)
