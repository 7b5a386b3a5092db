import pickle

import numpy as np
import pytest
import tifffile

from hemalum.geometry.box import Box
from hemalum.io.images import resample
from hemalum.io.images.opening import open_image

DOWNSAMPLES = [0.3, 0.5, 1, 1.002, 1.6, 2, 3, 4, 4.28, 8, 18.2, 500]


def noise(height, width):
    return np.random.default_rng(0).integers(256, size=(height, width, 3), dtype=np.uint8)


def averaging_matrix(size, downsample, count):
    """Each row is the share of every source pixel under one pixel; the edge pixels go on."""
    width = max(downsample, 1)
    matrix = np.zeros((count, size))
    for j in range(count):
        low = (j + 0.5) * downsample - width / 2
        for i in range(int(low) - 1, int(low + width) + 2):
            matrix[j, np.clip(i, 0, size - 1)] += max(0, min(i + 1, low + width) - max(i, low))
    return matrix / width


@pytest.mark.parametrize("downsample", DOWNSAMPLES)
def test_a_pixel_is_the_mean_of_what_it_covers(downsample):
    rgb = noise(61, 83)
    image = open_image(rgb)
    box = image.box(downsample)
    down = averaging_matrix(61, downsample, box.height)
    across = averaging_matrix(83, downsample, box.width)
    expected = np.einsum("yi,ijc,xj->yxc", down, rgb, across, optimize=True)
    assert np.abs(image.read(box, downsample).rgb - expected).max() < 1.2


@pytest.fixture(scope="module")
def pyramid(tmp_path_factory):
    """Its second level is rounded down, as scanners do, and is dark, to show when it is used."""
    path = tmp_path_factory.mktemp("pyramid") / "slide.tif"
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(noise(203, 301), tile=(32, 48), compression="zlib", metadata=None)
        tiff.write(noise(50, 75) // 32, tile=(32, 32), subfiletype=1, metadata=None)
    return path


@pytest.mark.parametrize("downsample", DOWNSAMPLES)
def test_a_pixel_does_not_depend_on_the_box(pyramid, downsample, monkeypatch):
    random = np.random.default_rng(1)
    for image in (open_image(pyramid), open_image(noise(203, 301))):
        grid = image.box(downsample)
        whole = image.read(grid, downsample).rgb
        monkeypatch.setattr(resample, "BAND_PIXELS", 5000)
        for _ in range(10):
            left, right = sorted(random.choice(grid.width + 1, 2, replace=False).tolist())
            top, bottom = sorted(random.choice(grid.height + 1, 2, replace=False).tolist())
            box = Box(left, top, right, bottom)
            assert np.array_equal(image.read(box, downsample).rgb, whole[box.within(grid)])


@pytest.mark.parametrize(
    ("downsample", "is_used"), [(3, False), (3.98, True), (4, True), (9, True)]
)
def test_the_smallest_level_that_suffices_is_used(pyramid, downsample, is_used):
    image = open_image(pyramid)
    rgb = image.read(image.box(downsample), downsample).rgb
    assert rgb.shape[:2] == image.box(downsample).shape
    assert (rgb < 8).all() == is_used


def test_changing_what_was_read_changes_nothing_else(pyramid):
    for image in (open_image(pyramid), open_image(noise(203, 301))):
        image.read(image.box()).rgb[:] = 0
        assert np.array_equal(image.read(image.box()).rgb, noise(203, 301))


def test_a_file_is_pickled_as_its_path_and_an_array_whole(pyramid):
    assert len(pickle.dumps(open_image(pyramid))) < 1000
    for source in (pyramid, noise(203, 301)):
        copy = pickle.loads(pickle.dumps(open_image(source, mpp=0.3)))
        assert copy.mpp == 0.3
        assert np.array_equal(copy.read(copy.box()).rgb, noise(203, 301))


def test_a_box_outside_the_image_is_refused():
    with pytest.raises(ValueError, match="not inside"):
        open_image(noise(4, 4)).read(Box(0, 0, 5, 4))
