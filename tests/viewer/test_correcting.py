import json
import shutil
import time

import imagecodecs
import pytest
import shapely

from hemalum.figures.overlay import NEGATIVE, POSITIVE
from hemalum.io.images.opening import open_image
from hemalum.io.marks import read_marks
from hemalum.results.opening import open_result
from hemalum.viewer import saving

LEFT_HALF = shapely.box(0, 0, 384, 768).wkt


def place(xy):
    return dict(zip("xy", xy, strict=True))


def pair(viewer, number=0):
    totals = viewer.totals(number)
    return totals["positive"], totals["negative"]


@pytest.fixture
def no_autosave(monkeypatch):
    monkeypatch.setattr(saving, "PAUSES", (1000, 1000))


def test_totals_follow_each_correction_and_its_undoing(counted, examples):
    positive, negative = pair(counted)
    counted.ask("POST", "images/0/flip", place(examples["positive"][0]))
    assert pair(counted) == (positive - 1, negative + 1)
    counted.correct("add-nucleus", **place(examples["background"][0]), positive=False)
    counted.correct("delete-nucleus", **place(examples["positive"][1]))
    assert pair(counted) == (positive - 2, negative + 2)
    assert "no nucleus" in counted.refusal(
        "POST", "images/0/flip", place(examples["background"][3])
    )
    for _ in range(3):
        counted.ask("DELETE", "images/0/corrections/last")
    assert pair(counted) == (positive, negative)
    assert "no correction" in counted.refusal("DELETE", "images/0/corrections/last")


def test_files_follow_by_themselves_and_serve_as_marks(counted, field, examples, read_csv):
    counted.ask("POST", "images/0/flip", place(examples["positive"][0]))
    while counted.ask("GET", "workspace")["is_saving"]:
        time.sleep(0.05)
    [row] = read_csv(counted.out / "summary.csv")
    assert (int(row["positive"]), row["corrections"]) == (pair(counted)[0], "1")
    assert "Corrections by hand (1)" in (counted.out / "report.html").read_text("utf-8")
    marks = read_marks(counted.out / "field" / "nuclei.csv", open_image(field))
    assert (len(marks.points("positive")), len(marks.points("negative"))) == pair(counted)


def test_a_crash_and_reruns_lose_no_correction(
    no_autosave, counted, view, field, examples, command, read_csv, tmp_path
):
    counted.ask("POST", "images/0/flip", place(examples["positive"][0]))
    corrected = pair(counted)
    for name in ("restarted", "rerun"):  # What a crash at this moment would leave.
        out = shutil.copytree(counted.out, tmp_path / name)
        assert read_csv(out / "summary.csv")[0]["corrections"] == "0"
        if name == "rerun":
            assert command("count", field, "-o", out) == 0
        else:
            view(out).workspace.close()
        assert int(read_csv(out / "summary.csv")[0]["positive"]) == corrected[0]

    assert command("count", field, "-o", counted.out, "--strong", 0.7) == 0  # It is still open.
    counted.ask("POST", "images/0/flip", place(examples["positive"][1]))
    counted.ask("PUT", "images/0/scale", {"mpp": 0.51})
    counted.run()
    result = open_result(counted.out / "field")
    assert (len(result.corrections), result.run.mpp, result.scoring.strong) == (2, 0.51, 0.7)


def test_a_failed_save_is_told_and_no_stale_file_is_offered(no_autosave, counted, examples):
    table = counted.out / "field" / "nuclei.csv"
    table.unlink()
    table.mkdir()
    counted.ask("POST", "images/0/flip", place(examples["positive"][0]))
    assert "not updated" in counted.refusal("GET", "images/0/files/summary.csv")
    table.rmdir()
    assert "field/nuclei.csv" in counted.ask("GET", "images/0/files")


def test_nothing_is_corrected_during_a_run_which_can_be_stopped(counted, examples):
    counted.ask("POST", "images/0/flip", place(examples["positive"][0]))
    counted.ask("PUT", "images/0/scale", {"mpp": 0.51})
    with counted.workspace.saver.writing:  # This holds the run at its start.
        counted.ask("POST", "run", {"recipe": {"job": "count"}})
        assert "going on" in counted.refusal("DELETE", "images/0/corrections/last")
        counted.ask("DELETE", "run")
    counted.workspace.runner.join()
    assert "Stopped" in counted.ask("GET", "workspace")["progress"]["problems"][0]
    counted.run()
    assert len(counted.ask("GET", "images/0")["corrections"]) == 1


