"""OME-Zarr 0.4 and 0.5, on their own or in bioformats2raw's layout."""

from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray

from hemalum.errors import InputError
from hemalum.geometry.box import Box
from hemalum.io.images.chunked import chunked_levels
from hemalum.io.images.levels import DamagedChunkError
from hemalum.io.images.samples import require_colour
from hemalum.io.images.scale import Scale, stated_scale
from hemalum.io.images.source import Source, check_decodable, check_one_plane, check_size

DEFAULT_AXES = "tczyx"


def read_ome_zarr(path: Path) -> Source:
    group, pyramid = _find_pyramid(path)
    axes = pyramid.get("axes", DEFAULT_AXES)
    axes = [axis if isinstance(axis, dict) else {"name": axis} for axis in axes]
    names = [axis["name"].lower() for axis in axes]
    arrays: list[Any] = [group[dataset["path"]] for dataset in pyramid["datasets"]]
    sizes = dict(zip(names, arrays[0].shape, strict=True))
    check_size(path.name, sizes["x"], sizes["y"])
    check_one_plane(path.name, {axis: size for axis, size in sizes.items() if axis not in "cyx"})
    require_colour(path.name, sizes.get("c", 1), alpha=False)
    levels = [_ZarrPlanes(path.name, array, names) for array in arrays]
    return Source(
        format="OME-Zarr",
        levels=chunked_levels(path.name, levels, arrays[0].dtype),
        scale=_scale(pyramid, names, axes[names.index("x")].get("unit", "")),
    )


def _find_pyramid(path: Path) -> tuple[zarr.Group, dict[str, Any]]:
    root = zarr.open_group(path, mode="r")
    for group in (root, root.get("0")):
        if isinstance(group, zarr.Group):
            attributes: dict[str, Any] = group.attrs.asdict()
            if pyramids := attributes.get("ome", attributes).get("multiscales"):
                return group, pyramids[0]
    raise InputError(f"{path.name} holds no OME-Zarr image. Pass the folder of one image.")


def _scale(pyramid: dict[str, Any], names: list[str], unit: str) -> Scale:
    size = np.ones(len(names))
    for owner in (pyramid["datasets"][0], pyramid):
        for step in owner.get("coordinateTransformations", ()):
            size *= step.get("scale", 1)
    return stated_scale(size[names.index("x")], size[names.index("y")], unit, "OME metadata")


class _ZarrPlanes:
    def __init__(self, name: str, array: Any, axes: list[str]) -> None:
        y, x = axes.index("y"), axes.index("x")
        self.shape = (array.shape[y], array.shape[x])
        self.chunk_shape = (array.chunks[y], array.chunks[x])
        check_decodable(name, *self.chunk_shape[::-1])
        self._array, self._axes = array, axes
        self._order = [[axis for axis in axes if axis in "cyx"].index(axis) for axis in "cyx"]

    def read(self, chunk: Box) -> NDArray[Any] | None:
        cuts = {"c": slice(None), "y": slice(*chunk[1::2]), "x": slice(*chunk[::2])}
        try:
            samples = self._array[tuple(cuts.get(axis, 0) for axis in self._axes)]
        except (RuntimeError, ValueError) as error:
            raise DamagedChunkError from error
        # A chunk that was never written reads as zeros.
        return np.stack(list(samples.transpose(self._order)), axis=2) if samples.any() else None
