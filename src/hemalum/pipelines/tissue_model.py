"""The file that `train tissue` writes."""

from os import PathLike
from pathlib import Path
from typing import Annotated

import msgspec

from hemalum.errors import InputError
from hemalum.io.documents import read_document, read_format, write_document
from hemalum.learning.tissue import RIMS_UM, TissueModel
from hemalum.pipelines.models import DETECTOR_FORMAT, StoredNetwork

FORMAT, VERSION = "hemalum-tissue", 1
MAX_CLASSES = 32


class _Class(msgspec.Struct):
    name: Annotated[str, msgspec.Meta(min_length=1)]
    structure: bool


class _TissueFile(msgspec.Struct):
    mpp: Annotated[float, msgspec.Meta(ge=0.5, le=8)]
    classes: Annotated[list[_Class], msgspec.Meta(min_length=2, max_length=MAX_CLASSES)]
    """In the order of the network's outputs."""
    knows_borders: bool
    network: StoredNetwork


def write_tissue_model(path: Path, model: TissueModel) -> None:
    classes = [_Class(*each) for each in zip(model.names, model.is_structure, strict=True)]
    stored = _TissueFile(model.mpp, classes, model.knows_borders, StoredNetwork.of(model.network))
    write_document(path, FORMAT, VERSION, stored)


def read_tissue_model(path: str | PathLike[str]) -> TissueModel:
    path = Path(path)
    if (name := read_format(path)) != FORMAT:
        _refuse_nucleus_model(path, name)
    stored = read_document(path, FORMAT, VERSION, _TissueFile)
    names = tuple(each.name for each in stored.classes)
    if len(set(names)) < len(names):
        raise InputError(f"Two classes in {path.name} have the same name. Rename one.")
    return TissueModel(
        network=stored.network.load(path, len(RIMS_UM) + len(names)),
        mpp=stored.mpp,
        names=names,
        is_structure=tuple(each.structure for each in stored.classes),
        knows_borders=stored.knows_borders,
    )


def _refuse_nucleus_model(path: Path, name: str) -> None:
    from hemalum.pipelines import color_model

    if command := {DETECTOR_FORMAT: "nuclei", color_model.FORMAT: "colors"}.get(name):
        raise InputError(
            f"{path.name} is from `train {command}` and finds nuclei, so it belongs to "
            "`count --model`. A model of tissue classes comes from `hemalum train tissue`."
        )
