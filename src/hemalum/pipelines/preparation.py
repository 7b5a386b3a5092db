"""What `count` and `segment` both do before and around their own work on an image."""

from dataclasses import dataclass
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import shapely
from shapely.geometry.base import BaseGeometry

from hemalum.arrays import Classes, Floats
from hemalum.errors import InputError
from hemalum.geometry.box import Box
from hemalum.io.files import signature
from hemalum.io.images.image import Image
from hemalum.io.regions import read_regions
from hemalum.pipelines.survey import Survey, survey
from hemalum.results.run import Run
from hemalum.tiling.windows import Window
from hemalum.tissue.mask import Ground, classify_ground, typical_depth
from hemalum.tissue.stains import Stains, measure_stains, require_brightfield


class GroundRule(NamedTuple):
    white: Floats
    mpp: float
    usual_depth: float

    def __call__(self, window: Window) -> Classes:
        ground = classify_ground(window.rgb, *self)
        if window.lost is not None:
            ground[window.lost] = Ground.UNREADABLE
        return ground


@dataclass(frozen=True)
class Prepared:
    image: Image
    regions: dict[str, BaseGeometry]
    area: BaseGeometry | None
    survey: Survey
    stains: Stains

    def is_wanted(self, box: Box) -> bool:
        if self.area is not None and not self.area.intersects(shapely.box(*box)):
            return False
        return self.survey.has_tissue(box)

    def ground_rule(self, mpp: float) -> GroundRule:
        white = self.survey.white
        return GroundRule(white, mpp, typical_depth(self.survey.thumbnail[::8, ::8], white))

    def record(self, warnings: list[str], **fields: Any) -> Run:
        image = self.image
        return Run(
            source=str(image.path.resolve()) if image.path else None,
            signature=signature(image.path)
            if image.path
            else sha256(self.survey.thumbnail.tobytes()).hexdigest()[:16],
            image=image.describe(),
            white=self.survey.white.tolist(),
            stains={name: getattr(self.stains, name) for name in fields.pop("stains")},
            warnings=image.warnings + warnings,
            regions={name: shape.wkt for name, shape in self.regions.items()},
            measured=None if self.area is None else self.area.wkt,
            **fields,
        )


def prepare(image: Image, roi: str | PathLike[str] | None = None) -> Prepared:
    regions = {} if roi is None else dict(read_regions(Path(roi), image))
    area = shapely.union_all(list(regions.values())) if regions else None
    if area is not None and area.is_empty:
        raise InputError(f"The exclusions cover all the regions of {image.name}.")
    shapely.prepare(area)
    look = survey(image, area)
    require_brightfield(image.name, look.thumbnail, look.white)
    return Prepared(image, regions, area, look, measure_stains(look.sample, look.white))


def check_scale(image: Image, coarsest: float, objects: str) -> float:
    mpp = image.require_mpp()
    if mpp > coarsest:
        raise InputError(
            f"{image.name} has {mpp:g} um/px, which is too coarse to show {objects}; the limit is "
            f"{coarsest:g}. Use a finer image, or pass --mpp if the scale is wrong."
        )
    return mpp
