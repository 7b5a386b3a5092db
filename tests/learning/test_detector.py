import json

import numpy as np
import pytest

import hemalum
from hemalum.learning.architecture import initial_weights
from hemalum.learning.crops import View
from hemalum.learning.engine import forward
from hemalum.learning.export import to_network, to_weights
from hemalum.learning.network import network_input
from hemalum.pipelines.models import built_in_detector, read_finder, write_detector


def write_marks(path, centres, positive):
    lines = [
        f"{x},{y},{'positive' if p else 'negative'}"
        for (x, y), p in zip(centres, positive, strict=True)
    ]
    path.write_text("\n".join(["x,y,class", *lines]))
    return path


def test_the_exported_network_is_the_trained_one(ihc):
    weights, rgb = initial_weights((8, 16, 16), 3), ihc.rgb[:64, :96]
    network = to_network(weights)
    expected = forward(weights, np.moveaxis(network_input(rgb, ihc.white), 0, -1)[None])[0]
    assert np.moveaxis(network(rgb, ihc.white), 0, -1) == pytest.approx(
        np.array(expected), abs=1e-3
    )
    assert all((value == weights[name]).all() for name, value in to_weights(network).items())


@pytest.mark.parametrize("zoom", [0, 0.2])
def test_a_view_moves_points_with_their_pixels(zoom):
    labels = np.zeros((60, 60), np.int32)
    labels[20:28, 34:42] = 1
    for seed in range(8):
        view = View(np.random.default_rng(seed), np.array([31.0, 27.0]), 48, zoom)
        centre = np.argwhere(view.labels(labels, 0)).mean(axis=0)[::-1] + 0.5
        assert view.points(np.array([38.0, 24.0])) == pytest.approx(centre, abs=0.3)


def test_it_learns_to_count_only_what_was_marked(ihc, write_tiff, tmp_path):
    image = write_tiff(tmp_path / "a.tif", ihc.rgb, 0.5)
    marks = write_marks(tmp_path / "a.csv", ihc.centres[ihc.positive], ihc.positive[ihc.positive])
    training = hemalum.train_nuclei(image, marks, steps=60)
    training.save(tmp_path / "m.json")
    before, after = hemalum.count(image), hemalum.count(image, model=tmp_path / "m.json")
    assert after.negative < before.negative / 10
    assert after.positive == pytest.approx(ihc.positive.sum(), rel=0.2)
    assert training.after["index_error"] < training.before["index_error"]


def test_a_few_examples_are_refused(ihc, write_tiff, tmp_path):
    marks = write_marks(tmp_path / "a.csv", ihc.centres[:6], ihc.positive[:6])
    with pytest.raises(hemalum.InputError, match="train colors"):
        hemalum.train_nuclei(write_tiff(tmp_path / "a.tif", ihc.rgb, 0.5), marks)


def test_a_damaged_or_later_model_is_refused_and_other_files_are_kept(tmp_path):
    path = tmp_path / "m.json"
    write_detector(path, built_in_detector())
    stored = json.loads(path.read_text())
    onnx = stored["network"]["onnx"]
    flipped = stored["network"] | {"onnx": onnx[:9000] + onnx[9000:9008].swapcase() + onnx[9008:]}
    for change, words in ({"network": flipped}, "damaged"), ({"version": 2}, "Upgrade"):
        path.write_text(json.dumps(stored | change))
        with pytest.raises(hemalum.InputError, match=words):
            read_finder(path)
    path.write_text("x,y,class")
    with pytest.raises(hemalum.UsageError, match="another name"):
        write_detector(path, built_in_detector())


def test_a_results_regions_and_cell_counter_types_are_understood(
    ihc, write_tiff, command, tmp_path, monkeypatch
):
    seen = []
    monkeypatch.setattr(
        "hemalum.pipelines.train_nuclei.adapt", lambda base, fields, _: seen.append(fields) or base
    )
    image = write_tiff(tmp_path / "a.tif", ihc.rgb, 0.5)
    ring = [[0, 0], [768, 0], [768, 300], [0, 300], [0, 0]]
    (tmp_path / "r.json").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    command("count", image, "-o", tmp_path / "out", "--roi", tmp_path / "r.json")
    hemalum.train_nuclei(image, tmp_path / "out")
    assert seen[0][0].known.sum() <= 768 * 300 * (0.5 / 0.7) ** 2

    types = "".join(
        f"<Marker_Type><Type>{number}</Type>"
        + "".join(
            f"<Marker><MarkerX>{x}</MarkerX><MarkerY>{y}</MarkerY></Marker>"
            for x, y in points.astype(int)
        )
        + "</Marker_Type>"
        for number, points in enumerate([ihc.centres[~ihc.positive], ihc.centres[ihc.positive]], 1)
    )
    (tmp_path / "a.xml").write_text(
        f"<CellCounter_Marker_File><Marker_Data>{types}</Marker_Data></CellCounter_Marker_File>"
    )
    hemalum.train_nuclei(image, tmp_path / "a.xml")
    assert seen[1][0].positive.sum() == ihc.positive.sum()
