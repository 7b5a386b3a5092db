"""What the user has said about images before there is a result to hold it."""

from pathlib import Path

import msgspec

from hemalum.io.documents import read_document, write_document
from hemalum.results.corrections import AreaCorrection

FILE, FORMAT, VERSION = "viewer.json", "hemalum-viewer", 1


class Notes(msgspec.Struct):
    """By the images' names."""

    scales: dict[str, float] = {}
    drafts: dict[str, list[AreaCorrection]] = {}
    """Regions and exclusions. They become corrections once the image has been run."""

    @classmethod
    def read(cls, out: Path) -> "Notes":
        return read_document(out / FILE, FORMAT, VERSION, cls) if (out / FILE).exists() else cls()

    def write(self, out: Path) -> None:
        write_document(out / FILE, FORMAT, VERSION, self)
