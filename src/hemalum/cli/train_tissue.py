"""`hemalum train tissue`."""

from pathlib import Path
from typing import Literal

from hemalum.cli.common import Images, Mpp, OutFile, say, showing_progress, warn


def train_tissue(
    images: Images,
    /,
    *,
    marks: Path,
    out: OutFile,
    mpp: Mpp = None,
    labels: Literal["classes", "objects"] | None = None,
    unmarked: Literal["background", "unknown"] | None = None,
    names: str | None = None,
    steps: int | None = None,
    seed: int = 0,
) -> None:
    """Learn named tissue classes from outlines, scribbles or label images.

    Parameters
    ----------
    marks
        A file, a folder of files named after the images, or a folder of results of `segment`.
    labels
        What the values of label images stand for. By default their shapes decide.
    unmarked
        What unmarked pixels are. By default they are background beside outlines of one class and
        in full label images, and otherwise unknown.
    names
        The classes of label images, in the order of their values, such as tumour,stroma.
    steps
        The length of the training. By default it grows with the marked area, up to some minutes.
    seed
        The same seed and marks give the same model.
    """
    from hemalum.io.documents import check_destination
    from hemalum.pipelines import train_tissue as pipeline
    from hemalum.pipelines.tissue_model import FORMAT

    check_destination(out, FORMAT)
    with showing_progress():
        training = pipeline.train_tissue(
            images,
            marks,
            mpp=mpp,
            labels=labels,
            unmarked=unmarked,
            names=[name.strip() for name in names.split(",")] if names else (),
            steps=steps,
            seed=seed,
            announce=say,
        )
    training.save(out)
    shares = ", ".join(f"{name} {share:.0%}" for name, share in training.agreement.items())
    say(f"Agreement with the marks that it was taught: {shares}.")
    for warning in training.warnings:
        warn(warning)
    say(f"Wrote {out}. Give it to `hemalum segment --model` or `hemalum count --tissue`.")
