"""Finding the file of marks, regions or truth that belongs to an image."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path

from hemalum.errors import InputError, UsageError
from hemalum.io.images.finding import image_stem

ROLES = "points|marks|mask|labels?|anno|annotations?|roi|regions|truth|gt"
DECORATION = re.compile(rf"^cellcounter_|[-_. ]({ROLES})$")


class Companions:
    """A folder of files named after images, or one file that serves any image.

    For `a.svs`, `a.svs.geojson` is preferred to `a.geojson`, and that to `a-points.tsv`,
    `a_mask.png` or `CellCounter_a.xml`. Letter case does not matter.
    """

    def __init__(self, path: Path, suffixes: Collection[str]) -> None:
        if not path.exists():
            raise UsageError(f"{path} does not exist.")
        self.path = path
        self._exact: dict[str, list[Path]] = {}
        self._loose: dict[str, list[Path]] = {}
        for file in sorted(path.iterdir()) if path.is_dir() else [path]:
            if file.suffix.lower() in suffixes and not file.name.startswith((".", "~$")):
                key = re.sub(r"\.(geojson|json|ome)$", "", _fold(file.stem))
                self._exact.setdefault(key, []).append(file)
                self._loose.setdefault(DECORATION.sub("", key), []).append(file)

    def named(self, image: str | Path) -> Path | None:
        """The file named after an image, if any."""
        image = Path(image)
        for index in (self._exact, self._loose):
            for key in (_fold(image.name), _fold(image_stem(image))):
                # Marks may lie beside the images, and an image is not its own label image.
                files = [file for file in index.get(key, ()) if file.resolve() != image.resolve()]
                if len(files) > 1:
                    names = " and ".join(file.name for file in files)
                    raise InputError(f"{names} are both named after {image.name}. Keep one.")
                if files:
                    return files[0]
        return None

    def require(self, image: str | Path) -> Path:
        if not self.path.is_dir():
            return self.path
        if (file := self.named(image)) is None:
            raise InputError(f"{self.path} holds no file named after {Path(image).name}.")
        return file

    def pair(self, images: Sequence[Path]) -> list[tuple[Path, Path]]:
        """(image, file) for those images that have a file."""
        if len(images) == 1 and not self.path.is_dir():
            return [(images[0], self.path)]
        pairs = [(image, file) for image in images if (file := self.named(image))]
        if not pairs:
            raise InputError(
                f"Nothing in {self.path} is named after one of the images. For {images[0].name}, "
                f"name it {image_stem(images[0])}.geojson, .csv or .xml."
            )
        return pairs


def _fold(name: str) -> str:
    """macOS and Windows spell accents in file names differently."""
    return unicodedata.normalize("NFC", name).casefold()
