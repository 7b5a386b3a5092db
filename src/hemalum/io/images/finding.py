"""Which files and folders are images, and what each is called."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from hemalum.errors import UsageError

IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".btf", ".tf8", ".svs", ".ndpi", ".mrxs"}
    | {".scn", ".bif", ".vms", ".vmu", ".svslide", ".avs", ".czi", ".dcm", ".qptiff"}
    # These cannot be read, but a cohort must list them with the reason, not pass over them.
    | {".vsi", ".isyntax", ".nd2", ".lif", ".kfb", ".sdpc", ".jp2", ".webp", ".heic"}
)
ZARR_MARKERS = (".zgroup", "zarr.json")


def find_images(paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The images that files and folders name, each once, a folder's in natural order.

    A folder gives its image files and those of its subfolders that are one slide each.
    """
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise UsageError(f"{path} does not exist.")
        images = [path] if path.is_file() or slide_in_folder(path) else _folder_images(path)
        if not images:
            raise UsageError(f"{path} holds no images. Subfolders are not searched: name them.")
        for image in images:
            found.setdefault(image.parent.resolve() / image.name, image)
    return list(found.values())


def image_stem(path: Path) -> str:
    """The name without its format: `a.b.ome.tif` gives `a.b`."""
    is_plain_folder = path.is_dir() and path.suffix.lower() != ".zarr"
    return re.sub(r"(?i)\.ome$", "", path.name if is_plain_folder else path.stem)


def _folder_images(folder: Path) -> list[Path]:
    inner = (path for path in folder.iterdir() if path.is_dir() and not path.name.startswith("."))
    files = _image_files(folder)
    readable = (path for path in inner if os.access(path, os.R_OK | os.X_OK))
    slides = [path for path in readable if slide_in_folder(path) not in (None, *files)]
    return sorted(files + slides, key=natural_order)


def natural_order(path: Path) -> list[str | int]:
    """A sort key that puts field2 before field10."""
    parts = re.split(r"([0-9]+)", path.name.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)]


def _image_files(folder: Path) -> list[Path]:
    """One file stands for all those of a DICOM slide."""
    visible = [path for path in folder.iterdir() if not path.name.startswith(".")]
    files = [
        path for path in visible if path.suffix.lower() in IMAGE_SUFFIXES and not path.is_dir()
    ]
    dicom = [path for path in files if _is_dicom(path)]
    if len(dicom) < 2:
        return files
    from hemalum.io.images.slide import dicom_series

    largest = {dicom_series(path): path for path in sorted(dicom, key=os.path.getsize)}
    return [path for path in files if not _is_dicom(path)] + list(largest.values())


def slide_in_folder(folder: Path) -> Path | None:
    """What to open if the folder is one slide: its main file, or for OME-Zarr, itself."""
    if any((folder / marker).exists() for marker in ZARR_MARKERS):
        return folder
    if (folder / "Slidedat.ini").exists():
        return folder.with_name(f"{folder.name}.mrxs")
    files = _image_files(folder)
    return files[0] if len(files) == 1 and _is_dicom(files[0]) else None


def _is_dicom(path: Path) -> bool:
    return path.suffix.lower() == ".dcm"
