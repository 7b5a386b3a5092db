"""Scoring one result in memory against one file of truth."""

from pathlib import Path

from hemalum.arrays import Floats, Integers, Mask
from hemalum.evaluation.nuclei import NucleusTally, tally_nuclei
from hemalum.evaluation.structures import score_structures
from hemalum.geometry.box import Box
from hemalum.io.images.image import Image
from hemalum.io.label_images import sample_labels
from hemalum.io.truth import read_nuclei, read_structures


def score_labels(labels: Integers, truth: Path, image: Image) -> dict[str, float]:
    """The measures of structures, for labels that cover the whole image at any resolution."""
    return score_resized(read_structures(truth, (image.width, image.height), image.offset), labels)


def score_resized(truth: Integers, labels: Integers) -> dict[str, float]:
    """Score at the truth's resolution."""
    height, width = truth.shape
    steps = labels.shape[1] / width, labels.shape[0] / height
    return score_structures(truth, sample_labels(labels, Box(0, 0, width, height), *steps))


def tally_centres(centres: Floats, positive: Mask, truth: Path, image: Image) -> NucleusTally:
    """The tally of (n, 2) full-resolution centres; `score_nuclei` pools such tallies."""
    found = {"positive": centres[positive], "negative": centres[~positive]}
    marked = read_nuclei(truth, (image.width, image.height), image.offset)
    return tally_nuclei(marked, found, image.require_mpp())
