"""Time and memory of whole commands on slides, in units of R.

python benchmarks/slides.py HE_SLIDE IHC_SLIDE COLOUR_MODEL [options for every command]

R is the time to read level 0 through OpenSlide with two threads, in the same run.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import openslide

from hemalum.geometry.box import Box


def reading_time(path):
    with openslide.OpenSlide(path) as slide, ThreadPoolExecutor(2) as pool:
        start = time.perf_counter()
        boxes = Box(0, 0, *slide.dimensions).split(2048)
        for _ in pool.map(lambda box: slide.read_region(box[:2], 0, box.shape[::-1]).size, boxes):
            pass
        return time.perf_counter() - start


def run(*words):
    """Seconds, and peak memory in GB (as Linux reports it)."""
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        line = [sys.executable, "-m", "hemalum", *words, "-o", out]
        process = subprocess.Popen(line, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"{words} failed")
        return time.perf_counter() - start, usage.ru_maxrss / 1e6


def main(he, ihc, model, *options):
    reading = {slide: reading_time(slide) for slide in (he, ihc)}
    print("R is {:.1f} s for H&E and {:.1f} s for IHC".format(*reading.values()))
    for job, slide, *more in (
        ("segment", he),
        ("count", ihc, "--model", model),
        ("count", ihc),
        ("normalize", he),
    ):
        seconds, memory = run(job, slide, *more, *options)
        name = " ".join([job, *more[:1]])
        print(
            f"{name:<14} {seconds:6.1f} s  {seconds / reading[slide]:4.1f} R  {memory:.2f} GB",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
