"""One image of the viewer: its pixels, its result and the changes to it."""

import copy
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import shapely

from hemalum.arrays import RGB
from hemalum.errors import InputError
from hemalum.geometry.box import Box
from hemalum.io.images.image import Image
from hemalum.io.images.opening import open_image
from hemalum.io.store import Store
from hemalum.pipelines.jobs import rescored
from hemalum.pipelines.preview import Previewer
from hemalum.results.areas import corrected_areas
from hemalum.results.corrections import (
    AreaCorrection,
    Correction,
    NucleusCorrection,
    StructureCorrection,
)
from hemalum.results.count import CountResult
from hemalum.results.ledger import STORE, Entry
from hemalum.results.opening import open_result
from hemalum.results.result import RUN, Result
from hemalum.results.run import Run
from hemalum.viewer.marks import MarksFile, Purpose, require_on_image
from hemalum.viewer.notes import Notes

MARKS = "marks"
PLACES = ("x", "y"), ("other_x", "other_y")
"""The fields of corrections that name a point."""


class Item:
    """A result is never changed in place but replaced by a changed copy, so readers need no lock.

    Changes must come one at a time: see `Workspace.changing`.
    """

    def __init__(self, entry: Entry, out: Path, mpp: float | None) -> None:
        self.entry, self.out = entry, out
        self.revision = 0
        """It rises whenever the overlay changes."""
        self._mpp = mpp
        self._result: Result | None = None
        self._inode = 0
        self._opening = threading.RLock()

    @property
    def folder(self) -> Path:
        return self.out / self.entry.stem

    @property
    def is_run(self) -> bool:
        return self.entry.has_store(self.out)

    @property
    def run(self) -> Run | None:
        """The record of the last run, even if a later one was stopped."""
        if not (self.folder / STORE).exists():
            return None
        with Store.open(self.folder / STORE) as store:
            return store.get("run", Run)

    @property
    def given_mpp(self) -> float | None:
        if self._mpp is None and (run := self.run) and run.image["mpp_source"] == "given":
            return run.mpp
        return self._mpp

    def set_scale(self, mpp: float) -> None:
        self._mpp = mpp
        self.release()

    @cached_property
    def image(self) -> Image:
        return open_image(self.entry.source, mpp=self.given_mpp)

    @cached_property
    def previewer(self) -> Previewer:
        return Previewer(self.image)

    @property
    def result(self) -> Result | None:
        with self._opening:
            if not self.is_run:
                return None
            inode = (self.folder / STORE).stat().st_ino  # A command may have replaced the store.
            if self._result is None or inode != self._inode:
                self._inode = inode
                self._publish(open_result(self.folder))
            return self._result

    def require_result(self) -> Result:
        if (result := self.result) is None:
            raise InputError(f"{self.entry.name} has no result yet. Run it first.")
        return result

    def release(self) -> None:
        """Free its memory and its files. They are opened again when needed."""
        with self._opening:
            self._result = None
            for name in ("image", "previewer"):
                vars(self).pop(name, None)

    @property
    def frame(self) -> Box:
        return result.frame if (result := self.result) else self.image.box()

    def matching_image(self) -> Image:
        if self.image.box() != self.frame:
            raise InputError(f"{self.entry.source} is not the image that was measured.")
        return self.image

    def pixels(self, box: Box, downsample: float) -> RGB:
        if result := self.result:
            with suppress(InputError):
                return self.matching_image().read(box, downsample).rgb
            return result.pixels(box, downsample)
        return self.image.read(box, downsample).rgb

    def marks_path(self, purpose: Purpose) -> Path:
        name = self.entry.name  # It is a path if another image has the same name.
        name = name if Path(name).name == name else self.entry.stem
        return self.out / MARKS / purpose / f"{name}.geojson"

    def marks(self, purpose: Purpose) -> MarksFile:
        return MarksFile(self.marks_path(purpose), self.frame)

    @property
    def drafts(self) -> list[AreaCorrection]:
        return Notes.read(self.out).drafts.get(self.entry.name, [])

    def correct(self, correction: Correction) -> None:
        if isinstance(correction, AreaCorrection) and not self.is_run:
            corrected_areas(self.frame, {}, [correction])
            self._write_drafts([*self.drafts, correction])
            return
        result = self.require_result()
        is_count = isinstance(result, CountResult)
        if isinstance(correction, StructureCorrection if is_count else NucleusCorrection):
            raise InputError("That correction is for the other kind of result.")
        fields, area = msgspec.structs.asdict(correction), result.areas.whole
        for x, y in [(fields[x], fields[y]) for x, y in PLACES if x in fields]:
            require_on_image(x, y, result.frame)
            if area is not None and not shapely.intersects_xy(area, x, y):
                raise InputError("That place is excluded, or outside the regions.")
        self._change(lambda result: result.correct(correction))

    def undo(self) -> None:
        result = self.result
        if not (result.corrections if result else self.drafts):
            raise InputError("There is no correction to undo.")
        if result:
            self._change(lambda result: result.undo())
        else:
            self._write_drafts(self.drafts[:-1])

    def adopt_drafts(self) -> None:
        while self.is_run and (drafts := self.drafts):
            self.correct(drafts[0])
            self._write_drafts(drafts[1:])

    def rescore(self, **changes: Any) -> None:
        with self._opening:
            result = rescored(copy.copy(self.require_result()), **changes)
            if result.store.path is None:  # Structures at a new threshold come in a new store.
                self._result = None
                result.save(self.folder)
                return
            result.store.set("run", result.run)
            result.store.commit()
            self._publish(result)

    def mark_stale(self) -> None:
        """Without run.json, the exports are made again, also by the command and after a crash."""
        if self.is_run:
            (self.folder / RUN).unlink(missing_ok=True)

    @property
    def is_stale(self) -> bool:
        return self.is_run and not (self.folder / RUN).exists()

    def _change(self, change: Callable[[Result], None]) -> None:
        with self._opening:
            result = copy.copy(self.require_result())
            change(result)
            self._publish(result)

    def _publish(self, result: Result) -> None:
        _ = result.corrections  # Read now, as the store moves on.
        self._result = result
        self.revision += 1

    def _write_drafts(self, drafts: list[AreaCorrection]) -> None:
        notes = Notes.read(self.out)
        notes.drafts[self.entry.name] = drafts
        notes.write(self.out)
