"""`hemalum evaluate`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from hemalum.cli.common import Results, complain, say, showing_progress, stdout, warn

if TYPE_CHECKING:
    from hemalum.pipelines.evaluate import Evaluation

MEANINGS = {
    "fr": "Region score Fr",
    "fb": "Boundary score Fb",
    "pair_dice": "Dice of pixel pairs (the paper's)",
    "mask_dice": "Dice of the masks",
    "object_f1": "Object F1",
    "f1": "F1, mean of the classes",
    "f1_positive": "F1, positive",
    "f1_negative": "F1, negative",
    "truth_agreement": "Marked nuclei found alike",
    "found_agreement": "Found nuclei marked alike",
    "index_error": "Index error (points)",
    "icc": "ICC of the index",
    "index_bias": "Index bias (points)",
}


def evaluate(
    out: Results,
    /,
    *,
    truth: Path,
    versus: Path | None = None,
    mpp: float | None = None,
    json: Annotated[bool, Parameter(negative=())] = False,
) -> int:
    """Score results against the truth.

    Parameters
    ----------
    truth
        A folder of files named after the images: points, outlines, label images or .mat files.
    versus
        Another folder of results for the same images, to test the difference.
    mpp
        Micrometres per pixel, for results that record no scale.
    json
        Print everything as one JSON object.
    """
    import msgspec

    from hemalum.pipelines import evaluate as pipeline

    with showing_progress():
        evaluation = pipeline.evaluate(out, truth, versus=versus, mpp=mpp)
    if json:
        say(msgspec.json.encode(evaluation).decode())
    else:
        _show(evaluation)
        say(f"Wrote {' and '.join(map(str, evaluation.save(out)))}")
    if names := evaluation.without_truth:
        warn(f"{len(names)} of the images have no truth, such as {names[0]}.")
    for name, reason in evaluation.failed.items():
        complain(f"{name} has no result, and is left out of the scores: {reason}")
    return int(bool(evaluation.failed))


def _show(evaluation: "Evaluation") -> None:
    from rich.table import Table

    count = len(evaluation.images)
    columns = [f"{count} image{'s' * (count > 1)}", "Score", "95% interval"]
    table = Table(*columns, *["Less the other run", "p"] * bool(evaluation.versus), box=None)
    for name in filter(MEANINGS.__contains__, evaluation.overall):
        cells = [_number(evaluation.overall[name]), _span(evaluation.intervals.get(name))]
        if gap := (evaluation.versus or {}).get(name):
            cells += [_number(gap.difference, "+.3f"), _number(gap.p_value, ".2g")]
        table.add_row(MEANINGS[name], *cells)
    stdout.print(table)


def _number(value: float, style: str = ".3f") -> str:
    return format(value, style) if math.isfinite(value) else "-"


def _span(interval: tuple[float, float] | None) -> str:
    return "{:.3f} to {:.3f}".format(*interval) if interval and math.isfinite(interval[0]) else "-"
