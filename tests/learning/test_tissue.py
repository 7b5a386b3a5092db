import csv
import json
import subprocess
import sys
from importlib.resources import files

import cv2
import numpy as np
import pytest
import shapely
import tifffile

import hemalum
from hemalum.cli import run
from hemalum.errors import InputError
from hemalum.evaluation.structures import region_score
from hemalum.io.store import Store
from hemalum.learning.tissue_lessons import Lesson, show_borders
from hemalum.learning.tissue_structures import find_structures
from hemalum.phantoms.he import he_phantom
from hemalum.phantoms.ihc import ihc_phantom
from hemalum.pipelines import tissue_classes
from hemalum.pipelines.preparation import prepare
from hemalum.pipelines.tissue_model import read_tissue_model
from hemalum.settings.run import Execution
from hemalum.structures.kinds import CUT, FIRST_TAUGHT, Kind
from hemalum.structures.pieces import label_pieces

SIDE = 320
NESTS = [(70, 80, 50), (230, 90, 55), (150, 235, 60)]


def he_field(seed):
    layout = np.zeros((SIDE, SIDE), np.uint8)
    for x, y, radius in NESTS:
        cv2.circle(layout, (x, y), radius, Kind.NEST.value, -1)
    return he_phantom(layout=np.rot90(layout, seed), seed=seed)


def ihc_field():
    """Positive nuclei on the left, negative ones on the right."""
    halves = [ihc_phantom(SIDE, mpp=1, seed=3, positive_share=s, clutter=False) for s in (1, 0)]
    return np.hstack([half.rgb for half in halves])


def write_marks(path, shapes):
    features = [
        {"type": "Feature", "geometry": shapely.geometry.mapping(s), "properties": {"class": name}}
        for s, name in shapes
    ]
    path.write_text(json.dumps(features))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tissue")
    tifffile.imwrite(folder / "he.tif", he_field(0).rgb)
    tifffile.imwrite(folder / "ihc.tif", ihc_field())
    nests = [(shapely.Point(x, y).buffer(radius), "tumour") for x, y, radius in NESTS]
    write_marks(folder / "he.geojson", [*nests, (shapely.box(0, 0, SIDE, SIDE), "Stroma")])
    left, right = (shapely.box(x + 20, 20, x + SIDE - 20, SIDE - 20) for x in (0, SIDE))
    write_marks(folder / "ihc.geojson", [(left, "hot"), (right, "stroma")])
    return folder


def train(folder, out, *options):
    words = "train", "tissue", folder, "--marks", folder, "--mpp", 1, "-o", out, *options
    return run([str(word) for word in words])


@pytest.fixture(scope="module")
def model(folder):
    assert train(folder, folder / "model.json", "--steps", 70) == 0
    return folder / "model.json"


@pytest.mark.parametrize("zoom", [1, 2])
def test_segment_names_the_structures_of_an_unseen_field_at_any_scale(model, tmp_path, zoom):
    phantom = he_field(1)
    tifffile.imwrite(tmp_path / "new.tif", phantom.rgb.repeat(zoom, 0).repeat(zoom, 1))
    words = "segment", tmp_path / "new.tif", "-o", tmp_path / "out", "--mpp", 1 / zoom
    assert run([*map(str, words), "--model", str(model)]) == 0
    labels = tifffile.imread(tmp_path / "out/new/labels.tif")[::zoom, ::zoom]
    assert region_score(phantom.labels, labels) > 0.85
    with (tmp_path / "out/new/structures.csv").open(encoding="utf-8-sig") as file:
        assert [row["kind"] for row in csv.DictReader(file)] == ["tumour"] * 3


def test_count_gives_an_index_per_class(model):
    result = hemalum.count(np.rot90(ihc_field()), mpp=1, tissue=model)
    index = {row["tissue"]: row.get("index") for row in result.summary}
    assert index["hot"] > 80 > index[""] > 20 > index["Stroma"]


