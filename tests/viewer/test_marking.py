import json

import imagecodecs
import numpy as np
import pytest

import hemalum
from hemalum.geometry.box import Box
from hemalum.io.images.opening import open_image
from hemalum.io.marks import read_marks
from hemalum.pipelines import preview
from hemalum.pipelines.models import built_in_detector
from hemalum.settings.count import CountSettings
from hemalum.settings.segment import SegmentSettings


def mark_all(viewer, examples):
    for label, places in examples.items():
        for x, y in places:
            stroke = {"label": label, "radius": 2, "points": [[x - 1, y], [x + 1, y]]}
            viewer.ask("POST", "images/0/marks/colors", stroke)


def look(**recipe):
    return {"recipe": {"job": "count", **recipe}, "view": [0, 0, 768, 768], "downsample": 1}


def test_tiles_show_the_image_and_write_nothing(view, field, ihc):
    viewer = view(field)
    corner = imagecodecs.jpeg8_decode(viewer.get("images/0/tiles/0/1/0").content)
    assert np.abs(corner.astype(int) - ihc.rgb[:512, 512:]).mean() < 4
    assert imagecodecs.jpeg8_decode(viewer.get("images/0/tiles/1/0/0").content).shape[0] == 384
    assert not viewer.out.exists()


def test_marks_give_the_same_model_and_counts_as_the_commands(
    view, field, examples, command, tmp_path
):
    viewer = view(field)
    assert "no marks" in viewer.refusal("POST", "images/0/preview", look(model="marks"))
    mark_all(viewer, examples)
    previewed = viewer.ask("POST", "images/0/preview", look(model="marks"))["totals"]
    marks, model = viewer.out / "marks" / "colors", tmp_path / "model.json"
    assert json.loads((marks / "field.tif.geojson").read_text())["version"] == 1
    assert command("train", "colors", field.parent, "--marks", marks, "-o", model) == 0
    [saved] = viewer.run(model="marks")["models"]
    assert (viewer.out / "models" / saved).read_bytes() == model.read_bytes()
    assert viewer.totals() == previewed
    assert previewed["positive"] == hemalum.count(field, model=model).positive > 0


def test_own_classes_survive_a_restart_and_can_be_erased(view, field):
    viewer = view(field)
    for label, x in ("<script>", 100), ("=1+1", 200), ("stroma", 300):
        stroke = {"label": label, "radius": 10, "points": [[x, 50]]}
        viewer.ask("POST", "images/0/marks/tissue", stroke)
    left = view(field).ask("DELETE", "images/0/marks/tissue/2")["marks"]["tissue"]
    assert [mark["label"] for mark in left] == ["<script>", "=1+1"]
    marks = read_marks(viewer.out / "marks" / "tissue", open_image(field))
    painted = marks.rasterize(marks.classes, Box(0, 0, 768, 768))
    assert np.bincount(painted.ravel())[1:] == pytest.approx([314, 314], abs=8)


def test_a_missing_scale_is_asked_for_and_remembered(view, field, ihc):
    for name in "ab":
        (field.parent / f"{name}.png").write_bytes(imagecodecs.png_encode(ihc.rgb[:200, :200]))
    viewer = view(field.parent)
    assert viewer.ask("GET", "images/0")["mpp"] is None
    assert "no usable pixel size" in viewer.refusal("POST", "images/0/preview", look())
    assert "must lie between" in viewer.refusal("PUT", "images/0/scale", {"mpp": 0})
    viewer.ask("PUT", "images/0/scale", {"mpp": 0.4, "others": True})
    again = view(field.parent)
    assert [row["status"] for row in again.run()["images"]] == ["ok"] * 3
    assert [again.ask("GET", f"images/{n}/figures")["rows"][0]["mpp"] for n in range(3)] == [
        0.4,
        0.4,
        0.5,
    ]


def test_a_preview_of_a_part_finds_the_nuclei_of_a_whole_run(ihc, monkeypatch):
    monkeypatch.setattr(preview, "MAX_SIDE", 200)
    image = open_image(ihc.rgb, mpp=ihc.mpp)
    part, box = preview.Previewer(image).nuclei(image.box(), built_in_detector(), CountSettings())
    whole = hemalum.count(image)
    x, y = whole.column("x"), whole.column("y")
    inside = (x >= box.left) & (x < box.right) & (y >= box.top) & (y < box.bottom)
    assert 10 < inside.sum() < len(x) / 2
    assert part.threshold == whole.threshold
    assert np.sort(part.column("x")) == pytest.approx(np.sort(x[inside]), abs=0.1)


def test_a_preview_of_structures_follows_tau_as_a_run_does(he):
    image = open_image(he.rgb, mpp=he.mpp)
    previewer = preview.Previewer(image)
    near, far = (previewer.structures(image.box(), SegmentSettings(tau=t))[0] for t in (6, 60))
    assert np.array_equal(far.labels, hemalum.segment(image, tau=60).labels)
    assert not np.array_equal(near.labels, far.labels)
