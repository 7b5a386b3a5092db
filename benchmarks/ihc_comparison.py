"""The IHC paper's comparisons, and the accuracy of colour models.

    python benchmarks/ihc_comparison.py DATA

DATA holds a folder per set, with set.json ({"task": "count", "mpp": ...}), images/, truth/ and
marks/. The paper's experiments run on the set with the most images. Prints Markdown tables.
"""

import json
import sys
import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import get_args

import cv2
import numpy as np
import shapely
from scipy.spatial import KDTree
from scipy.stats import wilcoxon
from timing import best_time

from hemalum.evaluation.nuclei import pool_tallies, score_nuclei
from hemalum.io.annotations.annotation import Annotation
from hemalum.io.images.opening import find_images, open_image
from hemalum.io.marks import Marks, pair_marks
from hemalum.io.truth import read_nuclei
from hemalum.nuclei.colors.finder import fit_classifier
from hemalum.nuclei.colors.light import balance
from hemalum.nuclei.colors.likelihood import average_colour_distance
from hemalum.nuclei.colors.references import References
from hemalum.pipelines.marked_colors import MPP, look_at, marked_colours
from hemalum.pipelines.scoring import tally_centres
from hemalum.pipelines.train_colors import fit_color_finder, train_colors
from hemalum.settings.count import CountSettings, Likelihood

PAPER_TRAINING = {"space": "rgb", "smoothing": 0.0, "subsample": 1, "darker": False}
PAPER_COUNTING = CountSettings(
    smoothing=0, cut_seams=False, fill_holes=False, cut_notches=False, min_area=0
)
PAPER_SHAPE = (572, 756)
MARK_RADIUS_UM = 2.0
CLEARANCE_UM = 8.0
"""Between a background mark and every nucleus."""

cpu_time = partial(best_time, clock=time.process_time)


@dataclass
class Field:
    path: Path
    truth: Path
    mpp: float

    def __post_init__(self):
        self.image = open_image(self.path, mpp=self.mpp)
        self.downsample = MPP / self.mpp
        self.rgb = self.image.read(self.image.box(self.downsample), self.downsample).rgb
        self.white = look_at(self.image).white

    def tally(self, finder, settings):
        found = finder.find(self.rgb, self.white, settings)
        positive = found.positivity >= finder.cutoff
        return tally_centres(found.centres * self.downsample, positive, self.truth, self.image)

    def marks(self, shrink=1.0):
        """A dark, a medium and a light example of each class, placed by rule from the truth."""
        size = self.image.width, self.image.height
        places = read_nuclei(self.truth)
        anywhere = np.random.default_rng(0).uniform(0, size, (1000, 2))
        clearance = KDTree(np.vstack(list(places.values()))).query(anywhere)[0] * self.mpp
        places["background"] = anywhere[clearance > CLEARANCE_UM]
        brightness, radius = cv2.blur(self.rgb.mean(axis=2), (7, 7)), MARK_RADIUS_UM / self.mpp
        annotations = []
        for name, points in places.items():
            x, y = (points.clip(0, np.subtract(size, 1)) / self.downsample).astype(int).T
            ranked = points[np.argsort(brightness[y, x])]
            for share in (0.2, 0.5, 0.8):
                point = shapely.Point(ranked[int(share * len(ranked))] / shrink)
                annotations.append(Annotation(geometry=point, label=name, radius=radius / shrink))
        return Marks(self.truth, tuple(round(side / shrink) for side in size), annotations)


def read_sets(data):
    sets = {}
    for about in sorted(data.glob("*/set.json")):
        facts, folder = json.loads(about.read_text()), about.parent
        if facts["task"] == "count":
            pairs = pair_marks(find_images([folder / "images"]), folder / "truth")
            sets[folder] = [Field(image, truth, facts["mpp"]) for image, truth in pairs]
    return sets


def show(title, header, rows):
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |")


def with_p(values, others, style):
    """A mean, with Wilcoxon's p for its difference from `others`, image by image."""
    text = format(np.mean(values), style)
    return text if values is others else f"{text} (p {wilcoxon(values, others).pvalue:.2g})"


