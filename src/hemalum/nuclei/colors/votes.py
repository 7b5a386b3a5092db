"""Majority votes: among neighbours (IHC paper, section 2.4) and within nuclei (section 2.6)."""

import cv2
import numpy as np

from hemalum.arrays import Classes, Floats, Integers, Labels
from hemalum.kernels import kernel
from hemalum.nuclei.colors.references import BACKGROUND, CLASS_NAMES, NEGATIVE, POSITIVE


def relax(classes: Classes, size: int = 3) -> Classes:
    """Give each pixel the commonest class of the square of odd side `size` around it.

    A pixel keeps its class if that is among the commonest. Edges are continued outwards.
    """
    depth = cv2.CV_8U if size * size < 256 else cv2.CV_32S
    positive, negative = (
        cv2.boxFilter(
            (classes == kind).view(np.uint8),
            depth,
            (size, size),
            normalize=False,
            borderType=cv2.BORDER_REPLICATE,
        ).ravel()
        for kind in (POSITIVE, NEGATIVE)
    )
    return _commonest(classes.ravel(), positive, negative, size * size).reshape(classes.shape)


def positive_shares(labels: Labels, classes: Classes) -> Floats:
    """Of the stained pixels of each object from 1 up, the share that is positive."""
    counts = np.zeros((labels.max(initial=0) + 1, len(CLASS_NAMES)), np.int64)
    _count_classes(labels.ravel(), classes.ravel(), counts)
    return counts[1:, POSITIVE] / (counts[1:, POSITIVE] + counts[1:, NEGATIVE]).clip(1)


def homogenize(labels: Labels, classes: Classes, cutoff: float = 0.5) -> Classes:
    """Paint each object with one class: by default the commoner of positive and negative."""
    kinds = np.where(positive_shares(labels, classes) >= cutoff, POSITIVE, NEGATIVE)
    return np.append(BACKGROUND, kinds).astype(np.uint8)[labels]


@kernel
def _commonest(classes: Classes, positive: Integers, negative: Integers, total: int) -> Classes:
    relaxed = np.empty_like(classes)
    for i in range(len(classes)):
        kind, plus, minus = classes[i], np.int32(positive[i]), np.int32(negative[i])
        rest = np.int32(total - plus - minus)
        most = max(rest, plus, minus)
        own = plus if kind == POSITIVE else minus if kind == NEGATIVE else rest
        winner = BACKGROUND if rest == most else POSITIVE if plus == most else NEGATIVE
        relaxed[i] = kind if own == most else winner
    return relaxed


@kernel
def _count_classes(labels: Labels, classes: Classes, counts: Integers) -> None:
    for i in range(len(labels)):
        if labels[i]:
            counts[labels[i], classes[i]] += 1
