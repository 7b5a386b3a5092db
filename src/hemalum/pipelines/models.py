"""The files that `train nuclei` and `train tissue` write, and opening a model of any kind."""

import hashlib
from functools import cache
from importlib.resources import as_file, files
from os import PathLike
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from hemalum.errors import InputError
from hemalum.io.documents import read_document, read_format, write_document
from hemalum.learning.detector import OUTPUTS, Detector
from hemalum.learning.network import Network
from hemalum.nuclei.detection import NucleusFinder

DETECTOR_FORMAT, VERSION = "hemalum-nuclei", 1


class StoredNetwork(msgspec.Struct):
    sha256: str
    """A damaged weight would otherwise give wrong results without a sign."""
    onnx: bytes

    @classmethod
    def of(cls, network: Network) -> "StoredNetwork":
        return cls(hashlib.sha256(network.onnx).hexdigest(), network.onnx)

    def load(self, path: Path, outputs: int) -> Network:
        network = Network(self.onnx)
        try:
            if self != self.of(network):
                raise ValueError("its checksum is wrong")
            if network(np.zeros((32, 32, 3), np.uint8), np.ones(3)).shape != (outputs, 16, 16):
                raise ValueError("its network has the wrong shape")
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise InputError(f"{path.name} is damaged ({error}). Train it again.") from error
        return network


class _DetectorFile(msgspec.Struct):
    mpp: Annotated[float, msgspec.Meta(ge=0.1, le=2)]
    cutoff: Annotated[float, msgspec.Meta(gt=0, le=5)] | None
    confidence: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    network: StoredNetwork


def write_detector(path: Path, detector: Detector) -> None:
    network = StoredNetwork.of(detector.network)
    stored = _DetectorFile(detector.mpp, detector.taught_cutoff, detector.confidence, network)
    write_document(path, DETECTOR_FORMAT, VERSION, stored)


def read_detector(path: Path) -> Detector:
    stored = read_document(path, DETECTOR_FORMAT, VERSION, _DetectorFile)
    return Detector(
        network=stored.network.load(path, OUTPUTS),
        mpp=stored.mpp,
        taught_cutoff=stored.cutoff,
        confidence=stored.confidence,
    )


@cache
def built_in_detector() -> Detector:
    with as_file(files("hemalum.learning") / "detector.json") as path:
        return read_detector(path)


def read_finder(path: str | PathLike[str]) -> NucleusFinder:
    """A model from `train colors` or `train nuclei`."""
    path = Path(path)
    name = read_format(path)
    if name == DETECTOR_FORMAT:
        return read_detector(path)
    if name == "hemalum-tissue":
        raise InputError(f"{path.name} is a model of tissue classes. Give it to --tissue.")
    from hemalum.pipelines.color_model import read_color_model

    return read_color_model(path)


def describe_model(model: object) -> str:
    """For the record of a run."""
    if not isinstance(model, str | PathLike):
        return "built in" if model is None else "from memory"
    return f"{Path(model).name} {hashlib.sha256(Path(model).read_bytes()).hexdigest()}"
