"""Adapting the detector to fields in which a user has marked every nucleus that counts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from hemalum.arrays import RGB, Floats, Mask
from hemalum.evaluation.nuclei import score_nuclei, tally_nuclei
from hemalum.learning.detector import Detector, gather_nuclei
from hemalum.learning.engine import fit
from hemalum.learning.export import to_network, to_weights
from hemalum.learning.nucleus_lessons import UNKNOWN, Lesson, draw_crop, nucleus_loss, stack
from hemalum.settings.count import CountSettings

BATCH = 12
RATE = 0.002
ZOOM = 0.15
HELD_OUT_SHARE = 0.15
CLEARANCE = 1.6
"""A marked nucleus is taught a positivity at least this factor from the cut-off."""
CUTOFF_RANGE = (0.06, 0.5)
CONFIDENCE = 0.2
MIN_RADIUS = 3


class MarkedField(NamedTuple):
    """At the detector's scale."""

    rgb: RGB
    white: Floats
    strong_dab: float
    centres: Floats
    positive: Mask
    known: Mask
    """Where every nucleus that counts is marked."""

    def split(self) -> tuple["MarkedField", "MarkedField"]:
        """For training, and for testing: the strip at the right that has a share of the marks."""
        edge = np.quantile(self.centres[:, 0], 1 - HELD_OUT_SHARE) if len(self.centres) else np.inf
        is_left = np.arange(self.known.shape[1]) < edge
        return self._replace(known=self.known & is_left), self._replace(known=self.known & ~is_left)

    def holds(self, points: Floats) -> Mask:
        x, y = points.astype(int).T
        return self.known[y, x]


def adapt(detector: Detector, fields: Sequence[MarkedField], steps: int) -> Detector:
    """Marks give only centres and classes, so outlines and densities are the detector's own."""
    found = [
        gather_nuclei(detector.maps(f.rgb, f.white), f.centres, f.known.shape, 1) for f in fields
    ]
    cutoff = _best_cutoff(
        np.concatenate(
            [d.positivity[f.holds(f.centres)] for f, d in zip(fields, found, strict=True)]
        ),
        np.concatenate([f.positive[f.holds(f.centres)] for f in fields]),
    )
    lessons = []
    for field, detection in zip(fields, found, strict=True):
        discs = np.zeros_like(detection.labels)
        for label, centre in enumerate(field.centres.astype(int).tolist(), 1):
            cv2.circle(discs, centre, MIN_RADIUS, (label,), -1)
        labels = np.where(field.known, np.where(detection.labels, detection.labels, discs), UNKNOWN)
        dab = detection.positivity
        dab = np.where(
            field.positive, dab.clip(cutoff * CLEARANCE), dab.clip(max=cutoff / CLEARANCE)
        )
        lessons.append(Lesson.of(field.rgb, field.white, labels, field.centres, dab))
    random, areas = np.random.default_rng(0), np.array([field.known.sum() for field in fields])

    def draw_batch() -> tuple[Floats, Floats]:
        chosen = random.choice(len(lessons), BATCH, p=areas / areas.sum())
        return stack([draw_crop(random, lessons[i], ZOOM) for i in chosen])

    loss = partial(nucleus_loss, cutoff=cutoff)
    weights = fit(to_weights(detector.network), loss, draw_batch, steps=steps, rate=RATE)
    return replace(
        detector, network=to_network(weights), taught_cutoff=cutoff, confidence=CONFIDENCE
    )


def _best_cutoff(positivity: Floats, positive: Mask) -> float:
    candidates = np.geomspace(*CUTOFF_RANGE, 25)
    errors = ((positivity >= candidates[:, None]) != positive).sum(axis=1)
    return round(float(np.median(candidates[errors == errors.min()])), 3)


def score_fields(detector: Detector, fields: Sequence[MarkedField]) -> dict[str, float]:
    """F1 and the error of the index, both pooled over the fields' known parts."""
    tallies = []
    for field in fields:
        finder = detector.for_dab(field.strong_dab)
        found = finder.find(field.rgb, field.white, CountSettings())
        sides = (field.centres, field.positive), (found.centres, found.positivity >= finder.cutoff)
        marked, counted = (
            {"positive": at[field.holds(at) & brown], "negative": at[field.holds(at) & ~brown]}
            for at, brown in sides
        )
        tallies.append(tally_nuclei(marked, counted, detector.mpp))
    scores = score_nuclei([type(tallies[0])(*np.sum(tallies, axis=0))])
    return {name: scores[name] for name in ("f1", "index_error")}
