"""Giving an H&E image the colours of a target."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from hemalum.arrays import RGB
from hemalum.color.classes import fit_colors
from hemalum.color.normalize import BUILT_IN_TARGET, Normalizer, Target, fit_normalizer, fit_target
from hemalum.errors import InputError, UsageError
from hemalum.geometry.box import Box
from hemalum.geometry.fill import fill
from hemalum.io.documents import read_document, write_document
from hemalum.io.images.image import Image
from hemalum.io.images.opening import ImageLike, open_image
from hemalum.io.images.scale import check_given_mpp
from hemalum.io.pyramid import BLOCK, Block, RgbPyramid
from hemalum.pipelines.cohort import Done, Job
from hemalum.pipelines.preparation import prepare
from hemalum.results.ledger import TARGET, Entry, Ledger
from hemalum.results.run import settings_id
from hemalum.settings.run import Execution, refuse_unknown, take_settings
from hemalum.tiling.windows import Grid, Outcome, Window, map_windows

TargetLike: TypeAlias = Target | ImageLike | None
FORMAT, VERSION = "hemalum-target", 1


@dataclass(frozen=True)
class Normalized:
    """An image and its fitted map of colours. Pixels are made when they are asked for."""

    image: Image
    normalizer: Normalizer
    area: BaseGeometry | None
    execution: Execution
    warnings: list[str]
    stains: dict[str, float]

    @property
    def rgb(self) -> RGB:
        """All the pixels. For a slide, use `save`."""
        rgb = np.empty((self.image.height, self.image.width, 3), np.uint8)
        for core, pixels in self._map(partial(_recolour, self.normalizer, self.area)):
            rgb[core.within(self.image.box())] = pixels
        return rgb

    def save(self, path: str | PathLike[str]) -> float:
        """Write a TIFF with the image's scale. Returns the share that could not be read."""
        image, path, lost = self.image, Path(path), 0
        if image.path is not None and path.exists() and path.samefile(image.path):
            raise InputError(f"{path} is the input itself. Name another folder with -o.")
        pyramid = RgbPyramid(image.width, image.height, image.mpp)

        def blocks() -> Iterator[Block]:
            nonlocal lost
            for _, (block, pixels) in self._map(
                partial(_encode, self.normalizer, self.area, pyramid)
            ):
                lost += pixels
                yield block

        pyramid.write(path, blocks())
        return lost / image.box().area

    def _map(self, task: Callable[[Window], Outcome]) -> Iterator[tuple[Box, Outcome]]:
        return map_windows(
            self.image, Grid(1.0, BLOCK), task, self.execution, label=self.image.name
        )


def normalize(
    image: ImageLike,
    *,
    target: TargetLike = None,
    mpp: float | None = None,
    roi: str | PathLike[str] | None = None,
    **options: Any,
) -> Normalized:
    """Fit an H&E field or slide to `target`: an image, a saved target, or the built-in one.

    With `roi`, all outside the regions is white. `options` are the fields of `Execution`.
    """
    execution = take_settings(Execution, options)
    refuse_unknown(options)
    goal, prepared = load_target(target), prepare(open_image(image, mpp=mpp), roi)
    look, stains = prepared.survey, prepared.stains
    warnings = look.image.warnings + stains.check_he(look.image.name)
    if not (stains.haematoxylin or stains.eosin):
        warnings.append("it shows no stain to normalise")
    normalizer = fit_normalizer(look.sample, fit_colors(look.sample, look.white), goal)
    profile = {"haematoxylin": stains.haematoxylin, "eosin": stains.eosin}
    return Normalized(look.image, normalizer, prepared.area, execution, warnings, profile)


def load_target(target: TargetLike) -> Target:
    if target is None or isinstance(target, Target):
        return target or BUILT_IN_TARGET
    if isinstance(target, str | PathLike) and Path(target).suffix.lower() == ".json":
        return _checked(read_document(Path(target), FORMAT, VERSION, Target), Path(target).name)
    prepared = prepare(open_image(target))
    look = prepared.survey
    prepared.stains.check_he(look.image.name)
    return _checked(fit_target(look.sample, fit_colors(look.sample, look.white)), look.image.name)


def _checked(target: Target, name: str) -> Target:
    if not (target.haematoxylin and target.eosin):
        raise InputError(f"{name} lacks haematoxylin or eosin, so it cannot be a target.")
    moments = np.array([target.haematoxylin, target.eosin])
    if (moments[..., 1] <= 0).any() or (np.abs(moments) > (4, 4, 100, 10_000)).any():
        raise InputError(f"{name} holds moments that no image has. Save the target again.")
    return target


def save_target(target: Target, path: str | PathLike[str]) -> None:
    write_document(Path(path), FORMAT, VERSION, target)


def normalize_job(
    *, target: TargetLike = None, mpp: float | None = None, roi: str | PathLike[str] | None = None
) -> Job:
    """A job for `run_cohort`, which writes `OUT/<stem>.tif`."""
    check_given_mpp(mpp)
    if isinstance(target, str | PathLike) and not Path(target).exists():
        raise UsageError(f"{target} does not exist.")
    goal = load_target(target)

    def work(image: Path, folder: Path, execution: Execution) -> Done:
        normalized = normalize(image, target=goal, mpp=mpp, roi=roi, **asdict(execution))
        file = folder.with_name(f"{folder.name}.tif")
        lost = normalized.save(file)
        save_target(goal, folder.parent / TARGET)
        warnings = normalized.warnings + [f"{lost:.2%} was unreadable, and is white"] * (lost > 0)
        row = {"warnings": "; ".join(warnings), "file": file.name, "mpp": normalized.image.mpp}
        row["settings_id"] = settings_id(goal)
        return Done([row], [file], normalized.stains)

    def require_one_target(ledger: Ledger, entries: list[Entry]) -> None:
        redone, own = {entry.stem for entry in entries}, settings_id(goal)
        for other in ledger.entries():
            if other.stem not in redone and other.is_ok and other.rows[0]["settings_id"] != own:
                raise UsageError(
                    f"{ledger.out} holds {other.name} with another target. Pass --target "
                    f"{ledger.out / TARGET}, or name another folder."
                )

    recipe = {"target": goal, "mpp": mpp}
    return Job(
        name="normalize",
        work=work,
        recipe=recipe,
        roi=Path(roi) if roi else None,
        suffix=".tif",
        check=require_one_target,
    )


def _recolour(normalizer: Normalizer, area: BaseGeometry | None, window: Window) -> RGB:
    rgb = normalizer(window.rgb)
    if area is not None and not area.covers(shapely.box(*window.core)):
        rgb[~fill(area, window.core)] = 255
    return rgb


def _encode(
    normalizer: Normalizer, area: BaseGeometry | None, pyramid: RgbPyramid, window: Window
) -> tuple[Block, int]:
    lost = 0 if window.lost is None else int(window.lost.sum())
    return pyramid.encode(window.core, _recolour(normalizer, area, window)), lost
