"""What `count` or `segment` would find in a part of an image, at once."""

from dataclasses import asdict
from functools import lru_cache, partial
from typing import NamedTuple

from hemalum.errors import InputError
from hemalum.geometry.box import Box
from hemalum.io.images.image import Image
from hemalum.io.store import Store
from hemalum.learning.detector import Detector
from hemalum.nuclei.detection import NucleusFinder
from hemalum.pipelines import count, segment
from hemalum.pipelines.preparation import check_scale, prepare
from hemalum.results.count import CountResult
from hemalum.results.nucleus_chunks import put_nuclei
from hemalum.results.run import COUNT, SEGMENT
from hemalum.results.segment import SegmentResult
from hemalum.settings.count import CountSettings
from hemalum.settings.segment import SegmentSettings
from hemalum.tiling.windows import Window

MAX_SIDE = 1280
"""Of a larger view, in the method's pixels, only the middle is worked on."""
ALIGNMENT = 32
"""Methods that pool pixels must pool the same ones as in a whole run."""


class Preview(NamedTuple):
    result: CountResult | SegmentResult
    box: Box
    """The part that was worked on, in full-resolution pixels."""


class Previewer:
    """White, stains and colours are fitted to the whole image, as they are in a run."""

    def __init__(self, image: Image) -> None:
        self._image, self._prepared = image, prepare(image)
        self._fit = lru_cache(8)(partial(segment.fit_segmenter, self._prepared))

    def nuclei(self, view: Box, finder: NucleusFinder, settings: CountSettings) -> Preview:
        prepared, scale = self._prepared, check_scale(self._image, count.COARSEST_MPP, "nuclei")
        warnings, downsample = prepared.stains.check_ihc(self._image.name), finder.mpp / scale
        if isinstance(finder, Detector):
            finder = finder.for_dab(prepared.stains.dab)
        window = self._read(view, downsample, finder.margin)
        ground = prepared.ground_rule(finder.mpp)
        found = count.NucleusTask(finder, settings, ground, downsample, count.CELL)(window)
        store, box = Store.create(), window.core.scaled(downsample)
        put_nuclei(store, box, found.nuclei, found.outlines)
        run = prepared.record(
            warnings,
            job=COUNT,
            mpp=scale,
            stains=(),
            settings=asdict(settings),
            downsample=downsample,
            cutoff=finder.cutoff,
        )
        store.set("run", run)
        return Preview(CountResult(store), box.clipped(self._image.box()))

    def structures(self, view: Box, settings: SegmentSettings) -> Preview:
        """Structures that the part's edge cuts may come out otherwise in a run."""
        prepared = self._prepared
        scale = check_scale(self._image, segment.COARSEST_MPP, "structures")
        warnings = prepared.stains.check_he(self._image.name)
        segmenter = self._fit(settings)
        store, downsample = Store.create(), segmenter.mpp / scale
        window = self._read(view, downsample, segmenter.margin)
        run = prepared.record(
            warnings,
            job=SEGMENT,
            mpp=scale,
            stains=(),
            settings=asdict(settings),
            downsample=downsample,
            min_area=segmenter.min_area,
        )
        store.set("run", run)
        result = SegmentResult(store)
        found = segment.StructureTask(segmenter, prepared.ground_rule(segmenter.mpp))(window)
        segment.store_structures(result, [(window.core, found)])
        return Preview(result, window.core.scaled(downsample).clipped(self._image.box()))

    def _read(self, view: Box, downsample: float, margin: int) -> Window:
        whole = self._image.box(downsample)
        seen = view.scaled(1 / downsample).clipped(whole)
        if not seen.area:
            raise InputError("The view shows nothing of the image.")
        x, y = (seen.left + seen.right) // 2, (seen.top + seen.bottom) // 2
        middle = seen.clipped(Box(x, y, x, y).grown(MAX_SIDE // 2))
        core = middle.scaled(1 / ALIGNMENT).scaled(ALIGNMENT).clipped(whole)
        outer = core.grown(margin).clipped(whole)
        return Window(*self._image.read(outer, downsample), outer, core)
