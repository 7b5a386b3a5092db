"""Every `sh` and `python` example in the docs runs, on phantoms under the examples' file names."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"```(sh|python)\n(.*?)```", re.DOTALL)


def write_points(path, points):
    path.parent.mkdir(exist_ok=True)
    path.write_text("x,y,class,radius\n" + "".join(f"{x},{y},{name},2\n" for x, y, name in points))


@pytest.fixture(scope="module")
def files(ihc, he, write_tiff, tmp_path_factory):
    folder, rgb = tmp_path_factory.mktemp("docs"), ihc.rgb[:384, :384]
    for name in "ki67.svs", "slides/a.svs":
        write_tiff(folder / name, rgb, 0.5, tile=(128, 128))
    for name in "he.svs", "reference.tif", "fields/a.tif":
        write_tiff(folder / name, he.rgb[:256, :256], 2)
    (folder / "outlines").mkdir()
    tifffile.imwrite(folder / "outlines/a.tif", (he.labels[:256, :256] > 0).astype(np.uint8))
    (folder / "photos").mkdir()
    classes = np.where(ihc.positive, "positive", "negative")
    nuclei = [
        (x, y, name) for (x, y), name in zip(ihc.centres, classes, strict=True) if max(x, y) < 384
    ]
    for name in "ab":
        Image.fromarray(rgb).save(folder / f"photos/{name}.png")
        write_points(folder / f"counted/{name}.csv", nuclei)
    gaps = np.argwhere(ihc.labels[:384, :384] == 0)[::9000]
    write_points(folder / "marks.csv", nuclei[::4] + [(x, y, "background") for y, x in gaps])
    (folder / "cases.csv").write_text("image,case\na,1\nb,1\n")
    region = {"type": "Feature", "geometry": shapely.geometry.mapping(shapely.box(9, 9, 300, 300))}
    (folder / "regions").mkdir()
    for name in "tumour.geojson", "regions/a.geojson":
        (folder / name).write_text(json.dumps(region))
    return folder


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples_run(page, files, command, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    monkeypatch.setattr("uvicorn.Server.run", lambda *_, **__: None)
    names = {}
    for language, code in EXAMPLE.findall(page.read_text("utf-8")):
        if language == "python":
            exec(code, names)
            continue
        for line in code.strip().splitlines():
            program, *words = shlex.split(line, comments=True)
            assert program == "hemalum"
            if words[:2] in (["train", "nuclei"], ["train", "tissue"]):
                words += ["--steps", "10"]
            assert command(*words, *["--no-browser"] * (words[0] == "view")) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
