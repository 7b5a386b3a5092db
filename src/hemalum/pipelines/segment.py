"""Finding the structures of one image."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from hemalum.arrays import Classes, Labels
from hemalum.errors import UsageError
from hemalum.geometry.box import Box
from hemalum.io.images.opening import ImageLike, open_image
from hemalum.io.store import Store
from hemalum.pipelines.models import describe_model
from hemalum.pipelines.preparation import GroundRule, Prepared, check_scale, prepare
from hemalum.results.run import SEGMENT
from hemalum.results.segment import SegmentResult
from hemalum.results.structure_tables import NUCLEAR, WHITE
from hemalum.settings.run import Execution, refuse_unknown, take_settings
from hemalum.settings.segment import SegmentSettings
from hemalum.structures.enclosure import join_enclosed
from hemalum.structures.kinds import BACKGROUND, CUT, Kind, Segmenter, StructureMap
from hemalum.structures.pieces import WindowPieces, describe_pieces, join_pieces, label_pieces
from hemalum.tiling.windows import Grid, Window, map_windows
from hemalum.tissue.mask import Ground

COARSEST_MPP = 5.0
RETHRESHOLD_MARGIN = 128


def segment(
    image: ImageLike,
    *,
    mpp: float | None = None,
    model: str | PathLike[str] | None = None,
    roi: str | PathLike[str] | None = None,
    **options: Any,
) -> SegmentResult:
    """Outline the ducts, nests, vessels and fat of an H&E field or slide.

    With a `model` from `train tissue`, outline its classes instead, in any stain. `options` are
    the fields of `SegmentSettings` and `Execution`.
    """
    settings, execution = take_settings(SegmentSettings, options), take_settings(Execution, options)
    refuse_unknown(options)
    opened = open_image(image, mpp=mpp)
    scale = check_scale(opened, COARSEST_MPP, "structures")
    prepared = prepare(opened, roi)
    if model is None:
        warnings, classes = prepared.stains.check_he(opened.name), []
        segmenter = fit_segmenter(prepared, settings)
    else:
        from hemalum.pipelines.tissue_model import read_tissue_model

        taught = read_tissue_model(model)
        warnings, classes = [], list(taught.classes)
        segmenter = taught.segmenter(prepared.survey.white)

    grid = Grid(segmenter.mpp / scale, segmenter.window, segmenter.margin)
    task, store = StructureTask(segmenter, prepared.ground_rule(segmenter.mpp)), Store.create()
    run = prepared.record(
        warnings,
        job=SEGMENT,
        mpp=scale,
        stains=("haematoxylin", "eosin"),
        settings=asdict(settings),
        models={} if model is None else {"tissue": describe_model(model)},
        downsample=grid.downsample,
        classes=classes,
        min_area=segmenter.min_area,
    )
    store.set("run", run)
    result = SegmentResult(store, opened, execution.workers)
    windows = map_windows(
        opened, grid, task, execution, wanted=prepared.is_wanted, label=opened.name
    )
    store_structures(result, windows)
    return result


def fit_segmenter(prepared: Prepared, settings: SegmentSettings) -> Segmenter:
    look = prepared.survey
    if settings.method == "color-stats":
        from hemalum.structures.color_stats.method import fit_color_stats

        return fit_color_stats(look.sample, look.sample_mpp, look.white, settings)
    from hemalum.structures.nuclei_graph.method import fit_nuclei_graph

    return fit_nuclei_graph(look.sample, look.sample_mpp, look.white, settings)


def with_threshold(result: SegmentResult, threshold: float) -> SegmentResult:
    """A color-stats result at another threshold, from its stored contours."""
    from hemalum.structures.color_stats.method import apply_threshold

    if result.run.settings["method"] != "color-stats" or result.run.classes:
        raise UsageError(
            "Of the structures, only those from --method color-stats have a threshold."
        )
    settings = replace(SegmentSettings(**result.run.settings), threshold=threshold)
    changed = SegmentResult(result.store.temporary_copy()).change(
        regions=result.run.regions, settings=asdict(settings)
    )

    def windows() -> Iterator[tuple[Box, _Found]]:
        for core, ground in result.store.chunks("ground"):
            outer = core.grown(RETHRESHOLD_MARGIN).clipped(result.grid)
            contours, votes, evidence = (
                result.store.read_raster(layer, outer, np.uint8)
                for layer in ("contours", "votes", "evidence")
            )
            stored = StructureMap(
                votes, evidence & NUCLEAR > 0, evidence & WHITE > 0, contours, votes
            )
            found = apply_threshold(stored, result.grid_mpp, settings)
            yield core, _describe(found, core.within(outer), ground)

    store_structures(changed, windows())
    return changed


class _Found(NamedTuple):
    layers: dict[str, Classes]
    pieces: Labels
    described: WindowPieces


@dataclass(frozen=True)
class StructureTask:
    segmenter: Segmenter
    ground: GroundRule

    def __call__(self, window: Window) -> _Found:
        ground = self.ground(window)
        # Or a stroke of ink would pass for a nest, and draw in the nuclei beside it.
        window.rgb[ground == Ground.INK] = self.ground.white.astype(np.uint8)
        return _describe(self.segmenter.find(window.rgb), window.inside, ground[window.inside])


def _describe(found: StructureMap, inside: tuple[slice, slice], ground: Classes) -> _Found:
    kinds = np.where(ground > Ground.TISSUE, np.uint8(Kind.GLASS), found.kinds[inside])
    evidence = found.nuclear[inside] * np.uint8(NUCLEAR) | found.white[inside] * np.uint8(WHITE)
    layers = {"ground": ground, "evidence": evidence}
    if found.contours is not None and found.votes is not None:
        layers |= {"contours": found.contours[inside], "votes": found.votes[inside]}
    codes, cut = kinds & (CUT - 1), kinds >= CUT
    pieces = label_pieces(codes, cut)
    return _Found(layers, pieces, describe_pieces(codes, cut, pieces))


def store_structures(result: SegmentResult, windows: Iterable[tuple[Box, _Found]]) -> None:
    """Pieces are stored as they come, and renumbered once all have been joined."""
    store, run, described = result.store, result.run, {}
    for core, found in windows:
        for layer, raster in found.layers.items():
            store.put(layer, core, raster)
        store.put("labels", core, found.pieces)
        described[core] = found.described
    if not described:
        store.set("kinds", [Kind.STROMA])
        return
    # In the store's order, so that numbers do not depend on the tiles.
    graph, numbers = join_pieces({core: described[core] for core in store.boxes("labels")})
    group, kinds = join_enclosed(graph, result.grid_mpp, run.min_area)
    areas = np.bincount(group, graph.areas) * result.grid_mpp**2
    kept = np.flatnonzero(~np.isin(kinds, BACKGROUND) & (areas >= run.min_area))
    kept = kept[np.argsort(-areas[kept], kind="stable")][: run.settings["max_segments"]]
    label = np.zeros(len(kinds), np.int32)
    label[kept] = np.arange(1, len(kept) + 1)
    is_tissue = (label > 0) | ~np.isin(kinds, (Kind.GLASS, Kind.LUMEN))
    for core, number in numbers.items():
        pieces, ground = store.chunk("labels", core), store.chunk("ground", core)
        labels = label[group[number]].take(pieces)
        is_solid = is_tissue[group[number]].take(pieces) & (ground == Ground.TISSUE)
        store.put("labels", core, labels)
        store.put("tissue", core, np.where(ground > Ground.TISSUE, ground, is_solid | (labels > 0)))
    store.set("kinds", [Kind.STROMA, *kinds[kept].tolist()])
