"""`hemalum tune`."""

from pathlib import Path
from typing import Literal

from hemalum.cli import common
from hemalum.settings.segment import Method


def tune(
    images: common.Images,
    /,
    *,
    truth: Path,
    out: common.OutFolder,
    job: Literal["count", "segment"] | None = None,
    method: Method = "nuclei-graph",
    model: Path | None = None,
    mpp: common.Mpp = None,
    cases: common.Cases = None,
) -> None:
    """Find the settings that score best on annotated images.

    Parameters
    ----------
    truth
        A folder of files named after the images: points, outlines, label images or .mat files.
    job
        By default, positive and negative marks mean count, and any other truth means segment.
    method
        The method of segment to tune.
    model
        The model of count to tune. The default is the built-in detector.
    """
    from hemalum.pipelines import tune as pipeline

    with common.showing_progress():
        tuning = pipeline.tune(
            images, truth, job=job, method=method, model=model, mpp=mpp, cases=cases
        )
    tuning.save(out)
    best = " ".join(
        f"--{name.replace('_', '-')} {value}" for name, value in tuning.settings.items()
    )
    tuned, untuned = tuning.test[tuning.measure], tuning.test_with_defaults[tuning.measure]
    common.say(f"Best on {len(tuning.training_images)} training images: {best}")
    common.say(
        f"{tuning.measure.capitalize()} on {len(tuning.test_images)} test images: {tuned:.3f} "
        f"(with the defaults, {untuned:.3f})"
    )
    if tuned < untuned:
        common.warn("The defaults did better on the test images.")
    with_model = f"--model {model} " if model else ""
    common.say(f"Use it with: {tuning.job} {with_model}--settings {out / pipeline.SETTINGS}")
