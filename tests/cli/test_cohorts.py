import errno
import json
import shutil

import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image

import hemalum
from hemalum.results import nucleus_files


def write_regions(path, **boxes):
    features = [
        {
            "type": "Feature",
            "geometry": shapely.geometry.mapping(shapely.box(*box)),
            "properties": {"name": name},
        }
        for name, box in boxes.items()
    ]
    path.write_text(json.dumps(features))
    return path


@pytest.fixture
def photos(ihc, write_tiff, tmp_path):
    write_tiff(tmp_path / "in/a.tif", ihc.rgb[:400, :400], 0.5)
    write_tiff(tmp_path / "in/b.tif", ihc.rgb[368:, 368:], 0.5)
    return tmp_path / "in"


def test_a_bad_file_keeps_its_row_and_a_rerun_skips_the_rest(
    command, read_csv, photos, tmp_path, capsys
):
    (photos / "bad.png").write_bytes(b"\x89PNG broken")
    Image.new("RGB", (50, 50), "white").save(photos / "unscaled.png")
    out = tmp_path / "out"
    assert command("count", photos, "-o", out) == 1
    rows = {row["image"]: row for row in read_csv(out / "summary.csv")}
    assert [rows[name]["status"] for name in ("a.tif", "b.tif")] == ["ok", "ok"]
    assert "--mpp" in rows["unscaled.png"]["status"]
    assert "damaged" in rows["bad.png"]["status"]
    assert rows["bad.png"]["index"] == rows["bad.png"]["positive"] == ""
    assert len(read_csv(out / "a/nuclei.csv")) == int(rows["a.tif"]["total"])
    capsys.readouterr()
    (out / "b/nuclei.csv").unlink()
    command("count", photos, "-o", out)
    assert capsys.readouterr().out.count("done earlier") == 1
    command("count", photos, "-o", out, "--threshold", 0.5)
    assert "done earlier" not in capsys.readouterr().out


