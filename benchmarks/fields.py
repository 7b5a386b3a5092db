"""Speed on real fields, as ratios to the scikit-image recipe in the same run.

python benchmarks/fields.py DATA [--folder]

With --folder, it instead times one command on 500 fields.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from timing import best_time, real_field, skimage_recipe

import hemalum

QUPATH_PER_RECIPE = 3.9


def command(*words):
    subprocess.run(
        [sys.executable, "-m", "hemalum", *map(str, words)], check=True, capture_output=True
    )


def functions(data):
    he = real_field(data / "breast-fields/images/A03_6.jpg", 0.467)
    ihc = real_field(data / "ki67-camera/images/high.jpg", 0.11)
    marked = data / "ki67-camera/images", data / "ki67-camera/marks"
    box = hemalum.train_colors(*marked, mpp=0.11).finder
    recipe = best_time(lambda: skimage_recipe(ihc))
    print(f"2048 px at 0.5 um/px; the recipe takes {recipe:.3f} s")
    for name, work in {
        "segment": lambda: hemalum.segment(he, mpp=0.5).structures,
        "segment, color-stats": lambda: (
            hemalum.segment(he, mpp=0.5, method="color-stats").structures
        ),
        "count, box model": lambda: hemalum.count(ihc, mpp=0.5, model=box).nuclei,
        "count, one core": lambda: hemalum.count(ihc, mpp=0.5, workers=1).nuclei,
        "count": lambda: hemalum.count(ihc, mpp=0.5).nuclei,
        "train colors": lambda: hemalum.train_colors(*marked, mpp=0.11),
    }.items():
        seconds = best_time(work)
        qupath = QUPATH_PER_RECIPE * recipe / seconds
        print(f"{name:<22} {seconds:.3f} s  {recipe / seconds:4.1f}x recipe  {qupath:4.1f}x QuPath")
    return he, ihc


def commands(he, ihc, scratch):
    print(f"--help                 {best_time(lambda: command('--help')):.2f} s")
    for job, rgb in ("segment", he), ("count", ihc), ("normalize", he):
        Image.fromarray(rgb).save(scratch / "field.jpg", quality=95)

        def run(job=job):
            command(job, scratch / "field.jpg", "--mpp", 0.5, "-o", tempfile.mkdtemp(dir=scratch))

        print(f"{job + ' command':<22} {best_time(run, repeats=3):.2f} s")


def folder(data, scratch):
    """The fields' own time is that of warm calls, one after another, with their files saved."""
    rgb, random = real_field(data / "ki67-camera/images/high.jpg", 0.11), np.random.default_rng(0)
    (scratch / "in").mkdir()
    for number, (y, x) in enumerate(random.integers(0, 1400, (500, 2))):
        Image.fromarray(rgb[y : y + 640, x : x + 640]).save(
            scratch / f"in/{number}.jpg", quality=95
        )
    files = sorted((scratch / "in").iterdir())[:25]

    def alone():
        for file in files:
            hemalum.count(file, mpp=0.5).save(tempfile.mkdtemp(dir=scratch))

    warm, start = best_time(alone, repeats=2) * 500 / len(files), time.perf_counter()
    command("count", scratch / "in", "--mpp", 0.5, "-o", scratch / "out")
    seconds = time.perf_counter() - start
    print(f"500 fields of 640 px: {seconds:.1f} s, {seconds / warm:.2f}x their warm time")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        if "--folder" in sys.argv:
            folder(Path(sys.argv[1]), Path(name))
        else:
            commands(*functions(Path(sys.argv[1])), Path(name))
