"""The IHC paper's whole procedure (section 2.2)."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np

from hemalum.arrays import RGB, Classes, Floats, Integers, Labels
from hemalum.nuclei.colors.boxes import BoxClassifier, fit_boxes
from hemalum.nuclei.colors.distance import chamfer_distance
from hemalum.nuclei.colors.holes import fill_holes
from hemalum.nuclei.colors.light import balance, pale_seams, smooth, to_space
from hemalum.nuclei.colors.likelihood import LikelihoodClassifier, fit_likelihood
from hemalum.nuclei.colors.notches import split_at_notches
from hemalum.nuclei.colors.objects import describe_objects, is_ink
from hemalum.nuclei.colors.references import BACKGROUND, POSITIVE, References
from hemalum.nuclei.colors.votes import positive_shares, relax
from hemalum.nuclei.colors.watershed import renumber, split_at_dams
from hemalum.nuclei.detection import Detection
from hemalum.settings.count import ClassifierName, ColorSpace, CountSettings

Classifier: TypeAlias = BoxClassifier | LikelihoodClassifier

MARGIN_UM = 24.0
MAX_AREA_UM2 = 1000.0
"""Larger objects are folds, pools of stain or the surround of an eyepiece."""


class Steps(NamedTuple):
    """What each step makes of a window."""

    colours: RGB
    classes: Classes
    relaxed: Classes
    distance: Integers
    objects: Labels
    """Before those that are no nuclei are dropped."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ColorFinder:
    """A `NucleusFinder` whose positivity is the positive share of a nucleus's stained pixels."""

    classifier: Classifier
    mpp: float
    space: ColorSpace
    drops_ink: bool = True
    """False if the positive stain itself is black."""

    window: ClassVar[int] = 1024
    cutoff: ClassVar[float] = 0.5

    @property
    def margin(self) -> int:
        return round(MARGIN_UM / self.mpp)

    def find(self, rgb: RGB, white: Floats, settings: CountSettings) -> Detection:
        return self.keep_nuclei(self.separate(rgb, white, settings), settings)

    def separate(self, rgb: RGB, white: Floats, settings: CountSettings) -> Steps:
        colours = smooth(balance(rgb, white), settings.smoothing / self.mpp)
        classes = self.classifier.classify(to_space(colours, self.space))
        relaxed = relax(classes, settings.relaxation)
        mask = relaxed != BACKGROUND
        if settings.cut_seams:
            mask &= ~pale_seams(colours, self.mpp)
        if settings.fill_holes:
            mask = fill_holes(mask, self.mpp)
        distance = chamfer_distance(mask)
        objects = split_at_dams(distance, settings.dam_ratio)
        if settings.cut_notches:
            objects = split_at_notches(objects, distance, self.mpp)
        return Steps(colours, classes, relaxed, distance, objects)

    def keep_nuclei(self, steps: Steps, settings: CountSettings) -> Detection:
        areas, centres, colours = describe_objects(steps.objects, steps.colours)
        positivity = positive_shares(steps.objects, steps.relaxed)
        kept = (areas * self.mpp**2 >= settings.min_area) & (areas * self.mpp**2 <= MAX_AREA_UM2)
        if self.drops_ink:
            kept &= ~is_ink(colours, positivity >= self.cutoff)
        labels = renumber(steps.objects, np.append(0, kept.cumsum() * kept).astype(np.int32))
        positive_pixels = (steps.relaxed == POSITIVE) & (labels > 0)
        return Detection(labels, centres[kept], positivity[kept], positive_pixels)


def fit_classifier(name: ClassifierName, sample: RGB, references: References) -> Classifier:
    """`sample` holds (n, 3) colours of the training image, which only the boxes use."""
    return fit_boxes(sample, references) if name == "box" else fit_likelihood(references, name)