@pytest.mark.parametrize("trouble", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_nothing_half_written_looks_finished(
    trouble, command, read_csv, photos, tmp_path, monkeypatch
):
    def fail(*_):
        raise trouble

    out = tmp_path / "out"
    command("count", photos / "a.tif", "-o", out)
    with monkeypatch.context() as patch:
        patch.setattr(nucleus_files, "write_nuclei", fail)
        assert command("count", photos / "a.tif", "-o", out, "--threshold", 0.5) != 0
    [row] = read_csv(out / "summary.csv")
    assert (row["status"] != "ok", row["index"]) == (True, "")
    assert not (out / "a/run.json").exists()
    assert command("count", photos / "a.tif", "-o", out) == 0


def test_two_inputs_with_one_stem_keep_apart(command, photos, ihc, tmp_path):
    Image.fromarray(ihc.rgb[:200, :200]).save(photos / "a.png")
    assert command("count", photos, "-o", tmp_path / "out", "--mpp", 0.5) == 0
    assert len(list((tmp_path / "out").glob("*/nuclei.csv"))) == 3


def test_regions_have_rows_and_rescoring_equals_a_new_run(command, read_csv, photos, tmp_path):
    roi = write_regions(tmp_path / "r.geojson", left=(0, 0, 200, 400), right=(200, 0, 400, 300))
    options = ["--roi", roi, "--threshold", 0.6, "--category", "er"]
    command("count", photos, "-o", tmp_path / "new", *options)
    command("count", photos, "-o", tmp_path / "old")
    photos.rename(tmp_path / "gone")
    assert command("rescore", tmp_path / "old", *options) == 0
    for name in "summary.csv", "a/nuclei.csv":
        assert read_csv(tmp_path / "old" / name) == read_csv(tmp_path / "new" / name)
    whole, left, right = read_csv(tmp_path / "new/summary.csv")[:3]
    assert (left["region"], right["region"]) == ("left", "right")
    assert int(whole["total"]) == int(left["total"]) + int(right["total"])
    wider = write_regions(tmp_path / "w.geojson", all=(0, 0, 400, 400))
    assert command("rescore", tmp_path / "new", "--roi", wider) == 1
    assert read_csv(tmp_path / "new/summary.csv")[0] == whole


def test_cases_pool_from_a_sheet_as_a_spreadsheet_saves_it(command, read_csv, photos, tmp_path):
    (tmp_path / "s.csv").write_bytes(
        "\ufeffMy study;\r\nFile;Case\r\n;\r\nA.TIF;=1+1\r\nb;=1+1\r\n".encode()
    )
    assert command("count", photos, "-o", tmp_path / "out", "--cases", tmp_path / "s.csv") == 0
    [case] = read_csv(tmp_path / "out/cases.csv")
    assert case["case"] == "'=1+1"
    assert int(case["total"]) == sum(
        int(r["total"]) for r in read_csv(tmp_path / "out/summary.csv")
    )


def test_a_case_that_lacks_a_listed_photo_is_flagged(command, read_csv, photos, tmp_path):
    (tmp_path / "s.csv").write_text("image,case\na,P\nb,Q\nc,Q")
    command("count", photos, "-o", tmp_path / "out", "--cases", tmp_path / "s.csv")
    assert ["not run" in c["warnings"] for c in read_csv(tmp_path / "out/cases.csv")] == [
        False,
        True,
    ]


def test_names_stay_text_in_the_report(command, photos, tmp_path):
    roi = write_regions(tmp_path / "r.geojson", **{"<script>x</script>": (0, 0, 300, 300)})
    command("count", photos, "-o", tmp_path / "out", "--roi", roi)
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "&lt;script&gt;x" in page
    assert "<script>x" not in page
    assert "http" not in page.replace("base64", " ").split("data:")[0]


def test_exports_follow_qupaths_rules(command, read_csv, photos, tmp_path):
    command("count", photos / "a.tif", "-o", tmp_path / "out")
    roi = write_regions(tmp_path / "r.geojson", part=(0, 0, 200, 200))
    assert command("export", tmp_path / "out", "--roi", roi, "-o", tmp_path / "q") == 0
    features = json.loads((tmp_path / "q/a.geojson").read_text())["features"]
    rows = read_csv(tmp_path / "out/a/nuclei.csv")
    assert len(features) == sum(max(float(r["x"]), float(r["y"])) < 200 for r in rows)
    for feature in features:
        assert shapely.geometry.shape(feature["geometry"]).is_valid
        assert feature["properties"]["objectType"] == "detection"
        assert feature["properties"]["classification"].keys() == {"name", "color"}
        assert "Nucleus: DAB OD mean" in feature["properties"]["measurements"]
    assert command("export", tmp_path / "out", "-o", tmp_path / "q") == 2


@pytest.mark.parametrize("form", ["16-bit", "planar", "rgba", "tiled"])
def test_the_same_pixels_in_another_form_give_the_same_nuclei(form, ihc, write_tiff, tmp_path):
    rgb = ihc.rgb[:300, :300]
    pixels, options = {
        "16-bit": (rgb.astype(np.uint16) * 257, {}),
        "planar": (np.moveaxis(rgb, 2, 0), {"planarconfig": "separate"}),
        "rgba": (np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)]), {}),
        "tiled": (rgb, {"tile": (64, 64)}),
    }[form]
    Image.fromarray(rgb).save(tmp_path / "a.png")
    other = hemalum.count(write_tiff(tmp_path / "a.tif", pixels, 0.5, **options)).nuclei
    assert (
        hemalum.count(tmp_path / "a.png", mpp=0.5).nuclei["positivity"] == other["positivity"]
    ).all()


