"""The map of tissue classes by which `count` divides its nuclei."""

import math
from dataclasses import dataclass
from os import PathLike

import numpy as np

from hemalum.arrays import Classes, Floats
from hemalum.geometry.box import Box
from hemalum.io.label_images import sample_labels
from hemalum.io.store import Store
from hemalum.learning.tissue import MARGIN, WINDOW, TissueModel
from hemalum.pipelines.preparation import Prepared
from hemalum.pipelines.tissue_model import read_tissue_model
from hemalum.settings.run import Execution
from hemalum.tiling.windows import Grid, Window, map_windows


def store_tissue_classes(
    prepared: Prepared,
    path: str | PathLike[str],
    store: Store,
    downsample: float,
    execution: Execution,
) -> list[str]:
    """Put the layer "classes" on the grid of `downsample`, and return the names of 1, 2, ..."""
    model, image = read_tissue_model(path), prepared.image
    grid = Grid(model.mpp / image.require_mpp(), WINDOW, MARGIN)
    task = _Classifier(model, prepared.survey.white, downsample / grid.downsample)
    windows = map_windows(image, grid, task, execution, wanted=prepared.is_wanted, label=image.name)
    for _, (cells, classes) in windows:
        if cells.area:
            store.put("classes", cells, classes)
    return list(model.names)


@dataclass(frozen=True)
class _Classifier:
    model: TissueModel
    white: Floats
    step: float
    """The width of a stored cell, in the model's pixels."""

    def __call__(self, window: Window) -> tuple[Box, Classes]:
        """A window owns the cells whose top left corners lie in its core."""
        cells = Box(*(math.ceil(edge / self.step) for edge in window.core))
        classes = self.model.classify(window.rgb, self.white)
        sampled = sample_labels(classes, cells, self.step, self.step, origin=window.outer[:2])
        return cells, sampled.astype(np.uint8, copy=False)
