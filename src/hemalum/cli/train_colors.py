"""`hemalum train colors`."""

from pathlib import Path

from hemalum.cli.common import Images, Mpp, OutFile, say, showing_progress, warn
from hemalum.settings.count import SUBSAMPLE, ClassifierName, CountSettings


def train_colors(
    images: Images,
    /,
    *,
    marks: Path,
    out: OutFile,
    mpp: Mpp = None,
    classifier: ClassifierName = "box",
    subsample: int = SUBSAMPLE,
    smoothing: float = CountSettings.smoothing,
) -> None:
    """Teach a colour classifier from a few marks.

    Parameters
    ----------
    marks
        A file, or a folder of files named after the images, that marks a dark, a medium and a
        light example of each of positive, negative and background.
    classifier
        Boxes in colour space, or maximum likelihood under one of four assumptions.
    subsample
        Place the boxes' walls from every so-many-th row and column. Marked pixels all count.
    smoothing
        Blur, in um, before colours are read. Count with the same value.
    """
    from hemalum.pipelines import train_colors as pipeline

    with showing_progress():
        training = pipeline.train_colors(
            images, marks, mpp=mpp, classifier=classifier, subsample=subsample, smoothing=smoothing
        )
    training.save(out)
    counts = ", ".join(f"{count:,} {name}" for name, count in training.marked.items())
    say(f"Marked pixels: {counts}.")
    say(f"Collisions (same colour, different class): {training.collisions:,}.")
    for warning in training.warnings:
        warn(warning)
    say(f"Wrote {out}. Use it with: hemalum count IMAGE -o OUT --model {out}")
