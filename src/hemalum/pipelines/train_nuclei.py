"""Adapting the detector to a lab's own counted fields."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from hemalum.arrays import Floats
from hemalum.color.density import H_DAB, unmix
from hemalum.errors import InputError, UsageError
from hemalum.geometry.box import Box
from hemalum.geometry.fill import fill
from hemalum.io.annotations.reading import read_annotations
from hemalum.io.images.image import Image
from hemalum.io.images.opening import find_images, open_image
from hemalum.io.label_images import LABEL_SUFFIXES
from hemalum.io.marks import classed, ihc_class, pair_marks, require_inside
from hemalum.io.truth import read_nuclei
from hemalum.learning.adaptation import MarkedField, adapt, score_fields
from hemalum.learning.detector import Detector
from hemalum.pipelines.count import COARSEST_MPP
from hemalum.pipelines.jobs import finished_entries
from hemalum.pipelines.models import built_in_detector, write_detector
from hemalum.pipelines.preparation import Prepared, check_scale, prepare
from hemalum.results.ledger import LEDGER, STORE, Ledger
from hemalum.results.nucleus_files import TABLE
from hemalum.results.opening import open_result
from hemalum.settings.count import CountSettings

STEPS = 900
MIN_MARKS = 50
MIN_MARKED_SHARE = 0.1
"""Of the nuclei that the built-in detector finds. Fewer are examples, not a full count."""
MAX_PIXELS = 100_000_000
MAX_NUCLEUS_UM2 = 1000
CONTEXT = 32
MIN_DAB_GAP = 0.1


@dataclass(frozen=True, kw_only=True)
class NucleusTraining:
    detector: Detector
    marks: int
    held_out: int
    """How many of the marks were kept from training, for the two scores."""
    before: dict[str, float]
    after: dict[str, float]

    def save(self, path: str | PathLike[str]) -> None:
        write_detector(Path(path), self.detector)


def train_nuclei(
    images: str | PathLike[str] | Sequence[str | PathLike[str]],
    marks: str | PathLike[str],
    *,
    mpp: float | None = None,
    steps: int = STEPS,
) -> NucleusTraining:
    """Learn from a point on every nucleus that should count, in whole images or drawn regions."""
    if steps < 1:
        raise UsageError(f"--steps is {steps}, but must be 1 or more.")
    base, fields = built_in_detector(), []
    paths = find_images(images)
    for path, file in _pair(paths, Path(marks)):
        fields += _read_fields(open_image(path, mpp=mpp), file, base)
        _check_size(sum(field.known.size for field in fields), Path(marks))
    marked = sum(int(field.holds(field.centres).sum()) for field in fields)
    if marked < MIN_MARKS:
        raise InputError(
            f"Only {marked} nuclei are marked. Mark every nucleus of a field, {MIN_MARKS} at "
            "least. For a few examples of each colour, use `train colors`."
        )
    taught, held_out = zip(*(field.split() for field in fields), strict=True)
    detector = adapt(base, taught, steps)
    return NucleusTraining(
        detector=detector,
        marks=marked,
        held_out=sum(int(field.holds(field.centres).sum()) for field in held_out),
        before=score_fields(base, held_out),
        after=score_fields(detector, held_out),
    )


def _pair(paths: Sequence[Path], marks: Path) -> list[tuple[Path, Path]]:
    """A folder of results serves too, with the nuclei as they were corrected."""
    if not (marks / LEDGER).exists():
        return pair_marks(paths, marks)
    stems = {Path(entry.source).name: entry.stem for entry in finished_entries(Ledger(marks))}
    if not (counted := [path for path in paths if path.name in stems]):
        raise InputError(f"{marks} holds no result for {paths[0].name} or the other images.")
    return [(path, marks / stems[path.name] / TABLE) for path in counted]


def _read_fields(image: Image, file: Path, detector: Detector) -> list[MarkedField]:
    mpp, prepared = check_scale(image, COARSEST_MPP, "nuclei"), prepare(image)
    prepared.stains.check_ihc(image.name)
    downsample, fields = detector.mpp / mpp, []
    positive, negative = _read_points(prepared, file)
    points = np.concatenate([positive, negative]) / downsample
    is_positive = np.arange(len(points)) < len(positive)
    for area in shapely.get_parts(_counted_area(image, file)):
        box = (
            Box.around(*area.bounds)
            .scaled(1 / downsample)
            .grown(CONTEXT)
            .clipped(image.box(downsample))
        )
        _check_size(box.area, file)
        rgb, known = image.read(box, downsample).rgb, fill(area, box, downsample)
        near = ((points >= box[:2]) & (points <= box[2:])).all(axis=1)
        centres = (points[near] - box[:2]).clip(0.5, np.array([box.width, box.height]) - 0.5)
        field = MarkedField(
            rgb, prepared.survey.white, prepared.stains.dab, centres, is_positive[near], known
        )
        if not (marked := field.holds(centres).sum()):
            continue
        seen = field.holds(detector.find(rgb, field.white, CountSettings()).centres).sum()
        if marked < MIN_MARKED_SHARE * seen:
            raise InputError(
                f"{file.name} marks {marked} of about {seen} nuclei. Mark every one that should "
                "count, or draw a region around the part that is complete. For a few examples of "
                "each colour, use `train colors`."
            )
        fields.append(field)
    return fields


def _read_points(prepared: Prepared, file: Path) -> tuple[Floats, Floats]:
    """Cell Counter's types often have no names. Of two such, the browner is the positive one."""
    image, groups = prepared.image, dict[str, list[BaseGeometry]]()
    if file.suffix.lower() == ".xml":
        marks = classed(read_annotations(file, offset=image.offset))
        require_inside(marks, file, image.name, (image.width, image.height))
        for mark in marks:
            groups.setdefault(mark.label or "", []).append(mark.geometry)
    if len(groups) == 2 and all(name.startswith("Type ") for name in groups):
        first, second = (shapely.get_coordinates(group) for group in groups.values())
        gap = _typical_dab(prepared, first) - _typical_dab(prepared, second)
        if abs(gap) > MIN_DAB_GAP:
            return (first, second) if gap > 0 else (second, first)
    points = read_nuclei(file, (image.width, image.height), image.offset)
    return points["positive"], points["negative"]


