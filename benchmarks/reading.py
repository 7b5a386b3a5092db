"""Reading a slide and writing results, each as a multiple of OpenSlide's time to read it.

python benchmarks/reading.py SLIDE [--workers N] [--cpu]
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from openslide import OpenSlide
from timing import best_time

from hemalum.io.geojson import Features, ring_polygons, write_geojson
from hemalum.io.images.opening import open_image
from hemalum.io.pyramid import LabelPyramid, RgbPyramid

SIDE = 2048
NUCLEI, CORNERS = 100_000, 24


def read_with_openslide(path, run):
    with OpenSlide(path) as slide:

        def read(box):
            slide.read_region(box[:2], 0, box.shape[::-1])

        list(run(read, open_image(path).box().split(SIDE)))


def read(path, run, downsample):
    image = open_image(path)
    boxes = image.box(downsample).split(round(SIDE / downsample))
    list(run(lambda box: image.read(box, downsample).rgb.size, boxes))


def copy(path, run, out):
    image = open_image(path)
    pyramid = RgbPyramid(image.width, image.height, image.mpp)
    blocks = run(lambda box: pyramid.encode(box, image.read(box).rgb), pyramid.blocks(SIDE))
    pyramid.write(out / "copy.tif", blocks)


def label_writer(path, run, out):
    """Labels of the darker half of the slide, at a quarter of its resolution."""
    image = open_image(path)
    grid = image.box(4)
    green = cv2.GaussianBlur(image.read(grid, 4).rgb[..., 1], (0, 0), 6)
    count, labels = cv2.connectedComponents((green < np.median(green)).view(np.uint8))
    pyramid = LabelPyramid(image.width, image.height, image.mpp, count)

    def encode(box):
        return pyramid.encode(box, labels[box.scaled(1 / 4).within(grid)], downsample=4)

    return lambda: pyramid.write(out / "labels.tif", run(encode, pyramid.blocks(SIDE)))


def outline_writer(out):
    random = np.random.default_rng(0)
    angles = np.linspace(0, 2 * np.pi, CORNERS, endpoint=False)
    ring = 8 * np.column_stack([np.cos(angles), np.sin(angles)])
    points = (random.uniform(0, 20_000, (NUCLEI, 1, 2)) + ring).reshape(-1, 2).astype(np.float32)
    measurements = {f"Measurement {i}": random.random(NUCLEI) for i in range(8)}

    def write():
        polygons = ring_polygons(points, np.arange(NUCLEI + 1) * CORNERS)
        nuclei = Features(polygons, "detection", ["Positive"] * NUCLEI, None, measurements)
        write_geojson(out / "nuclei.geojson", [nuclei])

    return write


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slide", type=Path)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--cpu", action="store_true", help="measure CPU time, on a busy machine")
    options = parser.parse_args()
    path, clock = options.slide, time.process_time if options.cpu else time.perf_counter
    cv2.setNumThreads(1)
    with ThreadPoolExecutor(options.workers) as pool, tempfile.TemporaryDirectory() as folder:
        run, out = pool.map, Path(folder)
        jobs = {
            "OpenSlide, level 0 (R)": lambda: read_with_openslide(path, run),
            **{f"read at 1/{d}": lambda d=d: read(path, run, d) for d in (1, 1.6, 2, 4)},
            "read, and write an RGB pyramid": lambda: copy(path, run, out),
            "write labels.tif": label_writer(path, run, out),
            f"write {NUCLEI:,} nuclei as GeoJSON": outline_writer(out),
        }
        reference = None
        for name, job in jobs.items():
            seconds = best_time(job, repeats=1, clock=clock)
            reference = reference or seconds
            print(f"{name:<36}{seconds:6.2f} s{seconds / reference:7.2f} R")


if __name__ == "__main__":
    main()
