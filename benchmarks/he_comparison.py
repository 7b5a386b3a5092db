"""The H&E paper's comparison: both methods beside the rivals that libraries offer.

    python benchmarks/he_comparison.py DATA

DATA holds a folder per set, with set.json ({"task": "segment", "mpp": ...}), images/ and truth/.
The layouts in paper/truth-only/, if present, are drawn as phantoms. Each method is tuned, by the
mean of Fr and Fb, on every fourth image of a set and scored on the others; a lone image is cut in
half. Prints Markdown tables.
"""

import json
import sys
import warnings
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage, stats
from skimage import color, filters, graph, segmentation
from structures_accuracy import TILE_MPP, phantoms

import hemalum
from hemalum.evaluation.structures import boundary_score, mask_dice, region_score
from hemalum.io.images.opening import find_images, open_image
from hemalum.io.truth import read_structures
from hemalum.pipelines.segment import with_threshold
from hemalum.structures.kinds import Kind
from hemalum.structures.morphology import rescale

TRAINING_STEP = 4
TUNING_SIDE = 300
"""Labels are thinned to about this size while tuning; test scores use every pixel."""


@dataclass
class Case:
    rgb: np.ndarray
    mpp: float
    truth: np.ndarray
    results: dict = field(default_factory=dict)

    def segment(self, **settings):
        key = str(settings)
        if key not in self.results:
            self.results[key] = hemalum.segment(self.rgb, mpp=self.mpp, **settings)
        return self.results[key]

    def at(self, mpp):
        return rescale(self.rgb, self.mpp, max(mpp, self.mpp))


def nuclei_graph(case, detail=20):
    return case.segment(detail=detail).labels


def color_stats(case, detail=20, threshold=None, paper=False):
    result = case.segment(method="color-stats", detail=detail, paper=paper)
    return (result if threshold is None else with_threshold(result, threshold)).labels


def combined(case, detail, threshold):
    """The contours of color-stats, with the structures of nuclei-graph as the votes."""
    voter = case.segment(detail=detail)
    kinds = np.array(voter.store.get("kinds", list[int]), np.uint8)
    kinds[kinds == Kind.DUCT] = Kind.NEST
    result = with_threshold(case.segment(method="color-stats", detail=detail, paper=False), 1)
    votes = resized(kinds[voter.labels], result.grid.shape)
    for box in result.store.boxes("votes"):
        result.store.put("votes", box, votes[box.within(result.grid)])
    return with_threshold(result, threshold).labels


def egb(case, mpp, scale, sigma, min_size):
    return segmentation.felzenszwalb(case.at(mpp), scale, sigma, min_size) + 1


def normalised_cuts(case, compactness, cut):
    rgb = case.at(TILE_MPP)
    superpixels = segmentation.slic(rgb, 120, compactness, sigma=2)
    similarities = graph.rag_mean_color(rgb, superpixels, mode="similarity")
    return graph.cut_normalized(superpixels, similarities, cut, rng=0) + 1


def mean_shift(case, radius, min_size):
    """OpenCV finds the modes; equal ones are then joined, and small regions absorbed."""
    modes = cv2.pyrMeanShiftFiltering(cv2.GaussianBlur(case.at(TILE_MPP), (0, 0), 1), 7, radius)
    return segmentation.felzenszwalb(modes, 100, 0, min_size) + 1


def smoothed_threshold(case, sigma, fill, white):
    """Blurred haematoxylin above Otsu's threshold, and white blobs as structures of their own."""
    rgb = case.at(1)
    stain = ndimage.gaussian_filter(color.rgb2hed(rgb)[..., 0], sigma / max(1, case.mpp))
    nests = stain > filters.threshold_otsu(stain)
    labels, count = ndimage.label(ndimage.binary_fill_holes(nests) if fill else nests)
    if white:
        is_white = ndimage.gaussian_filter(rgb.min(axis=2), 8 / max(1, case.mpp)) > 215
        labels = np.where(is_white & (labels == 0), ndimage.label(is_white)[0] + count, labels)
    return labels


