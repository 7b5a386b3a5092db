import json

import numpy as np
import PIL.Image
import pytest
import scipy.io
import shapely
import tifffile

from hemalum.cli import run
from hemalum.errors import InputError
from hemalum.io.geojson import Features, write_geojson
from hemalum.pipelines.evaluate import evaluate
from hemalum.results.ledger import OK, Ledger

LABELS = np.zeros((40, 60), np.uint16)
LABELS[4:20, 4:20], LABELS[24:36, 32:56] = 1, 2


def folder(path):
    path.mkdir(parents=True, exist_ok=True)
    return path


def nuclei(path, positive, negative):
    rows = [f"{20 * i},10,positive" for i in range(positive)]
    rows += [f"{20 * i},50,negative" for i in range(negative)]
    path.write_text("\n".join(["x,y,class", *rows, "5,90,non_tumour"][: None if rows else 1]))


@pytest.fixture
def counted(tmp_path):
    """`good` misses one negative nucleus in each image, and `poor` every positive one."""
    about = json.dumps({"image": {"width": 200, "height": 100, "mpp": 0.5}})
    for n in range(1, 7):
        nuclei(folder(tmp_path / "truth") / f"f.{n}.csv", n, 10 - n)
        for name, counts in [("good", (n, 9 - n)), ("poor", (0, 10 - n))]:
            nuclei(folder(tmp_path / name / f"f.{n}") / "nuclei.csv", *counts)
            (tmp_path / name / f"f.{n}" / "run.json").write_text(about)
    return [str(tmp_path / name) for name in ("good", "truth", "poor")]


def test_nuclei_as_json_with_a_paired_test(counted, capsys):
    good, truth, poor = counted
    assert run(["evaluate", good, "--truth", truth, "--versus", poor, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["overall"]["f1"] == pytest.approx((1 + 66 / 72) / 2)
    assert report["overall"]["index_error"] == pytest.approx(350 / 9 - 35)
    low, high = report["intervals"]["f1"]
    assert low < report["overall"]["f1"] < high
    assert report["versus"]["f1_positive"] == {
        "difference": 1,
        "interval": [1, 1],
        "p_value": 2 / 64,
    }
    assert [row["true_index"] for row in report["images"]] == [10, 20, 30, 40, 50, 60]


def test_the_table_and_the_plot(counted, capsys, tmp_path):
    assert run(["evaluate", counted[0], "--truth", counted[1]]) == 0
    assert "0.958" in capsys.readouterr().out
    assert len((tmp_path / "good" / "evaluation.csv").read_text().splitlines()) == 7
    assert (tmp_path / "good" / "agreement.png").read_bytes().startswith(b"\x89PNG")


def test_a_failed_image_is_named_and_its_old_result_not_scored(counted, capsys, tmp_path):
    ledger = Ledger.start(tmp_path / "good", "count")
    entries = ledger.enrol([tmp_path / f"f.{n}.png" for n in (1, 2, 9)])
    for entry, status in zip(entries, [OK, "it is truncated", OK], strict=True):
        entry.status = status
    ledger.record(*entries)
    assert run(["evaluate", counted[0], "--truth", counted[1], "--json"]) == 1
    report = json.loads(capsys.readouterr().out)
    assert (report["failed"], report["without_truth"]) == ({"f.2": "it is truncated"}, ["f.9"])
    assert len(report["images"]) == 1


def test_nuclei_are_never_matched_at_a_guessed_scale(counted, tmp_path):
    (tmp_path / "good" / "f.1" / "run.json").unlink()
    with pytest.raises(InputError, match="--mpp"):
        evaluate(*counted[:2])
    assert evaluate(*counted[:2], mpp=0.5).overall["f1_positive"] == 1


def as_mat(path):
    classes = np.where(LABELS > 0, 2, 1)[::4, ::4]
    names = np.array(["stroma", "duct"], object)
    record = np.array([{"Segmentation": classes, "names": names}], object)
    scipy.io.savemat(path / "a.mat", {"groundTruth": record})


def as_outlines(path):
    shapes = shapely.box(*np.transpose([(4, 4, 20, 20), (0, 0, 60, 40), (32, 24, 56, 36)]))
    write_geojson(path / "a.geojson", [Features(shapes, "annotation", [None, "Stroma", "Tumor"])])


def as_colours(path):
    palette = np.uint8([[255, 255, 255], [255, 0, 0], [0, 0, 255]])
    PIL.Image.fromarray(palette[LABELS]).save(path / "A.png")


@pytest.mark.parametrize(
    "write",
    [
        lambda path: PIL.Image.fromarray(LABELS * 300).save(path / "a.png"),
        lambda path: PIL.Image.fromarray(LABELS > 0).save(path / "a_mask.png"),
        lambda path: tifffile.imwrite(path / "a.tif", LABELS.astype("f4")),
        as_colours,
        as_mat,
        as_outlines,
    ],
)
def test_every_form_of_one_truth_scores_alike(tmp_path, write):
    tifffile.imwrite(folder(tmp_path / "out" / "a") / "labels.tif", LABELS)
    write(folder(tmp_path / "truth"))
    overall = evaluate(tmp_path / "out", tmp_path / "truth").overall
    assert overall == dict.fromkeys(["fr", "fb", "pair_dice", "mask_dice", "object_f1"], 1)


def test_a_truth_of_another_shape_or_name_is_refused(tmp_path):
    tifffile.imwrite(folder(tmp_path / "out" / "a") / "labels.tif", LABELS)
    tifffile.imwrite(folder(tmp_path / "truth") / "b.tif", LABELS.T)
    with pytest.raises(InputError, match="named after"):
        evaluate(tmp_path / "out", tmp_path / "truth")
    with pytest.raises(InputError, match="40 x 60 px, but its image is 60 x 40"):
        evaluate(tmp_path / "out", tmp_path / "truth" / "b.tif")
