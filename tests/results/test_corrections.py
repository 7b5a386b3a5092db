import numpy as np
import pytest
import shapely

import hemalum
from hemalum.results.corrections import (
    AddNucleus,
    AddRegion,
    ClassifyNucleus,
    CutStructures,
    DeleteNucleus,
    DeleteStructure,
    Exclude,
    MergeStructures,
    RenameStructure,
)


def place(table, row):
    return float(table["x"][row]), float(table["y"][row])


def inner_point(result, label):
    return shapely.maximum_inscribed_circle(result.polygons[label]).coords[0]


def test_corrected_nuclei_survive_a_restart_a_rerun_and_a_new_cut_off(ihc, tmp_path):
    hemalum.count(ihc.rgb, mpp=0.5).save(tmp_path)
    result = hemalum.open_result(tmp_path)
    positive, negative, nuclei = result.positive, result.negative, result.nuclei
    first, second = np.flatnonzero(nuclei["class"] == "negative")[:2]
    grid = np.mgrid[20:700:20, 20:700:20].reshape(2, -1).T
    gap = max(grid.tolist(), key=lambda p: np.hypot(nuclei["x"] - p[0], nuclei["y"] - p[1]).min())
    result.correct(DeleteNucleus(*place(nuclei, first)))
    result.correct(ClassifyNucleus(*place(nuclei, second), True))
    result.correct(AddNucleus(*gap, True))
    rerun = hemalum.count(ihc.rgb, mpp=0.5)
    rerun.save(tmp_path)
    for each in result, hemalum.open_result(tmp_path), rerun:
        assert (each.positive, each.negative) == (positive + 2, negative - 2)
    assert rerun.counts(threshold=99).positive == rerun.nuclei["corrected"].sum() == 2
    rerun.undo()
    assert rerun.positive == positive + 1
    with pytest.raises(hemalum.InputError, match="no nucleus"):
        rerun.correct(DeleteNucleus(-500, -500))
    assert len(rerun.corrections) == 2


def test_another_image_never_takes_or_destroys_corrections(ihc, tmp_path):
    result = hemalum.count(ihc.rgb, mpp=0.5)
    result.correct(Exclude(shapely.box(0, 0, 99, 99).wkt))
    result.save(tmp_path)
    with pytest.raises(hemalum.InputError, match="corrections"):
        hemalum.count(ihc.rgb[:300], mpp=0.5).save(tmp_path)
    assert len(hemalum.open_result(tmp_path).corrections) == 1


def test_a_users_own_file_is_not_overwritten(ihc, tmp_path):
    (tmp_path / "nuclei.csv").write_text("x,y,class")
    with pytest.raises(hemalum.InputError, match="overwritten"):
        hemalum.count(ihc.rgb[:99, :99], mpp=0.5).save(tmp_path)


def test_regions_less_exclusions(ihc):
    result = hemalum.count(ihc.rgb, mpp=0.5)
    x, y = result.nuclei["x"], result.nuclei["y"]
    result.correct(AddRegion("top", shapely.box(0, 0, 768, 400).wkt))
    result.correct(Exclude(shapely.box(0, 0, 100, 768).wkt))
    assert [row["total"] for row in result.summary] == [((y < 400) & (x > 100)).sum()] * 2


def test_structures_are_cut_merged_renamed_and_deleted(he):
    result = hemalum.segment(he.rgb, mpp=2)
    before, count = result.labels, len(result.structures["id"])
    nest = int(result.structures["id"][result.structures["kind"] == "nest"][0])
    x, y = inner_point(result, nest)
    _, top, _, bottom = result.polygons[nest].bounds
    result.correct(CutStructures(shapely.LineString([(x, top - 2), (x, bottom + 2)]).wkt))
    parts = np.unique(result.labels[before == nest])
    assert len(parts) >= 2
    assert ((result.labels > 0) == (before > 0)).all()
    pairs = result.neighbours
    assert (
        pairs["shared_border_um"][np.isin(pairs["a"], parts) & np.isin(pairs["b"], parts)].max() > 0
    )
    result.correct(MergeStructures(x - 4, y, x + 4, y))
    assert result.labels[int(y), int(x) - 4] == result.labels[int(y), int(x) + 4]
    result.correct(RenameStructure(x, y, "DCIS"))
    assert result.summary[0]["DCIS_count"] == 1
    result.correct(DeleteStructure(x, y))
    assert result.labels[int(y), int(x)] == 0
    for _ in range(4):
        result.undo()
    assert (result.labels == before).all()
    assert len(result.structures["id"]) == count


def test_area_shares_add_up_and_fat_cells_lie_in_fat(he):
    result = hemalum.segment(he.rgb, mpp=2)
    assert sum(v for name, v in result.summary[0].items() if "percent" in name) == pytest.approx(
        100
    )
    cells = result.fat_cells
    assert len(cells["x"]) >= 5
    assert (
        result.labels[cells["y"].astype(int), cells["x"].astype(int)] == cells["structure"]
    ).all()
    assert 30 < np.median(cells["diameter_um"]) < 120


def test_another_contour_threshold_equals_a_new_run(he, tmp_path):
    from hemalum.pipelines.segment import with_threshold

    first = hemalum.segment(he.rgb, mpp=2, method="color-stats")
    first.save(tmp_path)
    again = with_threshold(hemalum.open_result(tmp_path), 0.95)
    again.save(tmp_path)
    expected = hemalum.segment(he.rgb, mpp=2, method="color-stats", threshold=0.95).labels
    assert (hemalum.open_result(tmp_path).labels == expected).all()
    assert (first.labels != expected).any()
