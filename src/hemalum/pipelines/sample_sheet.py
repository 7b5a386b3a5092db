"""The sheet that says which case each image, or each of its regions, belongs to."""

from collections import Counter
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from hemalum.errors import InputError
from hemalum.io.images.opening import image_stem
from hemalum.io.tables import read_sheet
from hemalum.results.ledger import Entry

ALIASES = dict.fromkeys(["file", "filename", "file name", "photo", "slide"], "image")
ALIASES |= dict.fromkeys(["case id", "case_id", "patient", "patient id", "sample"], "case")
ALIASES |= {"core": "region"}


class _Listing(NamedTuple):
    folder: str
    region: str
    case: str


def assign_cases(entries: list[Entry], path: Path) -> None:
    """The sheet names an image by its stem or its name; a shared name also needs its folder."""
    listed = _read_listings(path)
    names = Counter(Path(entry.source).name.casefold() for entry in entries)
    for entry in entries:
        source, cases = Path(entry.source.casefold()), dict[str, str]()
        own = listed.get(source.name) or listed.get(image_stem(source), [])
        # The sheet may be from another computer, so folders only settle a shared name.
        if names[source.name] > 1 or len({each.folder for each in own}) > 1:
            if not all(each.folder for each in own):
                raise InputError(f"Several images are named {source.name}. Give their folders.")
            own = [each for each in own if each.folder == source.parent.name]
        for _, region, case in own:
            if cases.setdefault(region, case) != case:
                raise InputError(f"{path.name} gives {entry.name} two cases.")
        if not any(cases.values()):
            raise InputError(f"{path.name} gives no case for {entry.name}. Add a row for it.")
        entry.case, entry.region_cases = cases.pop("", ""), cases
    listed_per_case = Counter(
        each.case for own in listed.values() for each in own if not each.region
    )
    for entry in entries:
        entry.case_images = listed_per_case[entry.case]


def _read_listings(path: Path) -> dict[str, list[_Listing]]:
    sheet = read_sheet(path, ["image", "case"], aliases=ALIASES)
    columns = sheet.columns | {"region": sheet.columns.get("region", [""] * len(sheet.lines))}
    listed: dict[str, list[_Listing]] = {}
    spellings: dict[str, str] = {}
    for image, region, case in zip(
        *(columns[name] for name in ("image", "region", "case")), strict=True
    ):
        file = PureWindowsPath(image.casefold())
        case = spellings.setdefault(" ".join(case.casefold().split()), case)
        listed.setdefault(file.name, []).append(_Listing(file.parent.name, region.casefold(), case))
    return listed
