"""`hemalum normalize`."""

from pathlib import Path

from hemalum.cli import common
from hemalum.cli.cohort import run_and_tell


def normalize(
    images: common.Images,
    /,
    *,
    out: common.OutFolder,
    target: Path | None = None,
    mpp: common.Mpp = None,
    roi: common.Roi = None,
    execution: common.ExecutionOptions = None,
) -> int:
    """Give H&E images the colours of a target.

    Parameters
    ----------
    target
        An H&E image, or the target.json of an earlier run. The default is built in.
    """
    from hemalum.pipelines.normalize import normalize_job

    with common.showing_progress():
        job = normalize_job(target=target, mpp=mpp, roi=roi)
    return run_and_tell(job, images, out, execution, lambda row: f"wrote {row['file']}")