DETAILS, THRESHOLDS, BOTH = (5, 8, 12, 20), (0.2, 0.3, 0.45), (False, True)
METHODS = {
    "color-stats": (color_stats, {"detail": DETAILS, "threshold": THRESHOLDS}),
    "color-stats, defaults": (color_stats, {}),
    "color-stats, no contours": (color_stats, {"detail": DETAILS, "threshold": [1]}),
    "color-stats, `paper`": (color_stats, {"paper": [True], "threshold": (0.1, 0.15, 0.2, 0.3)}),
    "nuclei-graph": (nuclei_graph, {"detail": DETAILS}),
    "nuclei-graph, defaults": (nuclei_graph, {}),
    "Both combined": (combined, {"detail": DETAILS, "threshold": THRESHOLDS}),
    "EGB": (
        egb,
        {"mpp": (2, 4), "scale": (100, 300, 1000), "sigma": (0.8, 2), "min_size": (20, 300)},
    ),
    "Normalised cuts": (normalised_cuts, {"compactness": (3, 15), "cut": (0.001, 0.1)}),
    "Mean shift": (mean_shift, {"radius": (15, 30), "min_size": (30, 500)}),
    "Smoothed threshold": (smoothed_threshold, {"sigma": (3, 6, 12), "fill": BOTH, "white": BOTH}),
}
PARTITIONS = (egb, normalised_cuts, mean_shift)
"""These call nothing background."""


def resized(labels, shape):
    return cv2.resize(
        labels.astype(np.int32), shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT
    ).astype(labels.dtype)


def score(case, labels, step=1):
    pair = case.truth[::step, ::step], resized(labels, case.truth.shape)[::step, ::step]
    return [measure(*pair) for measure in (region_score, boundary_score, mask_dice)]


def tune(method, grid, training):
    def merit(settings):
        rows = [
            score(case, method(case, **settings), -(-max(case.truth.shape) // TUNING_SIDE))
            for case in training
        ]
        return np.mean(rows, axis=0)[:2].sum()

    choices = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    # A detail of only a few pixels is not worth its time.
    choices = [each for each in choices if each.get("detail", 20) >= 10 * training[0].mpp]
    return max(choices, key=merit) if len(choices) > 1 else choices[0]


def compare(name, cases):
    if len(cases) == 1:
        (case,) = cases
        halves = (np.array_split(each, 2) for each in (case.rgb, case.truth))
        cases = [Case(rgb, case.mpp, truth) for rgb, truth in zip(*halves, strict=True)]
    training = cases[::TRAINING_STEP]
    test = [case for number, case in enumerate(cases) if number % TRAINING_STEP]
    print(f"\n{name}: tuned on {len(training)}, scored on {len(test)}\n")
    print("| Method | Fr | Fb | Mask Dice | p against color-stats (Fr, Fb) | Settings |")
    print("|---|---|---|---|---|---|")
    scores = {}
    for title, (method, grid) in METHODS.items():
        settings = tune(method, grid, training)
        rows = scores[title] = np.array([score(case, method(case, **settings)) for case in test])
        fr, fb, dice = rows.mean(axis=0)
        gaps = (rows - scores["color-stats"])[:, :2]
        chances = stats.ttest_1samp(gaps, 0).pvalue if len(test) > 1 and gaps.any() else []
        cells = (
            f"{fr:.3f} | {fb:.3f}",
            "" if method in PARTITIONS else f"{dice:.3f}",
            ", ".join(f"{p:.2g}" for p in chances),
            ", ".join(f"{key} {value}" for key, value in settings.items()),
        )
        print(f"| {title} |", " | ".join(cells), "|", flush=True)


def read_set(folder, mpp):
    for path in find_images([folder / "images"]):
        image = open_image(path, mpp=mpp)
        truth = next((folder / "truth").glob(f"{path.stem}.*"))
        size = image.width, image.height
        yield Case(image.read(image.box()).rgb, mpp, read_structures(truth, size))


def main(data):
    warnings.filterwarnings("ignore", module="skimage")
    for path in sorted(data.glob("*/set.json")):
        about = json.loads(path.read_text())
        if about["task"] != "count":
            compare(path.parent.name, list(read_set(path.parent, about["mpp"])))
    if drawn := [Case(rgb, TILE_MPP, truth) for truth, rgb in phantoms(data / "paper/truth-only")]:
        compare("Phantoms in the paper's layouts", drawn)
        fr, fb, _ = np.mean([score(case, color_stats(case)) for case in drawn], axis=0)
        print(f"\ncolor-stats, defaults, on all {len(drawn)}: Fr {fr:.3f}, Fb {fb:.3f}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    main(Path(sys.argv[1]))
