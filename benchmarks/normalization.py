"""Normalisation: the paper's matrix, the moments reached, and speed and agreement beside peers.

python benchmarks/normalization.py DATA

It needs torchstain and HistomicsTK, which hemalum does not install.
"""

import sys
from itertools import combinations
from pathlib import Path

import numpy as np
from histomicstk.preprocessing.color_conversion import lab_mean_std
from histomicstk.preprocessing.color_normalization import (
    deconvolution_based_normalization,
    reinhard,
)
from skimage.color import deltaE_cie76, rgb2lab
from timing import best_time, real_field
from torchstain.numpy.normalizers import NumpyMacenkoNormalizer

import hemalum
from hemalum.color.density import EOSIN, H_E, HAEMATOXYLIN, unmix
from hemalum.color.normalize import BUILT_IN_TARGET, class_moments
from hemalum.color.space import PUBLISHED_MATRIX, fit_matrix
from hemalum.io.images.opening import find_images
from hemalum.pipelines.normalize import load_target
from hemalum.tissue.white import estimate_white


def published_matrix(folder):
    purple, pink = (
        np.loadtxt(folder / f"tp10-867-1_{name}.csv", delimiter=",", skiprows=1)[:-1]
        for name in ("purple", "pink")
    )
    gap = np.abs(fit_matrix(purple, pink[:6000]) - PUBLISHED_MATRIX).max()
    print(f"The picked pixels give the published matrix to {gap:.0e}")


def moments(files):
    misses = []
    for file in files:
        fitted = hemalum.normalize(file)
        colors, rgb = fitted.normalizer.colors, fitted.image.read(fitted.image.box(2), 2).rgb
        classes, after = colors.classify(rgb), fitted.normalizer(rgb)
        for stain, goal in enumerate([BUILT_IN_TARGET.haematoxylin, BUILT_IN_TARGET.eosin]):
            misses.append(
                np.abs(np.subtract(class_moments(after[classes == stain], colors.white), goal))
            )
    print(f"Misses in {len(files)} images, median (worst): mean, deviation, skewness, kurtosis")
    for name, channel in zip(
        ("brightness", "saturation", "hue"), np.moveaxis(misses, 1, 0), strict=True
    ):
        print(f"  {name:<11}", *(f"{np.median(each):.3f} ({each.max():.3f})" for each in channel.T))


def restained(rgb, random):
    """The same section with other amounts and hues of the two stains."""
    white = estimate_white(rgb)
    amounts = unmix(rgb, white, H_E)
    hues = np.abs(np.array([HAEMATOXYLIN, EOSIN]) + random.normal(0, 0.05, (2, 3)))
    change = amounts[..., :2] @ (
        np.exp(random.normal(0, 0.3, (2, 1))) * hues - [HAEMATOXYLIN, EOSIN]
    )
    return (rgb * 10**-change).clip(0, 255).astype(np.uint8)


def peers(fields, target):
    macenko, ours, lab = NumpyMacenkoNormalizer(), load_target(target), lab_mean_std(target)
    macenko.fit(target)
    methods = {
        "none": lambda rgb: rgb,
        "hemalum": lambda rgb: hemalum.normalize(rgb, target=ours).rgb,
        "torchstain Macenko": lambda rgb: macenko.normalize(rgb, stains=False)[0],
        "HistomicsTK Macenko": lambda rgb: deconvolution_based_normalization(rgb, im_target=target),
        "HistomicsTK Reinhard": lambda rgb: reinhard(rgb, *lab),
    }
    random = np.random.default_rng(0)
    copies = [[restained(field[::4, ::4], random) for _ in range(4)] for field in fields]
    print("Seconds for 2048 px, fit included; mean CIE76 distance between restained copies")
    for name, method in methods.items():
        done = [[rgb2lab(method(copy)) for copy in group] for group in copies]
        gap = np.mean(
            [deltaE_cie76(*pair).mean() for group in done for pair in combinations(group, 2)]
        )
        print(f"  {name:<21} {best_time(lambda m=method: m(fields[0]), repeats=5):.3f}  {gap:.1f}")


def main(data):
    published_matrix(data / "paper/picked-pixels")
    moments(find_images([data / name for name in ("stain-variety", "breast-ducts", "paper/crops")]))
    fields = [real_field(file, 0.467) for file in find_images([data / "breast-fields/images"])]
    peers(fields, real_field(data / "breast-ducts/dcis.png", 0.25, side=512))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
