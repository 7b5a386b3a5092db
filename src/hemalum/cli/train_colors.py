"""`hemalum train colors`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hemalum.cli.common import Images, Mpp, OutFile, keywords, say, showing_progress, warn
from hemalum.settings.count import ColorOptions


def train_colors(
    images: Images,
    /,
    *,
    marks: Path,
    out: OutFile,
    mpp: Mpp = None,
    options: Annotated[ColorOptions | None, Parameter(name="*")] = None,
) -> None:
    """Teach a colour classifier from a few marks.

    Parameters
    ----------
    marks
        A file, or a folder of files named after the images, that marks a dark, a medium and a
        light example of each of positive, negative and background.
    """
    from hemalum.pipelines import train_colors as pipeline

    with showing_progress():
        training = pipeline.train_colors(images, marks, mpp=mpp, **keywords(options))
    training.save(out)
    counts = ", ".join(f"{count:,} {name}" for name, count in training.marked.items())
    say(f"Marked pixels: {counts}.")
    say(f"Collisions (same colour, different class): {training.collisions:,}.")
    for warning in training.warnings:
        warn(warning)
    say(f"Wrote {out}. Use it with: hemalum count IMAGE -o OUT --model {out}")