def accuracy(sets):
    default = CountSettings()
    variants = {
        "Defaults": ({}, default),
        "`--space rgb`": ({"space": "rgb"}, default),
        "`--no-darker`": ({"darker": False}, default),
        "`--no-cut-seams`": ({}, replace(default, cut_seams=False)),
        "`--no-fill-holes`": ({}, replace(default, fill_holes=False)),
        "`--no-cut-notches`": ({}, replace(default, cut_notches=False)),
        **{f"`--classifier {n}`": ({"classifier": n}, default) for n in get_args(Likelihood)},
        "The paper's settings": (PAPER_TRAINING, PAPER_COUNTING),
        "The same with `--min-area 10`": (PAPER_TRAINING, replace(PAPER_COUNTING, min_area=10)),
    }
    rows = []
    for name, (options, settings) in variants.items():
        scores = []
        for folder, fields in sets.items():
            model = train_colors(folder / "images", folder / "marks", mpp=fields[0].mpp, **options)
            scores.append(score_nuclei([field.tally(model.finder, settings) for field in fields]))
        cells = [f"{score['f1']:.3f} / {score['index_error']:.1f}" for score in scores]
        rows.append([name, *cells, f"{np.mean([score['f1'] for score in scores]):.3f}"])
    show("F1 / index error, from each set's marks", ["", *(f.name for f in sets), "Mean F1"], rows)


def classifier_tables(fields):
    """Tables 1 to 3. Times are for an image of the paper's size, and include the colour table."""
    colours = [balance(field.rgb, field.white) for field in fields]
    marked = [list(marked_colours(field.image, field.marks(), 0)) for field in fields]
    missing = np.subtract((*PAPER_SHAPE, 3), colours[0].shape).clip(0)
    timed = np.pad(colours[0], [(0, n) for n in missing], mode="symmetric")
    timed = timed[: PAPER_SHAPE[0], : PAPER_SHAPE[1]].copy()

    def fit(name, step, image, blocks):
        sample = image[::step, ::step].reshape(-1, 3)
        classifier = fit_classifier(name, sample, References.tally(blocks))
        classifier.classify(sample[:1])
        return classifier

    rows, boxes = [], None
    for name, step in [("box", 1), ("box", 4), *((name, 1) for name in get_args(Likelihood))]:
        classifiers = [fit(name, step, *pair) for pair in zip(colours, marked, strict=True)]
        distances = [
            np.mean([average_colour_distance(image, c.classify(image)) for c in classifiers])
            for image in colours
        ]
        boxes = boxes or distances
        training = cpu_time(partial(fit, name, step, timed, marked[0]))
        classifying = cpu_time(partial(classifiers[0].classify, timed))
        times = [f"{1000 * seconds:.2f}" for seconds in (training, classifying)]
        rows.append(
            [name + ", subsampled 4 x 4" * (step > 1), with_p(distances, boxes, ".1f"), *times]
        )
    header = ["Classifier", "Average colour distance", "Training (ms)", "Classifying (ms)"]
    show(f"Tables 1 to 3, on {len(fields)} fields", header, rows)


def every_classifier_on_every_image(fields):
    """Section 3.2: Figs. 9 to 11, as means over the images."""
    rows, styles = [], {"truth_agreement": ".3f", "found_agreement": ".3f", "index_error": ".1f"}
    for title, options, settings in [
        ("Paper's settings", PAPER_TRAINING, PAPER_COUNTING),
        ("Defaults", {}, CountSettings()),
    ]:
        boxes = None
        for name in ("box", "general"):
            finders = [
                fit_color_finder([(f.image, f.marks())], classifier=name, **options) for f in fields
            ]
            tallies = np.array(
                [[[f.tally(finder, settings)] for f in fields] for finder in finders]
            )
            scores = {k: np.nan_to_num(v).mean(axis=0) for k, v in pool_tallies(tallies).items()}
            boxes = boxes or scores
            rows.append(
                [f"{title}, {name}", *(with_p(scores[k], boxes[k], styles[k]) for k in styles)]
            )
    header = [
        "",
        "Marked found alike (Fig. 9)",
        "Found marked alike (Fig. 10)",
        "Index error (Fig. 11)",
    ]
    show(f"Each of {len(fields)} classifiers on each of {len(fields)} fields", header, rows)


if __name__ == "__main__":
    if len(sys.argv) != 2 or not (sets := read_sets(Path(sys.argv[1]))):
        raise SystemExit(__doc__)
    cv2.setNumThreads(1)
    accuracy(sets)
    largest = max(sets.values(), key=len)
    classifier_tables(largest)
    every_classifier_on_every_image(largest)