def test_segment_writes_labels_that_match_its_tables(command, read_csv, he, write_tiff, tmp_path):
    image = write_tiff(tmp_path / "he.tif", he.rgb.repeat(2, 0).repeat(2, 1)[:1001], 1.0)
    assert command("segment", image, "-o", tmp_path / "out") == 0
    labels = tifffile.imread(tmp_path / "out/he/labels.tif")
    assert labels.shape == (1001, 1024)
    rows = read_csv(tmp_path / "out/he/structures.csv")
    features = json.loads((tmp_path / "out/he/structures.geojson").read_text())["features"]
    assert [int(row["id"]) for row in rows] == np.unique(labels)[1:].tolist()
    assert {"duct", "nest", "fat"} <= {row["kind"] for row in rows}
    for row, feature in zip(rows, features, strict=True):
        shape, pixels = (
            shapely.geometry.shape(feature["geometry"]),
            (labels == int(row["id"])).sum(),
        )
        assert shape.is_valid
        assert (shape.area, float(row["area_um2"])) == pytest.approx((pixels, pixels), rel=0.06)


def test_a_saved_target_gives_the_same_pixels_and_inputs_are_safe(
    command, he, write_tiff, tmp_path
):
    image = write_tiff(tmp_path / "in/he.tif", he.rgb, 2)
    target = write_tiff(tmp_path / "t.tif", (255 * (he.rgb / 255) ** 1.4).astype(np.uint8), 2)
    assert command("normalize", image, "-o", tmp_path / "a", "--target", target) == 0
    assert (
        command("normalize", image, "-o", tmp_path / "b", "--target", tmp_path / "a/target.json")
        == 0
    )
    one, other = (tifffile.imread(tmp_path / name / "he.tif") for name in "ab")
    assert (one == other).all()
    assert one.mean() < he.rgb.mean() - 5
    assert command("normalize", image, "-o", image.parent) == 2
    assert (tifffile.imread(image) == he.rgb).all()


def test_tuned_settings_are_accepted(command, read_csv, ihc, photos, tmp_path):
    (tmp_path / "truth").mkdir()
    for name, start in ("a", 0), ("b", 368):
        near = ((ihc.centres > start) & (ihc.centres < start + 400)).all(axis=1)
        marks = zip(ihc.centres[near] - start, ihc.positive[near], strict=True)
        lines = [f"{x},{y},{'positive' if brown else 'negative'}" for (x, y), brown in marks]
        (tmp_path / f"truth/{name}.csv").write_text("\n".join(["x,y,class", *lines]))
    assert command("tune", photos, "--truth", tmp_path / "truth", "-o", tmp_path / "t") == 0
    best = max(read_csv(tmp_path / "t/scan.csv"), key=lambda row: float(row["f1"]))
    assert (
        command("count", photos, "-o", tmp_path / "out", "--settings", tmp_path / "t/settings.json")
        == 0
    )
    assert read_csv(tmp_path / "out/summary.csv")[0]["threshold"] == best["threshold"]
    assert (
        command("segment", photos, "-o", tmp_path / "s", "--settings", tmp_path / "t/settings.json")
        == 2
    )


def test_a_mistaken_rerun_costs_no_new_detection(command, ihc, tmp_path, capsys):
    Image.fromarray(ihc.rgb[:200, :200]).save(tmp_path / "a.png")
    line = "count", tmp_path / "a.png", "-o", tmp_path / "out"
    assert [command(*line, "--mpp", 0.5), command(*line), command("export", line[-1])] == [0, 1, 1]
    assert command(*line, "--mpp", 0.5) == 0
    assert "done earlier" in capsys.readouterr().out


def test_renamed_removed_and_deleted_images_never_count_twice(command, read_csv, photos, tmp_path):
    out = tmp_path / "out"
    command("count", photos, "-o", out)
    (photos / "a.tif").rename(photos / "c.tif")
    (photos / "b.tif").unlink()
    command("count", photos, "-o", out)
    renamed, removed = read_csv(out / "summary.csv")
    assert (renamed["image"], "left its folder" in removed["warnings"]) == ("c.tif", True)
    shutil.rmtree(out / "b")
    assert command("rescore", out) == 0
    assert len(read_csv(out / "summary.csv")) == 1


