"""How well a segmentation agrees with a pathologist's (H&E paper, section III).

Labels are (h, w) integers with one value per structure and 0 for background. Each connected part
of the background is a segment of its own, in the truth and in the result.
"""

import math

import cv2
import numpy as np
from scipy.sparse import csr_array

from hemalum.arrays import Floats, Integers, Mask
from hemalum.errors import InputError
from hemalum.evaluation.matching import count_matches, f_measure

MEASURES = ("fr", "fb", "pair_dice", "mask_dice", "object_f1")
FOREGROUND_WEIGHT = 0.75
SPECK_SHARE = 0.001
"""True background smaller than this share of the image matches nothing in Fr. Otherwise a
pinhole, being matched first, would use up the whole structure around it."""
BOUNDARY_TOLERANCE = 0.015
"""Of the image's diagonal."""
CELLS_PER_TOLERANCE = 8
OBJECT_OVERLAP = 0.5


def score_structures(truth: Integers, found: Integers) -> dict[str, float]:
    """Every measure of one image."""
    overlap = _Overlap(truth, found)
    return {
        "fr": overlap.region_score(),
        "fb": boundary_score(truth, found),
        "pair_dice": overlap.pair_dice(),
        "mask_dice": mask_dice(truth, found),
        "object_f1": overlap.object_f1(),
    }


def pool_scores(scores: Floats) -> dict[str, Floats]:
    """The mean of each of `MEASURES`, from (..., images, measures) scores."""
    return {name: scores[..., i].mean(axis=-1) for i, name in enumerate(MEASURES)}


def region_score(truth: Integers, found: Integers) -> float:
    """Fr: the area-weighted intersection over union of greedy matches, background first."""
    return _Overlap(truth, found).region_score()


def pair_dice(truth: Integers, found: Integers) -> float:
    """The paper's Dice: the F-measure of the pairs of pixels that share a segment."""
    return _Overlap(truth, found).pair_dice()


def object_f1(truth: Integers, found: Integers) -> float:
    """The GlaS contest's F1: a structure is found by a segment that covers half of it."""
    return _Overlap(truth, found).object_f1()


def mask_dice(truth: Integers, found: Integers) -> float:
    """The overlap of the two foregrounds."""
    _check_shapes(truth, found)
    both = np.count_nonzero(np.logical_and(truth, found))
    return f_measure(int(both), int(np.count_nonzero(truth)), int(np.count_nonzero(found)))


def boundary_score(truth: Integers, found: Integers) -> float:
    """Fb: the F-measure of boundary pixels, matched one to one.

    In images over about 750 px a side, neighbouring boundary pixels are matched together, in
    cells of an eighth of the tolerance. Else the pairs would outgrow the image.
    """
    _check_shapes(truth, found)
    tolerance = BOUNDARY_TOLERANCE * math.hypot(*truth.shape)
    cell = max(1, int(tolerance / CELLS_PER_TOLERANCE))
    (first, supply), (second, demand) = _boundary(truth, cell), _boundary(found, cell)
    matched = count_matches(first, second, tolerance, weights=(supply, demand))
    return f_measure(matched, supply.sum(), demand.sum())


def _boundary(labels: Integers, cell: int) -> tuple[Floats, Integers]:
    """The mean position and the number of the boundary pixels in each cell that has any."""
    corner = labels[:-1, :-1]
    y, x = np.nonzero((corner != labels[:-1, 1:]) | (corner != labels[1:, :-1]))
    cells = y // cell * labels.shape[1] + x // cell
    _, member, counts = np.unique(cells, return_inverse=True, return_counts=True)
    sums = np.column_stack([np.bincount(member, x), np.bincount(member, y)])
    return sums / counts[:, None], counts


def _check_shapes(truth: Integers, found: Integers) -> None:
    if truth.shape != found.shape or truth.ndim != 2:
        raise InputError(f"The truth's shape is {truth.shape}, but the result's is {found.shape}.")


class _Overlap:
    """The pixels that each true segment shares with each found one. Backgrounds come first."""

    def __init__(self, truth: Integers, found: Integers) -> None:
        _check_shapes(truth, found)
        rows, self.true_backgrounds = _segments(truth)
        columns, self.found_backgrounds = _segments(found)
        # Runs of equal pairs are far fewer than pixels.
        starts = np.flatnonzero(
            np.r_[True, (rows[1:] != rows[:-1]) | (columns[1:] != columns[:-1])]
        )
        lengths = np.diff(starts, append=len(rows))
        cells = [np.unique(each[starts], return_inverse=True)[1] for each in (rows, columns)]
        self.shared = csr_array((lengths, tuple(cells)))
        self.true_areas, self.found_areas = self.shared.sum(axis=1), self.shared.sum(axis=0)

    def region_score(self) -> float:
        by_size = np.argsort(-self.true_areas, kind="stable")
        is_speck = self.true_areas[by_size] < SPECK_SHARE * self.true_areas.sum()
        backgrounds = by_size[(by_size < self.true_backgrounds) & ~is_speck]
        structures = by_size[by_size >= self.true_backgrounds]
        is_free = np.ones(len(self.found_areas), bool)
        background = self._match_greedily(backgrounds, is_free)
        foreground = self._match_greedily(structures, is_free)
        if not len(structures) or not len(backgrounds):
            return foreground + background
        return FOREGROUND_WEIGHT * foreground + (1 - FOREGROUND_WEIGHT) * background

    def _match_greedily(self, segments: Integers, is_free: Mask) -> float:
        total = 0.0
        for segment in segments:
            partner, shared = self._best_partner(segment, is_free)
            if shared:
                is_free[partner] = False
                area = self.true_areas[segment]
                total += area * (shared / (area + self.found_areas[partner] - shared))
        return float(total / max(1, self.true_areas[segments].sum()))

    def _best_partner(self, segment: int, is_free: Mask) -> tuple[int, int]:
        row = slice(*self.shared.indptr[segment : segment + 2])
        partners = self.shared.indices[row]
        shared = self.shared.data[row] * is_free[partners]
        return partners[shared.argmax()], shared.max()

    def pair_dice(self) -> float:
        counts = (self.shared.data, self.true_areas, self.found_areas)
        return f_measure(*(float(n @ (n - 1.0)) for n in counts))

    def object_f1(self) -> float:
        is_free = np.arange(len(self.found_areas)) >= self.found_backgrounds
        structures = range(self.true_backgrounds, len(self.true_areas))
        found, matched = int(is_free.sum()), 0
        for structure in structures:
            partner, shared = self._best_partner(structure, is_free)
            if shared >= OBJECT_OVERLAP * self.true_areas[structure]:
                is_free[partner] = False
                matched += 1
        return f_measure(matched, len(structures), found)


def _segments(labels: Integers) -> tuple[Integers, int]:
    """A flat array with a value per segment, and how many of the lowest values are background."""
    is_background = labels == 0
    count, parts = cv2.connectedComponents(is_background.view(np.uint8), connectivity=8)
    return np.where(is_background, parts, labels.astype(np.int64) + count).ravel(), count - 1
