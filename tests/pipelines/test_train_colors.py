import json
import pickle
from typing import get_args

import cv2
import numpy as np
import pytest
from PIL import Image as Picture

from hemalum.cli import run
from hemalum.errors import InputError, UsageError
from hemalum.figures.dams import explain_colors
from hemalum.io.images.image import Image
from hemalum.io.images.opening import open_image
from hemalum.io.marks import read_marks
from hemalum.nuclei.colors.references import CLASS_NAMES
from hemalum.pipelines.marked_colors import MPP
from hemalum.pipelines.train_colors import read_color_model, train_colors
from hemalum.settings.count import ClassifierName, CountSettings
from hemalum.tissue.white import estimate_white

GLASS, BROWN, BLUE, BLACK = (228, 225, 222), (130, 80, 45), (110, 125, 180), (22, 22, 24)
MARKS = [(30, 30, "positive"), (70, 30, "negative"), (50, 60, "background")]
NUCLEI = [(30, 30, 8, 8, BROWN), (70, 30, 8, 7, BLUE), (110, 30, 7, 9, BLUE)]


def draw(ellipses, zoom=1):
    """A field of 160 x 120 px at 0.5 um/px, with (x, y, radius, radius, colour) ellipses."""
    rgb = np.full((480, 640, 3), GLASS, np.uint8)
    for x, y, a, b, colour in ellipses:
        cv2.ellipse(rgb, ((4 * x, 4 * y), (8 * a, 8 * b), 0), colour, -1)
    rgb = cv2.resize(rgb, None, fx=zoom / 4, fy=zoom / 4, interpolation=cv2.INTER_AREA)
    return (rgb + np.random.default_rng(0).normal(0, 3, rgb.shape)).clip(0, 255).astype(np.uint8)


def write_marks(path, marks, zoom=1, radius=4):
    rows = (f"{x * zoom},{y * zoom},{name},{radius * zoom}\n" for x, y, name in marks)
    path.write_text("x,y,class,radius\n" + "".join(rows))
    return path


def at_model_scale(rgb):
    image = open_image(rgb)
    return image.read(image.box(MPP / 0.5), MPP / 0.5).rgb


def find(finder, rgb, **settings):
    return finder.find(at_model_scale(rgb), estimate_white(rgb), CountSettings(**settings))


def counts(finder, rgb, **settings):
    positive = find(finder, rgb, **settings).positivity >= finder.cutoff
    return positive.sum(), (~positive).sum()


@pytest.fixture
def marks(tmp_path):
    return write_marks(tmp_path / "field.csv", MARKS)


@pytest.fixture
def training(marks):
    return train_colors(draw(NUCLEI), marks, mpp=0.5)


@pytest.mark.parametrize("space", ["opponent", "rgb"])
@pytest.mark.parametrize("classifier", get_args(ClassifierName))
def test_each_classifier_counts_after_saving_and_pickling(classifier, space, marks, tmp_path):
    rgb = draw(NUCLEI)
    training = train_colors(rgb, marks, mpp=0.5, classifier=classifier, space=space)
    training.save(tmp_path / "model.json")
    finder = pickle.loads(pickle.dumps(read_color_model(tmp_path / "model.json")))
    found = find(finder, rgb)
    assert np.array_equal(found.labels, find(training.finder, rgb).labels)
    order = np.argsort(found.centres[:, 0])
    assert np.allclose(
        found.centres[order] * MPP / 0.5, [nucleus[:2] for nucleus in NUCLEI], atol=0.6
    )
    assert (found.positivity[order] >= finder.cutoff).tolist() == [True, False, False]


@pytest.mark.parametrize("subsample", [1, 4, 1000])
def test_marked_pixels_get_their_class_when_counted(subsample, tmp_path):
    rgb = np.random.default_rng(0).integers(90, 200, (200, 300, 3), dtype=np.uint8)
    rows = [(128, 128, "positive"), (5, 5, "negative"), (255, 60, "background")]
    marks, image = write_marks(tmp_path / "m.csv", rows, radius=12), open_image(rgb, mpp=MPP)
    training = train_colors(image, marks, subsample=subsample)
    classes = training.finder.separate(rgb, estimate_white(rgb), CountSettings()).classes
    painted = read_marks(marks, image).rasterize(CLASS_NAMES, image.box())
    assert list(training.marked.values()) == np.bincount(painted.ravel())[1:].tolist()
    assert (classes + 1 != painted)[painted > 0].sum() == training.collisions < 100