def test_a_namesake_takes_neither_results_nor_case(command, read_csv, photos, tmp_path):
    for folder, name in ("p1", "a.tif"), ("p2", "b.tif"):
        (tmp_path / folder).mkdir()
        shutil.copy(photos / name, tmp_path / folder / "f.tif")
    command("count", tmp_path / "p1", "-o", tmp_path / "out")
    (tmp_path / "p1").rename(tmp_path / "p0")
    command("count", tmp_path / "p2", "-o", tmp_path / "out")
    assert len({row["index"] for row in read_csv(tmp_path / "out/summary.csv")}) == 2
    line = (
        "count",
        tmp_path / "p0",
        tmp_path / "p2",
        "-o",
        tmp_path / "out",
        "--cases",
        tmp_path / "s.csv",
    )
    for rows, status in ("f.tif,A", 1), ("p0/f.tif,A", 1), ("p0/f.tif,A\np2\\f.tif,B", 0):
        (tmp_path / "s.csv").write_text(f"image,case\n{rows}")
        assert command(*line) == status
    assert [case["images"] for case in read_csv(tmp_path / "out/cases.csv")] == ["1", "1"]


def test_cores_pool_by_patient_and_mixed_settings_are_flagged(command, read_csv, photos, tmp_path):
    roi = write_regions(tmp_path / "r.geojson", A1=(0, 0, 200, 400), A2=(200, 0, 400, 400))
    (tmp_path / "s.csv").write_text("image,core,case\na,A1,P\na,A2,Q\nb,a1,Q\nb,A2,Q")
    out = tmp_path / "out"
    command("count", photos, "-o", out, "--roi", roi, "--cases", tmp_path / "s.csv")
    cores = [int(row["total"]) for row in read_csv(out / "summary.csv") if row["region"]]
    assert [int(case["total"]) for case in read_csv(out / "cases.csv")] == [
        cores[0],
        sum(cores[1:]),
    ]
    command("count", photos / "b.tif", "-o", out, "--roi", roi, "--threshold", 0.5)
    assert "settings differ" in (out / "summary.csv").read_text()


def test_exports_and_evaluation_keep_to_the_regions(command, read_csv, photos, tmp_path):
    left = write_regions(tmp_path / "l.geojson", left=(0, 0, 200, 400))
    top = write_regions(tmp_path / "t.geojson", top=(0, 0, 400, 200))
    command("count", photos / "a.tif", "-o", tmp_path / "all")
    command("count", photos / "a.tif", "-o", tmp_path / "out", "--roi", left)
    [file] = hemalum.export(tmp_path / "out", tmp_path / "q", roi=top)
    rows = read_csv(tmp_path / "out/a/nuclei.csv")
    assert len(json.loads(file.read_text())["features"]) == sum(float(r["y"]) < 200 for r in rows)
    assert hemalum.evaluate(tmp_path / "out", tmp_path / "all/a/nuclei.csv").overall["f1"] == 1


def test_one_folder_holds_one_target(command, he, write_tiff, tmp_path):
    first, second = (write_tiff(tmp_path / f"{name}.tif", he.rgb, 2) for name in "ab")
    assert command("normalize", first, "-o", tmp_path / "out", "--target", second) == 0
    assert command("normalize", second, "-o", tmp_path / "out") == 2
    assert command("normalize", first, second, "-o", tmp_path / "out") == 0


@pytest.mark.parametrize("threshold", [20, 0, -1])
def test_an_impossible_cut_off_is_flagged(threshold, photos):
    assert "out of range" in hemalum.count(photos / "a.tif", threshold=threshold).warnings


def test_one_stray_region_among_many_gets_an_empty_row(command, read_csv, photos, tmp_path):
    strips = {f"s{i}": (40 * i, 0, 40 * i + 40, 400) for i in range(10)}
    roi = write_regions(tmp_path / "r.geojson", **strips, stray=(-90, -90, -9, -9))
    assert command("count", photos / "a.tif", "-o", tmp_path / "out", "--roi", roi) == 0
    row = read_csv(tmp_path / "out/summary.csv")[-1]
    assert (row["region"], row["status"], row["index"]) == ("stray", "no tissue was found", "")
