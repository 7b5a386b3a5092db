"""Counting the nuclei of one image."""

import math
from dataclasses import asdict, dataclass
from os import PathLike
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from hemalum.arrays import Classes, Table
from hemalum.geometry.box import Box
from hemalum.geometry.outlines import Outlines
from hemalum.io.images.opening import ImageLike, open_image
from hemalum.io.store import Store
from hemalum.learning.detector import Detector
from hemalum.nuclei.detection import NucleusFinder
from hemalum.nuclei.measure import COLUMNS, measure_nuclei
from hemalum.nuclei.plausibility import Signs, gather_signs
from hemalum.pipelines.models import built_in_detector, describe_model, read_finder
from hemalum.pipelines.preparation import GroundRule, Prepared, check_scale, prepare
from hemalum.pipelines.scale import estimate_mpp
from hemalum.results.count import CountResult
from hemalum.results.nucleus_chunks import STORED, put_nuclei
from hemalum.results.run import COUNT
from hemalum.settings.count import CountSettings
from hemalum.settings.run import Execution, refuse_unknown, take_settings
from hemalum.settings.scores import ScoreSettings
from hemalum.tiling.windows import Grid, Window, map_windows
from hemalum.tissue.mask import Ground

Model: TypeAlias = str | PathLike[str]

COARSEST_MPP = 2.0
CELL = 4
"""The ground is stored for every so many pixels of the finder's grid."""


def count(
    image: ImageLike,
    *,
    mpp: float | Literal["auto"] | None = None,
    model: Model | NucleusFinder | None = None,
    tissue: Model | None = None,
    roi: str | PathLike[str] | None = None,
    **options: Any,
) -> CountResult:
    """Count the positive and the negative nuclei of an IHC field or slide.

    `model` is from `train colors` or `train nuclei`, and `tissue` from `train tissue`. `options`
    are the fields of `CountSettings`, `ScoreSettings` and `Execution`.
    """
    settings, scoring = take_settings(CountSettings, options), take_settings(ScoreSettings, options)
    execution = take_settings(Execution, options)
    refuse_unknown(options)
    finder = (
        read_finder(model) if isinstance(model, str | PathLike) else model or built_in_detector()
    )
    opened = open_image(image, mpp=None if mpp == "auto" else mpp)
    is_estimated = mpp == "auto" and opened.mpp is None
    if is_estimated:
        opened = open_image(opened, mpp=estimate_mpp(opened))
        opened.mpp_source = "estimated from the size of the nuclei"
    scale = check_scale(opened, COARSEST_MPP, "nuclei")
    prepared = prepare(opened, roi)
    warnings = prepared.stains.check_ihc(opened.name)
    if is_estimated:
        warnings.append(f"the scale, {scale:g} um/px, is estimated, so sizes are in pixels")

    grid, cell = (
        Grid(finder.mpp / scale, finder.window, finder.margin),
        math.gcd(finder.window, CELL),
    )
    store, models, classes = Store.create(), {"nuclei": describe_model(model)}, []
    if tissue is not None:
        from hemalum.pipelines.tissue_classes import store_tissue_classes

        classes = store_tissue_classes(prepared, tissue, store, grid.downsample * cell, execution)
        models["tissue"] = describe_model(tissue)
    if isinstance(finder, Detector):
        finder = finder.for_dab(prepared.stains.dab)
    counter = NucleusTask(finder, settings, prepared.ground_rule(finder.mpp), grid.downsample, cell)
    warnings += _count_windows(prepared, grid, counter, store, execution, has_classes=bool(classes))
    run = prepared.record(
        warnings,
        job=COUNT,
        mpp=scale,
        mpp_is_estimated=is_estimated,
        stains=("haematoxylin", "dab"),
        settings=asdict(settings) | asdict(scoring),
        models=models,
        downsample=grid.downsample * cell,
        classes=classes,
        cutoff=finder.cutoff,
    )
    store.set("run", run)
    return CountResult(store, opened, execution.workers)


class _Found(NamedTuple):
    nuclei: Table
    outlines: Outlines
    ground: Classes
    signs: Signs


@dataclass(frozen=True)
class NucleusTask:
    finder: NucleusFinder
    settings: CountSettings
    ground: GroundRule
    downsample: float
    cell: int

    def __call__(self, window: Window) -> _Found:
        white, core, outer = self.ground.white, window.core, window.outer
        ground = self.ground(window)
        detection = self.finder.find(window.rgb, white, self.settings)
        measured = measure_nuclei(detection, window.rgb, white, self.finder.mpp)
        x, y = detection.centres.T
        is_kept = ground[y.astype(int), x.astype(int)] <= Ground.TISSUE
        x, y = x + outer.left, y + outer.top
        is_kept &= (x >= core.left) & (x < core.right) & (y >= core.top) & (y < core.bottom)

        nuclei = np.zeros(is_kept.sum(), STORED)
        nuclei[list(COLUMNS)] = measured[is_kept]
        nuclei["x"], nuclei["y"] = x[is_kept] * self.downsample, y[is_kept] * self.downsample
        outlines = detection.outlines.select(is_kept).placed(outer.left, outer.top, self.downsample)
        is_tissue, is_positive = ground == Ground.TISSUE, detection.positivity >= self.finder.cutoff
        signs = gather_signs(
            window.rgb, white, is_tissue, detection, is_positive, measured["area_um2"]
        )
        return _Found(
            nuclei, outlines, ground[window.inside][:: self.cell, :: self.cell].copy(), signs
        )


def _count_windows(
    prepared: Prepared,
    grid: Grid,
    counter: NucleusTask,
    store: Store,
    execution: Execution,
    *,
    has_classes: bool,
) -> list[str]:
    """Fill the store, and return warnings."""
    image, signs = prepared.image, np.zeros(len(Signs._fields))
    windows = map_windows(
        image, grid, counter, execution, wanted=prepared.is_wanted, label=image.name
    )
    for core, found in windows:
        cells = core.scaled(1 / counter.cell)
        store.put("ground", cells, found.ground)
        if len(found.nuclei):
            if has_classes:
                _look_up_classes(found.nuclei, store, cells, grid.downsample * counter.cell)
            put_nuclei(store, core.scaled(grid.downsample), found.nuclei, found.outlines)
        signs += found.signs
    return Signs(*signs).warnings()


def _look_up_classes(nuclei: Table, store: Store, cells: Box, downsample: float) -> None:
    near = cells.grown(1)
    x, y = ((nuclei[axis] / downsample).astype(int) for axis in "xy")
    nuclei["tissue"] = store.read_raster("classes", near, np.uint8)[y - near.top, x - near.left]
