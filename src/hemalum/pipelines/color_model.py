"""The file that `hemalum train colors` writes."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from hemalum.errors import InputError
from hemalum.io.documents import read_document, write_document
from hemalum.nuclei.colors.boxes import LEAF, BoxClassifier
from hemalum.nuclei.colors.finder import Classifier, ColorFinder
from hemalum.nuclei.colors.light import AXES
from hemalum.nuclei.colors.likelihood import LikelihoodClassifier
from hemalum.nuclei.colors.references import CLASS_NAMES
from hemalum.settings.count import ColorSpace

FORMAT, VERSION = "hemalum-colors", 1
CUT = re.compile(r"([a-z]+)<([0-9]{1,3})")
MIN_VARIANCE = 1e-3

Level = Annotated[float, msgspec.Meta(ge=0, le=255)]
Moment = Annotated[float, msgspec.Meta(ge=-(255**2), le=255**2)]
Row = tuple[Moment, Moment, Moment]


class _Boxes(msgspec.Struct, tag_field="kind", tag="box"):
    tree: list[str]


class _Normal(msgspec.Struct):
    mean: tuple[Level, Level, Level]
    covariance: tuple[Row, Row, Row]


class _Normals(msgspec.Struct, tag_field="kind", tag="likelihood"):
    background: _Normal
    positive: _Normal
    negative: _Normal


class _ModelFile(msgspec.Struct):
    mpp: Annotated[float, msgspec.Meta(ge=0.1, le=2)]
    space: ColorSpace
    drops_ink: bool
    classifier: _Boxes | _Normals


def write_color_model(path: Path, finder: ColorFinder) -> None:
    classifier = _describe(finder.classifier, AXES[finder.space])
    write_document(
        path, FORMAT, VERSION, _ModelFile(finder.mpp, finder.space, finder.drops_ink, classifier)
    )


def read_color_model(path: str | PathLike[str]) -> ColorFinder:
    path = Path(path)
    model = read_document(path, FORMAT, VERSION, _ModelFile)
    stored, axes = model.classifier, AXES[model.space]
    try:
        classifier = _boxes(stored, axes) if isinstance(stored, _Boxes) else _likelihood(stored)
    except ValueError as error:
        raise InputError(f"{path.name} is damaged ({error}). Train it again.") from error
    return ColorFinder(
        classifier=classifier, mpp=model.mpp, space=model.space, drops_ink=model.drops_ink
    )


def _describe(classifier: Classifier, axes: Sequence[str]) -> _Boxes | _Normals:
    if isinstance(classifier, LikelihoodClassifier):
        return _Normals(*map(_Normal, classifier.means.tolist(), classifier.covariances.tolist()))
    return _Boxes(
        [
            CLASS_NAMES[value] if axis == LEAF else f"{axes[axis]}<{value}"
            for axis, value in classifier.nodes.tolist()
        ]
    )


def _boxes(stored: _Boxes, axes: Sequence[str]) -> BoxClassifier:
    """The kernels check no bounds, so only a whole tree may reach them."""
    nodes = np.array([_node(text, axes) for text in stored.tree], np.int32).reshape(-1, 2)
    open_boxes = 1 + np.where(nodes[:, 0] == LEAF, -1, 1).cumsum()
    if not stored.tree or open_boxes[-1] or not open_boxes[:-1].all():
        raise ValueError("its cuts and boxes do not make one tree")
    return BoxClassifier(nodes)


def _node(text: str, axes: Sequence[str]) -> tuple[int, int]:
    if text in CLASS_NAMES:
        return LEAF, CLASS_NAMES.index(text)
    if (cut := CUT.fullmatch(text)) and cut[1] in axes and 0 < int(cut[2]) < 256:
        return axes.index(cut[1]), int(cut[2])
    raise ValueError(f"{text[:20]!r} is neither a class nor a cut such as '{axes[0]}<120'")


def _likelihood(stored: _Normals) -> LikelihoodClassifier:
    normals = [getattr(stored, name) for name in CLASS_NAMES]
    covariances = np.array([normal.covariance for normal in normals])
    symmetric = np.allclose(covariances, covariances.mT)
    if not symmetric or np.linalg.eigvalsh(covariances).min() < MIN_VARIANCE:
        raise ValueError("a covariance is not symmetric and positive definite")
    return LikelihoodClassifier(np.array([normal.mean for normal in normals]), covariances)
