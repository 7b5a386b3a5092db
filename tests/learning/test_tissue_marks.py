import json

import numpy as np
import pytest
import shapely
import tifffile

from hemalum.errors import InputError, UsageError
from hemalum.io.images.opening import open_image
from hemalum.io.marks import Marks
from hemalum.learning.tissue import is_background
from hemalum.pipelines import tissue_patches
from hemalum.pipelines.tissue_marks import read_tissue_marks, understand
from hemalum.pipelines.tissue_patches import Painter, choose_patches

IMAGE = open_image(np.zeros((200, 200, 3), np.uint8), mpp=2)
LEFT, RIGHT = shapely.box(20, 20, 80, 80), shapely.box(80, 20, 140, 80)
STROKE = shapely.LineString([(10, 150.5), (100, 150.5)])


@pytest.fixture
def drawn(tmp_path):
    def read(*shapes):
        features = [
            {
                "type": "Feature",
                "geometry": shapely.geometry.mapping(shape),
                "properties": {"classification": label, "name": name[0] if name else None},
            }
            for shape, label, *name in shapes
        ]
        (tmp_path / "a.geojson").write_text(json.dumps(features))
        return read_tissue_marks(tmp_path / "a.geojson", IMAGE, 1)

    return read


@pytest.fixture
def painted(tmp_path):
    def read(raster):
        tifffile.imwrite(tmp_path / "a.tif", raster.astype(np.uint16))
        return read_tissue_marks(tmp_path / "a.tif", IMAGE, 1)

    return read


def paint(*marks, **options):
    """The name of each pixel's class in the first image, and its object."""
    marks, meaning = understand(marks, **options)
    classes, objects = Painter(marks[0], meaning, 1, 2).paint(IMAGE.box())
    return np.array(["?", *meaning.classes])[classes], objects


def blocks(values):
    return np.kron(values, np.ones((200 // len(values), 200 // len(values[0])), int))


@pytest.mark.parametrize(("label", "name"), [("Gland", "Gland"), (None, "structure")])
def test_outlines_of_one_class_leave_background_and_stay_apart(drawn, label, name):
    ignored = shapely.box(150, 150, 190, 190), "Ignore*"
    names, objects = paint(drawn((LEFT, label), (RIGHT, label), ignored))
    assert names[[50, 150, 170], [50, 50, 170]].tolist() == [name, "background", "?"]
    assert 0 < objects[50, 79] != objects[50, 80] > 0


def test_overlapping_outlines_are_one_object(drawn):
    _, objects = paint(drawn((LEFT, "a"), (shapely.box(50, 20, 120, 80), "A")))
    assert objects[50, 30] == objects[50, 110] > 0


def test_several_classes_leave_the_rest_unknown(drawn):
    marks = drawn((LEFT, "tumour"), (STROKE, "stroma"))
    names, objects = paint(marks)
    assert names[[50, 150, 120], 50].tolist() == ["tumour", "stroma", "?"]
    assert objects[150, 50] == 0
    assert paint(marks, unmarked="background")[0][120, 50] == "background"


def test_an_image_that_shows_one_of_several_classes_is_not_taken_as_complete(drawn):
    assert paint(drawn((LEFT, "tumour")), drawn((RIGHT, "stroma")))[0][150, 150] == "?"


def test_exported_structures_are_complete(drawn):
    names, _ = paint(drawn((LEFT, "nest", "nest 1"), (RIGHT, "duct", "duct 2")))
    assert names[150, 150] == "background"
    names, _ = paint(drawn((LEFT, "nest", "nest 1"), (RIGHT, "stroma", "stroma 1")))
    assert names[150, 150] == "?"


def test_a_region_bounds_the_background(drawn):
    names, _ = paint(drawn((LEFT, "gland"), (shapely.box(0, 0, 100, 100), "Region*")))
    assert names[[50, 90, 150], 50].tolist() == ["gland", "background", "?"]


def test_marks_that_cannot_teach_are_refused(drawn, painted):
    with pytest.raises(InputError, match="second class"):
        paint(drawn((STROKE, "tumour")))
    with pytest.raises(InputError, match="Nothing is marked"):
        paint(drawn())
    with pytest.raises(InputError, match="one of these forms"):
        paint(drawn((LEFT, "tumour")), painted(blocks([[1, 0]])))
    with pytest.raises(InputError, match="evenly reduced"):
        painted(np.ones((100, 200)))
    with pytest.raises(UsageError, match="for the values 1, 2"):
        paint(painted(blocks([[1, 2, 1, 2]])), names=["tumour"])


@pytest.mark.parametrize("side", [4, 20])
def test_a_value_per_object(painted, side):
    raster = blocks(np.arange(side**2).reshape(side, side))
    names, objects = paint(painted(raster))
    assert np.array_equal(objects, raster)
    assert np.array_equal(names, np.where(raster, "structure", "background"))


def test_a_value_per_class(painted):
    names, objects = paint(painted(blocks([[7, 9, 0, 7]])), names=["tumour", "necrosis"])
    assert names[0, ::50].tolist() == ["tumour", "necrosis", "background", "tumour"]
    assert not objects.any()


def test_painted_scribbles_leave_the_rest_unknown(painted):
    raster = np.zeros((200, 200))
    raster[20:23, 10:150], raster[90:93, 10:150] = 1, 2
    assert paint(painted(raster))[0][[21, 91, 50], 50].tolist() == ["class 1", "class 2", "?"]


def test_a_few_single_pieces_need_the_option(painted):
    marks = painted(blocks([[1, 2, 0, 3]]))
    with pytest.raises(InputError, match="--labels classes, or --labels objects"):
        paint(marks)
    assert paint(marks, labels="objects")[0][0, 60] == "structure"
    assert paint(marks, labels="classes")[0][0, 60] == "class 2"


def test_a_slide_is_read_around_its_marks_within_a_bound(drawn):
    [tumour, necrosis] = drawn((LEFT, "tumour"), (RIGHT, "necrosis")).annotations
    huge = type(tumour)(shapely.box(10_000, 10_000, 50_000, 50_000), "tumour")
    marks, meaning = understand([Marks(None, (80_000, 80_000), [huge, necrosis])])
    [boxes] = choose_patches([Painter(marks[0], meaning, 4, 2)], seed=0)
    shapes = [shapely.box(*box.scaled(4)) for box in boxes]
    assert len(boxes) == tissue_patches.MAX_CELLS
    assert shapely.intersects(shapes, RIGHT).sum() == 1
    assert shapely.dwithin(shapes, huge.geometry | RIGHT, 4).all()


def test_names_of_background():
    backgrounds = ["Stroma", "tumour_stroma", "Other", "white space", "Glass", "non-tumour"]
    structures = ["Tumour", "non-invasive carcinoma", "white pulp", "stromal tumour", "normal"]
    names = backgrounds + structures
    assert [name for name in names if is_background(name, names)] == backgrounds
