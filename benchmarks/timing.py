"""What the speed benchmarks share: a stopwatch and the scikit-image yardstick."""

import time

import numpy as np


def best_time(work, *, repeats=5, clock=time.perf_counter):
    """The shortest of several warm runs, in seconds."""
    work()
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def real_field(path, mpp, *, side=2048, at_mpp=0.5):
    """The middle of an image at `at_mpp`, mirrored outwards if it is too small."""
    from hemalum.io.images.opening import open_image

    image = open_image(path)
    rgb = image.read(image.box(at_mpp / mpp), at_mpp / mpp).rgb
    top, left = (max(0, (length - side) // 2) for length in rgb.shape[:2])
    rgb = rgb[top : top + side, left : left + side]
    missing = [(0, side - rgb.shape[0]), (0, side - rgb.shape[1]), (0, 0)]
    return np.ascontiguousarray(np.pad(rgb, missing, mode="symmetric"))


def skimage_recipe(rgb):
    """The usual way to count nuclei with scikit-image. QuPath takes 3.9 times as long."""
    from scipy import ndimage
    from skimage import color, feature, filters, measure, segmentation

    stains = color.rgb2hed(rgb)
    smooth = filters.gaussian(stains[..., 0] + stains[..., 2], sigma=2)
    mask = smooth > filters.threshold_otsu(smooth)
    distance = ndimage.distance_transform_edt(mask)
    peaks = feature.peak_local_max(distance, min_distance=7)
    seeds = np.zeros(mask.shape, np.int32)
    seeds[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    labels = segmentation.watershed(-distance, seeds, mask=mask)
    properties = ("centroid", "area", "intensity_mean")
    return measure.regionprops_table(labels, stains[..., 2], properties=properties)