def test_regions_drawn_before_a_run_apply_to_it_and_names_stay_text(view, field, read_csv):
    view(field).correct("add-region", name="=1+1", shape=LEFT_HALF)
    viewer = view(field)
    viewer.correct("exclude", shape=shapely.box(0, 0, 768, 100).wkt)
    viewer.run()
    viewer.correct("add-region", name="<script>", shape=shapely.box(0, 0, 200, 300).wkt)
    assert "&lt;script&gt;" in viewer.get("images/0/report").text
    viewer.ask("GET", "images/0/files")
    nuclei = read_csv(viewer.out / "field" / "nuclei.csv")
    assert len(nuclei) == viewer.totals()["total"] > 0
    assert all(float(row["x"]) <= 384 and float(row["y"]) >= 100 for row in nuclei)
    assert [row["region"] for row in read_csv(viewer.out / "summary.csv")][1] == "'=1+1"
    outside = {"action": "add-nucleus", "x": 500, "y": 500, "positive": True}
    assert "outside the regions" in viewer.refusal("POST", "images/0/corrections", outside)


def test_totals_and_outlines_follow_the_cut_off(view, field):
    shutil.copy(field, field.with_name("other.tif"))
    viewer = view(field.parent)
    viewer.run()

    def has(colour):
        tile = imagecodecs.png_decode(viewer.get("images/0/overlay/-1/1/1").content)
        return (tile == (*colour, 255)).all(axis=2).any()

    before, tried = viewer.totals(), viewer.ask("GET", "images/0/totals?threshold=9")
    assert (viewer.totals(), has(POSITIVE)) == (before, True)
    viewer.ask("PUT", "images/0/scoring", {"threshold": 9})
    assert (viewer.totals(), tried["positive"]) == (tried, 0)
    assert (has(POSITIVE), has(NEGATIVE), viewer.totals(1)) == (False, True, before)
    viewer.ask("PUT", "images/0/scoring", {"threshold": 9, "others": True})
    viewer.run()
    assert view(viewer.out).totals(1) == tried


def test_results_open_without_their_image(counted, view, field):
    field.unlink()
    viewer = view(counted.out / "field")
    assert "small copy" in viewer.ask("GET", "images/0")["problems"][0]
    assert viewer.get("images/0/tiles/0/1/1").status_code == 200
    assert "left as it is" in viewer.run()["progress"]["problems"][0]
    assert viewer.totals() == counted.totals()


def test_a_run_with_other_regions_is_not_replaced(view, field, command, tmp_path):
    (roi := tmp_path / "roi.geojson").write_text(shapely.to_geojson(shapely.from_wkt(LEFT_HALF)))
    assert command("count", field, "-o", tmp_path / "out", "--roi", roi) == 0
    viewer = view(tmp_path / "out")
    before = viewer.totals()
    assert "--roi" in viewer.run()["progress"]["problems"][0]
    assert viewer.totals() == before


def test_structures_after_a_wrong_first_choice(view, he, write_tiff, tmp_path, read_csv):
    image = write_tiff(tmp_path / "he.tif", he.rgb, he.mpp)
    viewer = view(image)
    failed = viewer.run("count")
    assert (failed["job"], "H&E" in failed["images"][0]["status"]) == (None, True)
    total = viewer.run("segment")["images"][0]["structures"]
    assert "-o" in viewer.refusal("POST", "run", {"recipe": {"job": "count"}})

    def structures():
        return viewer.ask("GET", "images/0/figures")["rows"][0]["structures"]

    shapes = open_result(viewer.out / "he").polygons[1:5]
    a, b, c, d = shapely.get_coordinates(shapely.point_on_surface(shapes)).tolist()
    viewer.correct("delete-structure", **place(d))
    viewer.correct("merge-structures", **place(b), other_x=c[0], other_y=c[1])
    viewer.correct("rename-structure", **place(b), kind="tumour")
    assert structures() == total - 2
    left, _, right, _ = shapes[0].bounds
    viewer.correct("cut-structures", shape=f"LINESTRING ({left} {a[1]}, {right} {a[1]})")
    assert structures() > total - 2
    outlines = json.loads(viewer.get("images/0/files/he/structures.geojson").content)
    assert len(outlines["features"]) == structures()
    assert (
        "tumour" in read_marks(viewer.out / "he" / "structures.geojson", open_image(image)).classes
    )


def test_the_threshold_on_contours_keeps_corrections(view, he, write_tiff, tmp_path, read_csv):
    viewer = view(write_tiff(tmp_path / "he.tif", he.rgb[:320, :320], he.mpp))
    viewer.run("segment", method="color-stats")
    viewer.correct("exclude", shape=shapely.box(0, 0, 20, 20).wkt)
    tiles = []
    for threshold in (0.02, 0.98):
        image = viewer.ask("PUT", "images/0/scoring", {"threshold": threshold})
        assert (image["result"]["threshold"], len(image["corrections"])) == (threshold, 1)
        tiles.append(viewer.get("images/0/overlay/0/0/0").content)
    assert tiles[0] != tiles[1]
