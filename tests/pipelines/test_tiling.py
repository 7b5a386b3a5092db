import subprocess
import sys

import numpy as np
import openslide
import pytest
import tifffile
from distributed import Client, LocalCluster
from scipy.spatial import cKDTree

import hemalum
from hemalum.tiling.progress import watching_progress


def mirrored(rgb, side):
    return np.pad(rgb, [(0, side - len(rgb))] * 2 + [(0, 0)], mode="symmetric")


def assert_same(one, other):
    assert one.keys() == other.keys()
    for name in one:
        np.testing.assert_array_equal(one[name], other[name], err_msg=name)


@pytest.fixture(scope="module")
def slide(ihc, write_tiff, tmp_path_factory):
    path = tmp_path_factory.mktemp("slide") / "slide é.1.tif"
    return write_tiff(path, mirrored(ihc.rgb, 2304), 0.5, tile=(256, 256), compression="zlib")


@pytest.fixture(scope="module")
def counted(slide):
    return hemalum.count(slide, workers=1)


@pytest.mark.parametrize("seed", range(2))
def test_tiles_and_workers_change_nothing(seed, slide, counted, he):
    random = np.random.default_rng(seed)
    way = {"tile_size": int(random.integers(200, 3000)), "workers": int(random.integers(2, 5))}
    assert_same(hemalum.count(slide, **way).nuclei, counted.nuclei)
    rgb = mirrored(he.rgb, 1400)
    one, other = (hemalum.segment(rgb, mpp=2, **each) for each in (way, {"workers": 1}))
    assert_same(one.structures, other.structures)
    assert (one.labels == other.labels).all()
    assert (hemalum.normalize(rgb, **way).rgb == hemalum.normalize(rgb, workers=1).rgb).all()


def test_nuclei_on_the_seams_count_once(counted, ihc):
    centres = np.column_stack([counted.nuclei["x"], counted.nuclei["y"]])
    assert not cKDTree(centres).query_pairs(2.0 / 0.5)
    assert len(centres) == pytest.approx(
        9 * len(hemalum.count(ihc.rgb, mpp=0.5).nuclei["x"]), rel=0.03
    )


def test_a_duct_across_four_windows_is_one_structure(he):
    alone = hemalum.segment(he.rgb, mpp=2)
    ducts = alone.ranked()
    x, y, area = (ducts[name][ducts["kind"] == "duct"][0] for name in ("x", "y", "area_um2"))
    wide = hemalum.segment(mirrored(he.rgb, 1400), mpp=2)
    corner = wide.store.boxes("labels")[0].right
    left, top = corner - int(x), corner - int(y)
    moved = hemalum.segment(
        np.pad(he.rgb, [(top, 64), (left, 64), (0, 0)], mode="symmetric"), mpp=2
    )
    around = moved.read_labels((corner - 1, corner - 1, corner + 1, corner + 1))
    [label] = np.unique(around)
    assert moved.structures["area_um2"][moved.structures["id"] == label] == pytest.approx(
        area, rel=0.1
    )


def test_a_zeroed_tile_is_reported_and_the_rest_is_counted(slide, counted, tmp_path):
    with tifffile.TiffFile(slide) as file:
        start, length = file.pages[0].dataoffsets[12], file.pages[0].databytecounts[12]
    data = bytearray(slide.read_bytes())
    data[start : start + length] = bytes(length)
    (tmp_path / "zeroed.tif").write_bytes(data)
    result = hemalum.count(tmp_path / "zeroed.tif")
    assert "unreadable" in result.warnings
    assert result.summary[0]["unreadable_mm2"] == pytest.approx(0.128**2, rel=0.1)
    assert result.negative == pytest.approx(counted.negative, rel=0.03)


def test_a_normalised_slide_opens_in_openslide_with_its_scale(he, tmp_path):
    normalized = hemalum.normalize(mirrored(he.rgb, 1400), mpp=2)
    normalized.save(tmp_path / "a.tif")
    with openslide.OpenSlide(tmp_path / "a.tif") as opened:
        assert (opened.level_count, float(opened.properties["openslide.mpp-x"])) == (2, 2)
        assert (
            np.array(opened.read_region((0, 0), 0, (1400, 1400)))[..., :3] == normalized.rgb
        ).all()


def test_a_cluster_that_loses_a_worker_gives_the_same_result(slide, counted, he):
    cluster = LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, processes=True)
    line = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
    line += ["--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
    workers = [subprocess.Popen(line, stderr=subprocess.DEVNULL) for _ in range(2)]
    try:
        with Client(cluster) as client:
            client.wait_for_workers(2, timeout=120)
        with watching_progress(lambda _, done, total: done == 3 and workers[0].kill()):
            result = hemalum.count(slide, scheduler=cluster.scheduler_address, tile_size=700)
        assert workers[0].wait(5) != 0
        assert_same(result.nuclei, counted.nuclei)
        here, there = {"mpp": 2}, {"mpp": 2, "scheduler": cluster.scheduler_address}
        assert_same(*(hemalum.segment(he.rgb, **way).structures for way in (here, there)))
        assert np.array_equal(*(hemalum.normalize(he.rgb, **way).rgb for way in (here, there)))
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()
        cluster.close()