def test_the_map_of_classes_is_whole_whatever_the_tiles(model, monkeypatch):
    prepared, maps = prepare(hemalum.open_image(ihc_field(), mpp=1)), []
    cells = prepared.image.box(2.8)
    for window, tile_size in (1024, None), (128, 200), (128, 4000):
        monkeypatch.setattr(tissue_classes, "WINDOW", window)
        with Store.create() as store:
            execution = Execution(tile_size=tile_size)
            tissue_classes.store_tissue_classes(prepared, model, store, 2.8, execution)
            boxes = store.boxes("classes")
            assert sum(box.clipped(cells).area for box in boxes) == cells.area
            maps.append(store.read_raster("classes", cells, np.uint8))
    assert maps[1].all()
    assert np.array_equal(maps[1], maps[2])
    assert np.mean(maps[0] == maps[1]) > 0.995


def test_a_model_is_pickled_and_run_without_the_training_libraries(model):
    script = f"""
import pickle, sys, numpy as np
from hemalum.pipelines import tissue_classes
segmenter = tissue_classes.read_tissue_model({str(model)!r}).segmenter(np.full(3, 240.0))
found = pickle.loads(pickle.dumps(segmenter)).find(np.full((150, 133, 3), 240, np.uint8))
assert found.white.all() and (found.kinds == {Kind.GLASS.value}).all()
assert not {{"jax", "onnx"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_border_parts_touching_structures_and_a_hole_is_filled():
    chances, border = np.zeros((1, 60, 100), np.float32), np.zeros((60, 100), np.float32)
    chances[0, 10:50, 10:90], chances[0, 25:30, 25:30], border[:, 48:52] = 1, 0, 1
    kinds = find_structures(chances, border, mpp=2)
    pieces = label_pieces(kinds & (CUT - 1), kinds >= CUT)
    assert (kinds[10:50, 10:90] & (CUT - 1) == FIRST_TAUGHT).all()
    assert np.bincount(pieces.ravel())[1:].tolist() == [1600, 1600]


def test_a_pocket_between_two_structures_is_not_a_hole():
    chances, border = np.zeros((1, 60, 100), np.float32), np.zeros((60, 100), np.float32)
    chances[0, 10:50, 10:90], chances[0, 25:35, 45:55], border[:, 48:52] = 1, 0, 1
    assert (find_structures(chances, border, mpp=2)[25:35, 45:55] == Kind.STROMA).all()


@pytest.mark.parametrize(("neck", "structures"), [(10, 2), (30, 1)])
def test_without_taught_borders_structures_are_parted_at_narrow_necks(neck, structures):
    chances = np.zeros((1, 60, 120), np.float32)
    chances[0, 10:50, 10:50] = chances[0, 10:50, 70:110] = chances[0, 15 : 15 + neck, 50:70] = 1
    kinds = find_structures(chances, None, mpp=2)
    assert label_pieces(kinds & (CUT - 1), kinds >= CUT).max() == structures


def test_scribbles_that_meet_show_no_borders_but_outlines_do():
    classes = np.ones((100, 100), np.int32)
    classes[:, 50:] = 2
    rgb, white = np.zeros((100, 100, 3), np.uint8), np.ones(3)
    strokes = classes * (np.arange(100) % 10 < 3)[:, np.newaxis]
    assert show_borders([Lesson.of(rgb, white, classes, 0 * classes)])
    assert not show_borders([Lesson.of(rgb, white, strokes, 0 * classes)] * 10)


def test_other_and_damaged_models_are_refused(model, tmp_path):
    with pytest.raises(InputError, match="count --model"):
        read_tissue_model(files("hemalum.learning") / "detector.json")
    content = json.loads(model.read_text())
    content["classes"].pop()
    (tmp_path / "cut.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match="damaged"):
        read_tissue_model(tmp_path / "cut.json")


@pytest.mark.parametrize("name", ["he.tif", "he.geojson", "."])
def test_the_output_is_checked_before_training(folder, name, capsys):
    assert train(folder, folder / name) == 2
    assert "Training" not in capsys.readouterr().out
