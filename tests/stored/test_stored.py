"""Files as each format version was written, from phantoms. Every later release opens them."""

import shutil
from pathlib import Path

import pytest

import hemalum

V1 = Path(__file__).parent / "v1"


@pytest.mark.parametrize(("job", "table"), [("count", "nuclei.csv"), ("segment", "structures.csv")])
def test_results_give_their_tables_again_with_their_corrections(job, table, read_csv, tmp_path):
    out = shutil.copytree(V1 / job, tmp_path / "out")
    [entry] = hemalum.rescore(out)
    assert entry.rows[0]["corrections"] == {"count": 7, "segment": 4}[job]
    for row, stored in zip(read_csv(out / "a" / table), read_csv(V1 / f"{job}.csv"), strict=True):
        for name, value in stored.items():
            assert row[name] == value or float(row[name]) == pytest.approx(float(value), rel=0.02)


def test_models_targets_and_settings_are_used(ihc, he):
    settings = hemalum.read_settings(V1 / "settings.json")
    counted = hemalum.count(
        ihc.rgb, mpp=0.5, model=V1 / "colors.json", tissue=V1 / "tissue.json", **settings
    )
    assert (counted.threshold, len(counted.run.classes)) == (0.2, 2)
    assert counted.positive > 0
    assert (hemalum.normalize(he.rgb, target=V1 / "target.json").rgb != he.rgb).any()
