"""`hemalum train nuclei`."""

from pathlib import Path

from hemalum.cli.common import Images, Mpp, OutFile, say, showing_progress, warn


def train_nuclei(
    images: Images, /, *, marks: Path, out: OutFile, mpp: Mpp = None, steps: int | None = None
) -> None:
    """Adapt the detector to fields in which every nucleus is marked.

    Parameters
    ----------
    marks
        A file, or a folder of files named after the images, with a positive or negative point on
        every nucleus that should count. If a file has drawn regions, only they need be complete.
    steps
        How long to train. The default takes under a minute; many fields gain from more.
    """
    from hemalum.io.documents import check_destination
    from hemalum.pipelines import train_nuclei as pipeline
    from hemalum.pipelines.models import DETECTOR_FORMAT

    check_destination(out, DETECTOR_FORMAT)
    with showing_progress():
        steps = pipeline.STEPS if steps is None else steps
        training = pipeline.train_nuclei(images, marks, mpp=mpp, steps=steps)
    training.save(out)
    say(f"On {training.held_out:,} of the {training.marks:,} marks, held out from training:")
    for when, scores in ("before", training.before), ("after", training.after):
        say(f"  {when:<7} F1 {scores['f1']:.3f}, index error {scores['index_error']:.1f} points")
    if training.after["f1"] < training.before["f1"]:
        warn("The built-in detector did better. Mark more fields, or check for unmarked nuclei.")
    say(f"Wrote {out}. Use it with: hemalum count IMAGE -o OUT --model {out}")
