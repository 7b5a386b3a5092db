"""What a user changed by hand.

A correction names places, not ids, so it still applies after the image has been run again.
Points are in full-resolution pixels, and shapes are well-known text in the same pixels.
"""

from typing import TypeAlias

import msgspec


class _Correction(msgspec.Struct, frozen=True, tag_field="action", forbid_unknown_fields=True):
    pass


class AddRegion(_Correction, frozen=True, tag="add-region"):
    name: str
    shape: str


class RemoveRegion(_Correction, frozen=True, tag="remove-region"):
    name: str


class Exclude(_Correction, frozen=True, tag="exclude"):
    shape: str


class AddNucleus(_Correction, frozen=True, tag="add-nucleus"):
    x: float
    y: float
    positive: bool


class DeleteNucleus(_Correction, frozen=True, tag="delete-nucleus"):
    x: float
    y: float


class ClassifyNucleus(_Correction, frozen=True, tag="classify-nucleus"):
    x: float
    y: float
    positive: bool


class DeleteStructure(_Correction, frozen=True, tag="delete-structure"):
    x: float
    y: float


class RenameStructure(_Correction, frozen=True, tag="rename-structure"):
    x: float
    y: float
    kind: str


class MergeStructures(_Correction, frozen=True, tag="merge-structures"):
    """The structure at the second point becomes part of the one at the first."""

    x: float
    y: float
    other_x: float
    other_y: float


class CutStructures(_Correction, frozen=True, tag="cut-structures"):
    """Each structure that the line crosses is parted along it."""

    shape: str


AreaCorrection: TypeAlias = AddRegion | RemoveRegion | Exclude
NucleusCorrection: TypeAlias = AddNucleus | DeleteNucleus | ClassifyNucleus
StructureCorrection: TypeAlias = DeleteStructure | RenameStructure | MergeStructures | CutStructures
Correction: TypeAlias = AreaCorrection | NucleusCorrection | StructureCorrection
