"""How well `segment` agrees with outlined structures, and how long its method takes.

    python benchmarks/structures_accuracy.py DATA [PICTURES]

DATA holds epithelium-breast/, glands-colon/, breast-fields/ and paper/truth-only/. The breast
fields have no full truth, so their overlays go to PICTURES, to be judged by eye.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import loadmat
from skimage.segmentation import mark_boundaries
from timing import best_time, real_field

import hemalum
from hemalum.evaluation.structures import boundary_score, mask_dice, region_score
from hemalum.io.truth import read_structures
from hemalum.phantoms.he import Stains, he_phantom
from hemalum.settings.segment import FINEST_DETAIL_UM, SegmentSettings
from hemalum.structures.kinds import Kind
from hemalum.structures.morphology import rescale
from hemalum.structures.nuclei_graph.method import fit_nuclei_graph
from hemalum.tissue.white import estimate_white

FIELD_MPP, TILE_MPP = 0.467, 2.0
KINDS = {
    "carcinoma": Kind.NEST,
    "duct": Kind.DUCT,
    "vessel": Kind.VESSEL,
    "lymphocyte": Kind.LYMPHOCYTES,
    "fat": Kind.FAT,
    "lumen": Kind.LUMEN,
    "white space": Kind.GLASS,
}
PAPER_STAINS = (
    Stains(nucleus=(0.95, 1.05, 0.5), collagen=(0.08, 0.17, 0.12)),
    Stains(nucleus=(0.7, 0.75, 0.37), collagen=(0.05, 0.2, 0.14)),
)
"""Close to the two stainings among the paper's crops."""
FRAME = 4
"""The paper's outlines stop up to this many pixels short of the tile's edge."""


def report(name, pairs):
    scores = [[f(*pair) for f in (region_score, boundary_score, mask_dice)] for pair in pairs]
    print(f"| {name} | {len(scores)} |", *(f"{mean:.3f} |" for mean in np.mean(scores, axis=0)))


def annotated(folder, **options):
    mpp = json.loads((folder / "set.json").read_text())["mpp"]
    for path in sorted((folder / "images").iterdir()):
        labels = hemalum.segment(path, mpp=mpp, **options).labels
        truth = next((folder / "truth").glob(f"{path.stem}.*"))
        yield read_structures(truth, labels.shape[::-1]), labels


def phantoms(folder):
    for seed, path in enumerate(sorted(folder.glob("*.mat"))):
        record = loadmat(path, simplify_cells=True)["groundTruth"]
        kinds = [KINDS.get(str(name), Kind.STROMA) for name in np.atleast_1d(record["names"])]
        layout = np.array([Kind.STROMA, *kinds])[record["Segmentation"]]
        rgb = he_phantom(mpp=TILE_MPP, seed=seed, layout=layout, stains=PAPER_STAINS[seed % 2]).rgb
        yield read_structures(path, layout.shape[::-1]), rgb


def score_layouts(folder):
    tiles = list(phantoms(folder))
    pairs = [(truth, hemalum.segment(rgb, mpp=TILE_MPP).labels) for truth, rgb in tiles]
    inner = np.s_[FRAME:-FRAME, FRAME:-FRAME]
    report("Phantoms in the paper's layouts", pairs)
    report(f"The same, less a {FRAME} px frame", [(a[inner], b[inner]) for a, b in pairs])
    report(
        "The same, `paper`",
        [(truth, hemalum.segment(rgb, mpp=TILE_MPP, paper=True).labels) for truth, rgb in tiles],
    )
    report(
        "The layouts themselves, drawn out to the edge",
        [(truth, np.pad(truth[inner], FRAME, mode="edge")) for truth, _ in tiles],
    )


def compare_scales(folder, pictures):
    for path in sorted((folder / "images").iterdir()):
        small = rescale(np.asarray(Image.open(path)), FIELD_MPP, TILE_MPP)
        fine = hemalum.segment(path, mpp=FIELD_MPP).labels
        fine = np.asarray(Image.fromarray(fine).resize(small.shape[1::-1], Image.NEAREST))
        pair = fine, hemalum.segment(small, mpp=TILE_MPP).labels
        if pictures:
            drawn = np.hstack(
                [mark_boundaries(small, each, (0, 0.6, 0), mode="thick") for each in pair]
            )
            Image.fromarray((255 * drawn).astype(np.uint8)).save(pictures / f"{path.stem}.png")
        yield pair


def time_method(path):
    field = real_field(path, FIELD_MPP)
    sample, window = rescale(field, 0.5, 1), rescale(field, 0.5, 2)
    white = estimate_white(sample)

    def work():
        fit_nuclei_graph([sample], 1, white, SegmentSettings()).find(window)

    seconds = best_time(work, clock=time.process_time)
    print(f"\nFit and find, 2048 px at 0.5 um/px: {seconds:.3f} s CPU")


def main(data, pictures=None):
    if pictures:
        pictures.mkdir(parents=True, exist_ok=True)
    print("| Set | Images | Fr | Fb | Mask Dice |\n|---|---|---|---|---|")
    finest = annotated(data / "epithelium-breast", detail=FINEST_DETAIL_UM)
    report("epithelium-breast, finest detail", finest)
    report("glands-colon", annotated(data / "glands-colon"))
    score_layouts(data / "paper" / "truth-only")
    fields = data / "breast-fields"
    report("breast-fields at 2 against 0.467 um/px", compare_scales(fields, pictures))
    time_method(sorted((fields / "images").iterdir())[1])


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        raise SystemExit(__doc__)
    main(*map(Path, sys.argv[1:]))
