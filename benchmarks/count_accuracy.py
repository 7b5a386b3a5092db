"""Accuracy of `count` on the annotated Ki-67 sets.

python benchmarks/count_accuracy.py DATA [--train]

With --train, it instead trains on every other field of ki67-breast and scores the rest.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

import hemalum
from hemalum.evaluation.nuclei import score_nuclei
from hemalum.io.images.opening import find_images
from hemalum.pipelines.scoring import tally_centres

SETS = ("ki67-breast", "ki67-pancreas", "ki67-camera")


def score(folder, files, mpp, model=None, auto=False):
    tallies = []
    for file in files:
        nuclei = hemalum.count(file, mpp="auto" if auto else mpp, model=model).nuclei
        centres, truth = (
            np.column_stack([nuclei["x"], nuclei["y"]]),
            folder / f"truth/{file.stem}.csv",
        )
        image = hemalum.open_image(file, mpp=mpp)
        tallies.append(tally_centres(centres, nuclei["class"] == "positive", truth, image))
    scores = score_nuclei(tallies)
    return np.array([scores["f1"], scores["index_error"]])


def largest_turn(files, mpp):
    """By how many points turning or mirroring the fields moves their pooled index."""
    pixels = [(image := hemalum.open_image(file)).read(image.box()).rgb for file in files]
    indices = []
    for view in (np.asarray, np.rot90, np.fliplr, np.flipud, lambda rgb: rgb[::-1, ::-1]):
        results = [hemalum.count(view(rgb), mpp=mpp) for rgb in pixels]
        positive = sum(result.positive for result in results)
        indices.append(100 * positive / (positive + sum(result.negative for result in results)))
    return np.abs(np.array(indices) - indices[0]).max()


def main(data):
    print("set             F1   index error | with --mpp auto | moved by turning")
    rows = []
    for name in SETS:
        folder, files = data / name, find_images([data / name / "images"])
        mpp = json.loads((folder / "set.json").read_text())["mpp"]
        rows.append(
            [
                *score(folder, files, mpp),
                *score(folder, files, mpp, auto=True),
                largest_turn(files, mpp),
            ]
        )
        print(ROW.format(name, *rows[-1]))
    print(ROW.format("mean", *np.mean(rows, axis=0)))


def train(folder):
    files = find_images([folder / "images"])
    mpp = json.loads((folder / "set.json").read_text())["mpp"]
    for taught, tested in (files[::2], files[1::2]), (files[1::2], files[::2]):
        start = time.perf_counter()
        training = hemalum.train_nuclei(taught, folder / "truth", mpp=mpp)
        print(f"trained on {len(taught)} fields in {time.perf_counter() - start:.0f} s")
        for name, model in ("built in", None), ("trained", training.detector):
            print("  {:<9} {:.3f} {:5.1f}".format(name, *score(folder, tested, mpp, model)))


ROW = "{:<14} {:.3f} {:5.1f}       | {:.3f} {:5.1f}     | {:.2f}"

if __name__ == "__main__":
    if "--train" in sys.argv:
        train(Path(sys.argv[1]) / SETS[0])
    else:
        main(Path(sys.argv[1]))