@pytest.mark.parametrize("zoom", [0.5, 2, 4])
def test_a_model_serves_at_another_scale_and_light(zoom, tmp_path):
    marks = write_marks(tmp_path / "m.csv", MARKS, zoom)
    finder = train_colors(draw(NUCLEI, zoom), marks, mpp=0.5 / zoom).finder
    assert counts(finder, (draw(NUCLEI) * [0.8, 0.7, 0.55]).astype(np.uint8)) == (1, 2)


@pytest.mark.parametrize(
    ("ellipses", "expected"),
    [
        ([(80, 60, 13, 11, BLUE), (80, 60, 10, 8, GLASS)], (0, 1)),
        ([(80, 60, 22, 4, BROWN)], (1, 0)),
        ([(80, 55, 15, 5, BROWN), (80, 64.7, 15, 5, BROWN)], (2, 0)),
        ([(67, 60, 14, 5, BLUE), (93, 60, 14, 5, BLUE)], (0, 2)),
        ([(73, 60, 8, 8, BROWN), (87, 60, 8, 8, BLUE)], (1, 1)),
        ([(80, 60, 2, 2, BROWN)], (0, 0)),
        ([(80, 60, 50, 40, BROWN)], (0, 0)),
    ],
    ids=["hollow", "spindle", "side by side", "end to end", "mixed pair", "speck", "pool"],
)
def test_awkward_shapes(training, ellipses, expected):
    assert counts(training.finder, draw(ellipses)) == expected


@pytest.mark.parametrize(
    "black",
    [
        [(40, 80, 7, 6, BLACK), (90, 80, 4, 4, (60, 60, 60))],
        [(80, 90, 70, 9, (20, 20, 40))],
        [(80, 60, 200, 200, BLACK), (75, 45, 70, 55, GLASS)],
    ],
    ids=["carbon", "ink", "eyepiece"],
)
def test_black_things_are_not_positive(training, black):
    rgb = draw(black + NUCLEI)
    assert counts(training.finder, rgb)[0] == 1
    assert not find(training.finder, rgb).positive_pixels[45:].any()


@pytest.mark.parametrize("space", ["opponent", "rgb"])
def test_a_much_darker_counterstain_stays_negative(marks, space):
    finder = train_colors(draw(NUCLEI), marks, mpp=0.5, space=space).finder
    assert counts(finder, draw([(80, 60, 8, 8, (45, 60, 140))])) == (0, 1)


def test_nearly_black_dab_is_kept(training):
    assert counts(training.finder, draw([(80, 60, 9, 9, (34, 14, 10))])) == (1, 0)


def test_a_black_stain_counts_if_it_was_marked(marks):
    rgb = draw([*NUCLEI, (30, 30, 8, 8, BLACK)])
    training = train_colors(rgb, marks, mpp=0.5)
    assert counts(training.finder, rgb) == (1, 2)
    assert "black" in training.warnings[0]


@pytest.mark.parametrize("shape", [(1, 1, 3), (1, 50, 3), (60, 70, 3)])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_blank_images_have_no_nuclei(training, shape, level):
    assert counts(training.finder, np.full(shape, level, np.uint8)) == (0, 0)


def test_a_slide_is_read_only_in_places(tmp_path, monkeypatch):
    image = open_image(np.pad(draw(NUCLEI), ((0, 2900), (0, 3000), (0, 0)), "edge"), mpp=MPP)
    marks = tmp_path / "m.csv"
    write_marks(marks, MARKS[:2])
    marks.write_text(marks.read_text() + "1800,1600,background,1300\n")
    areas, read = [], Image.read

    def watched(self, box, downsample=1.0):
        areas.append(box.area * (downsample == 1))
        return read(self, box, downsample)

    monkeypatch.setattr(Image, "read", watched)
    assert min(train_colors(image, marks).marked.values()) > 40
    assert sum(areas) < image.box().area / 10


