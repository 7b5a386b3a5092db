"""What the results of `count` and of `segment` have in common."""

import math
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import msgspec
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from hemalum.arrays import RGB
from hemalum.errors import InputError
from hemalum.figures.overlay import Colour, Overlay, decode_jpeg, encode_jpeg
from hemalum.geometry.box import Box
from hemalum.io.files import atomic
from hemalum.io.geojson import Features, write_geojson
from hemalum.io.images.image import Image
from hemalum.io.images.opening import open_image
from hemalum.io.label_images import sample_labels
from hemalum.io.regions import Frame
from hemalum.io.store import Store
from hemalum.results.areas import Areas, corrected_areas
from hemalum.results.corrections import Correction
from hemalum.results.ledger import STORE, Row
from hemalum.results.run import Run, settings_id

RUN, OVERLAY, REGIONS = "run.json", "overlay.jpg", "regions.geojson"
NO_TISSUE = "no tissue was found"
BACKDROP_SIDES = (640, 2048)
"""A smaller image is enlarged, so that outlines do not hide it."""
REGION_COLOUR = (130, 40, 200)


class Result(ABC):
    """One image's findings, with the user's corrections applied. Figures are made on demand."""

    EXPORTS: ClassVar[tuple[str, ...]]

    def __init__(
        self, store: Store, image: Image | None = None, workers: int | None = None
    ) -> None:
        self.store, self._image, self._workers = store, image, workers
        self.run = store.get("run", Run)
        self._limit: BaseGeometry | None = None
        self.name: str = self.run.image["name"]
        self.frame = Box(0, 0, self.run.image["width"], self.run.image["height"])

    @property
    @abstractmethod
    def summary(self) -> list[Row]:
        """The rows of summary.csv: the whole image's, then its regions' and tissue classes'."""

    @property
    @abstractmethod
    def legend(self) -> dict[str, Colour]: ...

    @abstractmethod
    def _paint(self, overlay: Overlay) -> None: ...

    @abstractmethod
    def _export(self, folder: Path) -> list[Path]: ...

    @abstractmethod
    def export_geojson(self, path: Path, *, shift: tuple[int, int] = (0, 0)) -> None:
        """Write all outlines for QuPath, moved by `shift`."""

    @property
    def image_frame(self) -> Frame:
        return Frame(self.name, *self.frame[2:], tuple(self.run.image["offset"]))

    @property
    def status(self) -> str:
        """ "ok", or why there are no figures."""
        return self.summary[0]["status"]

    @property
    def warnings(self) -> str:
        return self.summary[0]["warnings"]

    @cached_property
    def corrections(self) -> list[Correction]:
        return self.store.corrections(Correction)  # type: ignore[arg-type]

    @cached_property
    def areas(self) -> Areas:
        areas = corrected_areas(self.frame, self.run.regions, self.corrections)
        if self.run.measured is not None:
            measured = shapely.from_wkt(self.run.measured).buffer(1)
            if areas.whole is None or not (areas.whole.is_empty or measured.covers(areas.whole)):
                raise InputError(
                    f"Only the regions of {self.name} were read, and the new area reaches outside "
                    f"them. Run `{self.run.job}` again with the new regions."
                )
        if self._limit is None:
            return areas
        return Areas(self._limit if areas.whole is None else areas.whole & self._limit, {})

    def narrow(self, area: BaseGeometry) -> None:
        """Show only what counts inside `area`, for an export. Nothing stored changes."""
        self._limit = area
        self.forget()

    def correct(self, correction: Correction) -> None:
        """Apply and store a correction. One that cannot apply raises `InputError`."""
        self.store.add_correction(correction)
        self.forget()
        try:
            self._check_last_correction()
        except BaseException:
            self.undo()
            raise
        self.store.commit()

    def undo(self) -> None:
        self.store.remove_last_correction()
        self.store.commit()
        self.forget()

    def _check_last_correction(self) -> None:
        _ = self.areas

    def change(self, **fields: Any) -> Self:
        """Replace fields of `run`. The store changes when the result is saved."""
        self.run = msgspec.structs.replace(self.run, **fields)
        self.forget()
        return self

    def forget(self) -> None:
        """Drop the figures that were made so far, but not what was `_read_` from the store."""
        for name in list(vars(self)):
            is_cached = isinstance(getattr(type(self), name, None), cached_property)
            if is_cached and not name.startswith("_read_"):
                delattr(self, name)

    def draw(self, box: Box, downsample: float) -> Overlay:
        """The outlines, on a clear picture of a box on the grid of `downsample`."""
        overlay = Overlay(box, downsample)
        self._paint(overlay)
        shapes = list(self.areas.regions.values()) or [self.areas.whole]
        overlay.outline([shape for shape in shapes if shape is not None], REGION_COLOUR, width=2)
        return overlay

    def pixels(self, box: Box, downsample: float) -> RGB:
        """A box of the image itself or, if that has moved, of the small copy in the store."""
        with suppress(InputError):
            image = self._image or open_image(self.run.source or "")
            if image.box() == self.frame:
                return image.read(box, downsample).rgb
        step = downsample / self._backdrop_downsample
        return sample_labels(self._read_backdrop, box, step, step)

    def overlay(self) -> RGB:
        """The image, or a slide's regions, with outlines, a legend and a known scale's bar."""
        backdrop, downsample = self._read_backdrop, self._backdrop_downsample
        box, area = Box(0, 0, backdrop.shape[1], backdrop.shape[0]), self.areas.whole
        if area is not None and not area.is_empty and downsample > 2:
            bounds = Box.around(*area.bounds).grown(16).clipped(self.frame)
            if (closer := math.ceil(max(bounds.shape) / BACKDROP_SIDES[1])) <= downsample / 2:
                box, downsample = bounds.scaled(1 / closer), closer
                backdrop = self.pixels(box, downsample)
        drawn = self.draw(box, downsample)
        mpp = None if self.run.mpp_is_estimated else self.run.mpp * downsample
        return drawn.finish(backdrop, self.legend, mpp)

    @property
    def _backdrop_downsample(self) -> float:
        side, (least, most) = max(self.frame.shape), BACKDROP_SIDES
        return math.ceil(side / most) if side >= least else 1 / min(4, math.ceil(least / side))

    @cached_property
    def _read_backdrop(self) -> RGB:
        """It is stored, so that results can be redrawn where the image is out of reach."""
        if self._image is not None:
            downsample = self._backdrop_downsample
            rgb = self._image.read(self._image.box(downsample), downsample).rgb
            self.store.put("backdrop", self.frame, np.frombuffer(encode_jpeg(rgb), np.uint8))
            return rgb
        return decode_jpeg(self.store.chunk("backdrop", self.frame).tobytes())

    def save(self, folder: str | PathLike[str]) -> list[Path]:
        """Write the store and its exports. Corrections that the folder holds are kept."""
        folder = Path(folder)
        is_home = (
            self.store.path is not None and self.store.path.resolve() == (folder / STORE).resolve()
        )
        if not is_home:
            self._adopt_corrections(folder)
        overlay = encode_jpeg(self.overlay())
        (folder / RUN).unlink(missing_ok=True)  # It comes last, to show that the rest is whole.
        self.store.set("run", self.run)
        self.store.commit()
        if not is_home:
            with atomic(folder / STORE) as scratch:
                self.store.copy_to(scratch)
        files = [folder / STORE, folder / OVERLAY, *self._export(folder), folder / RUN]
        if self.areas.regions:
            names, shapes = zip(*self.areas.regions.items(), strict=True)
            write_geojson(folder / REGIONS, [Features(shapes, "annotation", names=names)])
            files.append(folder / REGIONS)
        for stale in {folder / name for name in (*self.EXPORTS, REGIONS)} - set(files):
            stale.unlink(missing_ok=True)
        record = msgspec.to_builtins(self.run) | {"corrections": self.corrections}
        for name, content in (
            (OVERLAY, overlay),
            (RUN, msgspec.json.format(msgspec.json.encode(record))),
        ):
            with atomic(folder / name) as scratch:
                scratch.write_bytes(content)
        return files

    def _adopt_corrections(self, folder: Path) -> None:
        if not (folder / STORE).exists():
            if taken := [
                n for n in (*self.EXPORTS, OVERLAY, RUN, REGIONS) if (folder / n).exists()
            ]:
                raise InputError(f"{folder / taken[0]} would be overwritten. Name another folder.")
            return
        with Store.open(folder / STORE) as store:
            earlier: list[Correction] = store.corrections(Correction)  # type: ignore[arg-type]
            run = store.get("run", Run)
        if earlier == self.corrections[: len(earlier)]:
            return
        is_same = run.signature == self.run.signature
        if self.corrections or not is_same or run.job != self.run.job:
            raise InputError(f"{folder} holds corrections of another result. Name another folder.")
        for correction in earlier:
            self.store.add_correction(correction)
        self.forget()

    def _provenance(self) -> Row:
        return {
            "mpp": self.run.mpp,
            "corrections": len(self.corrections),
            "settings_id": settings_id(self.run.hemalum, self.run.settings, self.run.models),
        }
