import json

import numpy as np
import openslide
import pytest
import shapely
import tifffile

from hemalum.geometry.box import Box
from hemalum.io import geojson, pyramid
from hemalum.io.geojson import Features, ring_polygons, write_geojson
from hemalum.io.images.opening import open_image
from hemalum.io.pyramid import LabelPyramid, RgbPyramid


def written(tmp_path, *batches):
    write_geojson(tmp_path / "a.geojson", batches)
    return json.loads((tmp_path / "a.geojson").read_text("utf-8"))["features"]


def test_rings_keep_their_order_classes_and_measurements(tmp_path, monkeypatch):
    monkeypatch.setattr(geojson, "BATCH_SIZE", 2)
    points = np.float32([[0, 0], [1.004, 0], [0, 1], [5, 5], [6, 5], [6, 6], [5, 6], [5, 5]])
    holed = shapely.box(0, 0, 4, 4).difference(shapely.box(1, 1, 2, 2))
    shapes = [holed, *ring_polygons(points, np.array([0, 3, 8]))]
    classes, names = [None, "positive", "tumor: 1+"], ['"é"', None, None]
    features = written(
        tmp_path,
        Features([], "annotation"),
        Features(shapes, "detection", classes, names, {"Area": [1, np.nan, 0.25]}),
    )
    assert [shapely.geometry.shape(each["geometry"]).area for each in features] == [15, 0.5, 1]
    assert features[1]["geometry"]["coordinates"] == [[[0, 0], [1, 0], [0, 1], [0, 0]]]
    first, second, third = (each["properties"] for each in features)
    assert first == {"objectType": "detection", "name": '"é"', "measurements": {"Area": 1}}
    assert second["classification"] == {"name": "Positive", "color": [200, 50, 50]}
    assert second["measurements"] == {"Area": "NaN"}
    assert third["classification"] == {"names": ["Tumor", "1+"], "color": [255, 215, 0]}
    assert written(tmp_path) == []


def test_every_shape_is_valid_after_rounding(tmp_path):
    random = np.random.default_rng(0)
    tangles = [shapely.Polygon(random.uniform(0, side, (8, 2))) for side in [0.004, 0.05, 9] * 30]
    mixed = shapely.GeometryCollection([shapely.box(0, 0, 1, 1), shapely.Point(5, 5)])
    features = written(tmp_path, Features([*tangles, mixed], "annotation"))
    assert len(features) == 91
    for each in features:
        shape = shapely.geometry.shape(each["geometry"])
        points = shapely.get_coordinates(shape)
        assert "coordinates" in each["geometry"]
        assert shape.is_valid
        assert np.array_equal(points, points.round(2))


@pytest.mark.parametrize(("lossless_pixels", "tolerance"), [(10**9, 0), (0, 6)])
def test_openslide_and_ome_readers_see_every_level(
    tmp_path, monkeypatch, lossless_pixels, tolerance
):
    monkeypatch.setattr(pyramid, "MAX_LOSSLESS_PIXELS", lossless_pixels)
    y, x = np.mgrid[:1101, :4203]
    rgb = np.dstack([x // 17, y // 5, (x + y) // 21]).astype(np.uint8)
    writer, path = RgbPyramid(4203, 1101, 0.25), tmp_path / "a.tif"
    whole = Box(0, 0, 4203, 1101)
    writer.write(path, (writer.encode(b, rgb[b.within(whole)]) for b in writer.blocks()[::-1]))

    with tifffile.TiffFile(path) as file:
        levels = [level.asarray().astype(int) for level in file.series[0].levels]
        assert (file.is_ome, len(file.series), len(levels)) == (True, 1, 3)
    assert np.abs(levels[0] - rgb).max() <= tolerance
    assert np.abs(levels[2] - rgb[8::16, 8::16]).max() <= tolerance + 2
    with openslide.OpenSlide(path) as slide:
        assert slide.level_dimensions == ((4203, 1101), (1051, 276), (263, 69))
        assert float(slide.properties["openslide.mpp-x"]) == 0.25
        shown = np.asarray(slide.read_region((0, 0), 1, (1051, 276)))[..., :3]
        assert np.abs(shown - levels[1]).max() <= tolerance
    assert open_image(path).describe()["mpp"] == 0.25


@pytest.mark.parametrize(("downsample", "largest"), [(1, 9), (4, 70_000), (4.28, 9), (0.5, 9)])
def test_labels_are_enlarged_to_the_input_size(tmp_path, downsample, largest):
    grid = Box.around(0, 0, 1300 / downsample, 1100 / downsample)
    labels = np.full(grid.shape, largest, np.int32)
    labels[-90:, -90:] = np.random.default_rng(0).integers(9, size=(90, 90))
    writer, path = LabelPyramid(1300, 1100, None, largest), tmp_path / "labels.tif"
    blocks = (writer.encode(b, labels, downsample=downsample, shown=grid) for b in writer.blocks())
    writer.write(path, blocks)
    y, x = (((np.arange(n) + 0.5) / downsample).astype(int) for n in (1100, 1300))
    assert np.array_equal(tifffile.imread(path), labels[np.ix_(y, x)])
    assert np.array_equal(tifffile.imread(path, level=1), labels[np.ix_(y[::4], x[::4])])


def test_a_one_pixel_image_and_a_missing_block(tmp_path):
    writer = LabelPyramid(1, 1, 0.5, 3)
    with pytest.raises(ValueError, match="do not cover"):
        writer.write(tmp_path / "a.tif", [])
    assert not list(tmp_path.iterdir())
    writer.write(tmp_path / "a.tif", [writer.encode(Box(0, 0, 1, 1), np.array([[3]]))])
    assert tifffile.imread(tmp_path / "a.tif").tolist() == [[3]]
