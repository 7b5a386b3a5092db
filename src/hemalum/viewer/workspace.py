"""The images that were opened, and the folder that takes what is done to them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hemalum.errors import InputError, UsageError
from hemalum.io.images.opening import find_images, image_stem
from hemalum.io.images.scale import check_given_mpp
from hemalum.results.ledger import (
    CASES,
    LEDGER,
    NOT_FINISHED,
    REPORT,
    STORE,
    SUMMARY,
    Entry,
    Ledger,
    enrol,
)
from hemalum.results.run import COUNT, SEGMENT
from hemalum.viewer.item import Item
from hemalum.viewer.notes import Notes
from hemalum.viewer.saving import Saver

KEPT_OPEN = 4


@dataclass
class Progress:
    """Of the latest run."""

    is_running: bool = False
    is_stopping: bool = False
    finished: int = 0
    images: int = 0
    label: str = ""
    share: float = 0.0
    """Of the image named by `label`."""
    problems: list[str] = field(default_factory=list)


class Workspace:
    """Nothing is written until the user marks, runs or corrects."""

    def __init__(self, path: Path, *, out: Path | None = None, mpp: float | None = None) -> None:
        check_given_mpp(mpp)
        self.out, entries, self.first = _locate(path, out)
        scales = Notes.read(self.out).scales
        self.items = [Item(entry, self.out, mpp or scales.get(entry.name)) for entry in entries]
        self.saver, self.progress = Saver(self.out), Progress()
        self.lock = threading.RLock()
        self.runner: threading.Thread | None = None
        self._recent: list[Item] = []
        self.catch_up()

    @property
    def job(self) -> str | None:
        """None until an image has a result, so that a wrong first choice can be taken back."""
        job = _job(self.out)
        return job if job and any(self.out.glob(f"*/{STORE}")) else None

    def settle_job(self, job: str) -> None:
        if self.job is None and _job(self.out) not in (None, job):
            for name in (SUMMARY, CASES, REPORT, LEDGER):  # They tell only of failures.
                (self.out / name).unlink(missing_ok=True)
            for item in self.items:
                item.entry.status = NOT_FINISHED
        if self.job not in (None, job):
            raise UsageError(f"{self.out} holds the results of `{self.job}`. Use -o for another.")

    def refresh(self) -> None:
        """Take in what runs have recorded, whether the viewer's or a command's."""
        if _job(self.out):
            recorded = Ledger(self.out).entries()
            by_source = {entry.source: entry for entry in recorded}
            by_name = {(entry.name, entry.stem): entry for entry in recorded}
            for item in self.items:
                known = item.entry
                if entry := by_source.get(known.source) or by_name.get((known.name, known.stem)):
                    entry.source, item.entry = known.source, entry  # The image may have moved.

    def catch_up(self) -> None:
        """Finish what a run or a crash has left undone."""
        with self.lock:
            self.refresh()
            drafts = Notes.read(self.out).drafts
            for item in self.items:
                if item.is_stale or (item.is_run and drafts.get(item.entry.name)):
                    try:
                        item.adopt_drafts()
                    except InputError as error:
                        self.progress.problems.append(str(error))
                    self.saver.add(item)

    def keep_open(self, item: Item) -> None:
        """Let go of images seen longer ago, but for those that every preview learns from."""
        recent = [item, *(each for each in self._recent if each is not item)]
        self._recent = recent[:KEPT_OPEN]
        for each in recent[KEPT_OPEN:]:
            if not each.marks_path("colors").exists():
                each.release()

    @contextmanager
    def changing(self, item: Item) -> Iterator[None]:
        """A run replaces stores, and would lose a correction made meanwhile."""
        with self.lock:
            self.require_idle()
            yield
            if item.is_run:
                self.saver.add(item)

    def require_idle(self) -> None:
        if self.progress.is_running:
            raise UsageError("A run is going on. Wait for it, or stop it.")

    def set_scale(self, item: Item, mpp: float, *, others: bool) -> None:
        """With `others`, also of every image that has none."""
        check_given_mpp(mpp)
        with self.lock:
            self.require_idle()
            notes = Notes.read(self.out)
            for each in self.items:
                if each is item or (others and _lacks_scale(each)):
                    notes.scales[each.entry.name] = mpp
                    each.set_scale(mpp)
            notes.write(self.out)

    def rescore(self, item: Item, **changes: Any) -> None:
        """Structures get a new store, which must not be written to meanwhile."""
        with self.changing(item), self.saver.writing if self.job == SEGMENT else nullcontext():
            item.rescore(**changes)

    def close(self) -> None:
        self.progress.is_stopping = True
        if self.runner:
            self.runner.join()
        self.saver.flush()
        for item in self.items:
            item.release()


def _lacks_scale(item: Item) -> bool:
    with suppress(InputError):
        lacks = item.image.mpp is None
        item.release()
        return lacks
    return False


def _job(out: Path) -> str | None:
    return Ledger(out).job if (out / LEDGER).is_file() else None


def _locate(path: Path, out: Path | None) -> tuple[Path, list[Entry], int]:
    """The results folder, the images, and the number of the one to show first."""
    results = path.resolve().parent if (path / STORE).is_file() else path.resolve()
    if _job(results) in (COUNT, SEGMENT):
        if out is not None and out.resolve() != results:
            raise UsageError(f"{path} holds results, which are corrected in place. Leave out -o.")
        entries = Ledger(results).entries()
        stems = [results / entry.stem for entry in entries]
        return results, entries, stems.index(path.resolve()) if path.resolve() in stems else 0
    if (path / STORE).is_file():
        raise UsageError(f"{path} is not inside a results folder. Name a folder given to -o.")
    images = find_images([path])
    out = (out or results.parent / f"{image_stem(results)}-hemalum").resolve()
    if out.is_file() or (job := _job(out)) not in (None, COUNT, SEGMENT):
        raise UsageError(f"{out} cannot take the results. Name another folder with -o.")
    return out, Ledger(out).enrol(images) if job else enrol([], images), 0