def _typical_dab(prepared: Prepared, points: Floats) -> float:
    image = prepared.image
    spots = (Box.around(x, y, x, y).grown(2).clipped(image.box()) for x, y in points[:50])
    dab = [
        unmix(image.read(spot).rgb, prepared.survey.white, H_DAB)[..., 1].mean() for spot in spots
    ]
    return float(np.median(dab))


def _counted_area(image: Image, file: Path) -> BaseGeometry:
    """The regions that are drawn among the marks, or else the whole image; less exclusions."""
    if (
        file.with_name(STORE).exists()
        and (area := open_result(file.parent).areas.whole) is not None
    ):
        return area
    drawn = (
        [] if file.suffix.lower() in LABEL_SUFFIXES else read_annotations(file, offset=image.offset)
    )
    least = MAX_NUCLEUS_UM2 / image.require_mpp() ** 2
    areas = [
        a
        for a in drawn
        if a.geometry.area > least * bool(ihc_class(a.label or "")) and not a.detected
    ]
    wanted = [a.geometry for a in areas if not a.excluded] or [shapely.box(*image.box())]
    excluded = [shapely.Polygon(), *(a.geometry for a in areas if a.excluded)]
    return shapely.union_all(wanted).difference(shapely.union_all(excluded))


def _check_size(pixels: int, marks: Path) -> None:
    if pixels > MAX_PIXELS:
        mm2 = MAX_PIXELS * built_in_detector().mpp ** 2 / 1e6
        raise InputError(
            f"The marks in {marks.name} cover over {mm2:.0f} mm2. "
            "On a slide, draw a region around each part in which every nucleus is marked."
        )