def test_classes_may_come_from_different_images(tmp_path):
    for name, rows in [("a", MARKS[:1]), ("b", MARKS[1:]), ("unmarked", None)]:
        Picture.fromarray(draw(NUCLEI)).save(tmp_path / f"{name}.png")
        if rows:
            (tmp_path / "marks").mkdir(exist_ok=True)
            write_marks(tmp_path / "marks" / f"{name}.csv", rows)
    finder = train_colors(tmp_path, tmp_path / "marks", mpp=0.5).finder
    assert counts(finder, draw(NUCLEI)) == (1, 2)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (MARKS[:2], "Nothing in m.csv is marked background"),
        (MARKS[2:], "marked positive or negative"),
        ([*MARKS, (500, 30, "positive")], "fall outside"),
    ],
)
def test_bad_marks_are_explained(rows, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train_colors(draw(NUCLEI), write_marks(tmp_path / "m.csv", rows), mpp=0.5)


def test_blank_and_unscaled_images_are_explained(marks):
    with pytest.raises(InputError, match="also marked as another class"):
        train_colors(np.full((120, 160, 3), GLASS, np.uint8), marks, mpp=0.5)
    with pytest.raises(InputError, match="--mpp"):
        train_colors(draw(NUCLEI), marks)


@pytest.mark.parametrize(
    "option", [{"classifier": "forest"}, {"space": "lab"}, {"subsample": 0}, {"smoothing": -1}]
)
def test_bad_options_are_named(option, marks):
    with pytest.raises(UsageError, match=f"--{next(iter(option))} is"):
        train_colors(draw(NUCLEI), marks, mpp=0.5, **option)


def normals(covariance):
    normal = {"mean": [1, 2, 3], "covariance": covariance}
    return {"classifier": {"kind": "likelihood", **dict.fromkeys(CLASS_NAMES, normal)}}


def tree(*nodes):
    return {"classifier": {"kind": "box", "tree": nodes}}


@pytest.mark.parametrize(
    "damage",
    [
        {"mpp": 0},
        {"version": 2},
        {"space": "rgb"},
        tree(),
        tree("warmth<9", "positive"),
        tree("positive", "warmth<9", "negative"),
        tree("warmth<256", "positive", "negative"),
        tree("warmth<9", "positive", "stroma"),
        normals(np.ones((3, 3)).tolist()),
        normals(np.tri(3).tolist()),
        normals([[1]]),
    ],
)
def test_a_damaged_model_is_refused(training, damage, tmp_path):
    training.save(path := tmp_path / "model.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    with pytest.raises(InputError, match=r"model\.json"):
        read_color_model(path)


def test_the_command_trains_but_spares_its_inputs(marks, tmp_path, capsys):
    Picture.fromarray(draw(NUCLEI)).save(image := tmp_path / "field.png")
    command = ["train", "colors", str(image), "--marks", str(marks), "--mpp", "0.5", "-o"]
    assert run([*command, str(tmp_path / "model.json"), "--classifier", "general"]) == 0
    assert "Collisions" in capsys.readouterr().out
    assert counts(read_color_model(tmp_path / "model.json"), draw(NUCLEI)) == (1, 2)
    before = image.read_bytes(), marks.read_bytes()
    assert [run([*command, str(path)]) for path in (image, marks, tmp_path)] == [2, 2, 2]
    assert (image.read_bytes(), marks.read_bytes()) == before


def test_the_figure_shows_the_dam_between_two_nuclei(training, tmp_path):
    rgb = at_model_scale(draw([(73, 60, 8, 8, BROWN), (87, 60, 8, 8, BROWN)]))
    figures = explain_colors(rgb, estimate_white(rgb), training.finder, CountSettings())
    dam = np.concatenate(figures["dams"].axes[0].collections[0].get_segments())
    assert np.allclose(dam.mean(axis=0), (40, 30), atol=1)
    figures["classes"].savefig(tmp_path / "classes.png", dpi=30)
