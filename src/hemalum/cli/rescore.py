"""`hemalum rescore`."""

from hemalum.cli import common
from hemalum.cli.cohort import conclude, count_headline, segment_headline, tell
from hemalum.settings.scores import Category


def rescore(
    out: common.Results,
    /,
    *,
    threshold: float | None = None,
    roi: common.Roi = None,
    cases: common.Cases = None,
    category: Category | None = None,
    moderate: float | None = None,
    strong: float | None = None,
) -> int:
    """Get new figures from saved results, without detecting again.

    Parameters
    ----------
    threshold
        The cut-off on positivity; for color-stats, on the strength of contours.
    category
        Also give the index's band.
    moderate
        The DAB optical density from which a positive nucleus is 2+.
    strong
        The DAB optical density from which a positive nucleus is 3+.
    """
    from hemalum.pipelines import jobs

    given = {"threshold": threshold, "category": category, "moderate": moderate, "strong": strong}
    changes = {name: value for name, value in given.items() if value is not None}
    with common.showing_progress():
        entries = jobs.rescore(out, roi=roi, cases=cases, **changes)
    for entry in entries:
        tell(entry, lambda row: (count_headline if "index" in row else segment_headline)(row))
    return conclude(entries, out)
