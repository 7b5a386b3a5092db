"""`train tissue` on a set with a label per object, from full outlines and from scribbles.

    python benchmarks/train_tissue.py FOLDER [outlines] [scribbles] [--seed N] [--third N]

The folder holds images/, truth/ and set.json. The command runs in a process of its own, so its
times include the imports and JAX's compilation. The random forest needs scikit-learn.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import hemalum
from hemalum.evaluation.structures import score_structures
from hemalum.io.images.opening import find_images, open_image
from hemalum.io.label_images import read_label_image

SCRIBBLED_FIELDS, SCRIBBLED_SHARE = 5, 0.02
STROKE_WIDTH, STROKE_STEP, STROKE_STEPS = 5, 8, 8
GLAND, STROMA = 1, 2


def train(images, marks, model, mpp, *options):
    command = [sys.executable, "-m", "hemalum", "train", "tissue", *images, "--marks", marks]
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([*command, "-o", model, "--mpp", str(mpp), *options], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"Trained in {cpu:.0f} s of CPU, {time.perf_counter() - start:.0f} s on the clock")
    return lambda path: hemalum.segment(path, mpp=mpp, model=model).labels


def scribble(truth, random):
    """Wandering strokes from random places, each kept to the class in which it starts."""
    classes = np.where(truth > 0, GLAND, STROMA).astype(np.uint8)
    marks = np.zeros_like(classes)
    while np.mean(marks > 0) < SCRIBBLED_SHARE:
        start = random.integers(truth.shape[::-1])
        angles = random.uniform(0, 2 * np.pi) + random.normal(0, 0.3, STROKE_STEPS).cumsum()
        steps = STROKE_STEP * np.column_stack([np.cos(angles), np.sin(angles)])
        path = np.vstack([start, start + steps.cumsum(axis=0)]).astype(np.int32)
        stroke = cv2.polylines(np.zeros_like(marks), [path], False, 1, STROKE_WIDTH)
        kind = classes[start[1], start[0]]
        marks[(stroke > 0) & (classes == kind)] = kind
    return marks


def random_forest(images, scribbles):
    """As in scikit-image's example of trainable segmentation; a gland is a connected part."""
    from skimage import feature, future, measure
    from sklearn.ensemble import RandomForestClassifier

    def describe(path):
        image = open_image(path)
        rgb = image.read(image.box()).rgb
        return feature.multiscale_basic_features(
            rgb, edges=False, sigma_min=1, sigma_max=16, channel_axis=-1, workers=1
        )

    rows = [describe(path)[marks > 0] for path, marks in zip(images, scribbles, strict=True)]
    forest = RandomForestClassifier(50, max_depth=10, max_samples=0.05, random_state=0)
    forest.fit(np.concatenate(rows), np.concatenate([marks[marks > 0] for marks in scribbles]))
    return lambda path: measure.label(future.predict_segmenter(describe(path), forest) == GLAND)


def report(title, find, images, truths):
    scores = [score_structures(truths[path], find(path)) for path in images]
    fr, fb = np.mean([(each["fr"], each["fb"]) for each in scores], axis=0)
    print(f"{title}, {len(images)} fields: Fr {fr:.3f}, Fb {fb:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*", default=["outlines", "scribbles"])
    parser.add_argument("--seed", type=int, default=0, help="of the scribbles")
    parser.add_argument("--third", type=int, default=2, choices=range(3), help="to hold out")
    arguments = parser.parse_args()
    folder, random = arguments.folder, np.random.default_rng(arguments.seed)
    mpp = json.loads((folder / "set.json").read_text())["mpp"]
    images = find_images([folder / "images"])
    truths = {path: read_label_image(folder / "truth" / f"{path.stem}.png") for path in images}
    unseen = images[arguments.third :: 3]
    taught = [path for path in images if path not in unseen]
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch) / "model.json"
        if "outlines" in arguments.cases:
            report("Outlines, unseen", train(taught, folder / "truth", model, mpp), unseen, truths)
        if "scribbles" in arguments.cases:
            few = [taught[i] for i in random.choice(len(taught), SCRIBBLED_FIELDS, replace=False)]
            scribbles = [scribble(truths[path], random) for path in few]
            for path, marks in zip(few, scribbles, strict=True):
                cv2.imwrite(f"{scratch}/{path.stem}.png", marks)
            ours = train(few, scratch, model, mpp, "--names", "gland,stroma")
            for name, find in ("hemalum", ours), ("random forest", random_forest(few, scribbles)):
                report(f"Scribbles, {name}, scribbled", find, few, truths)
                report(f"Scribbles, {name}, unseen", find, unseen, truths)


if __name__ == "__main__":
    main()
