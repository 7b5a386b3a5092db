"""What the detector's network sees."""

import numpy as np
from matplotlib.figure import Figure

from hemalum.arrays import RGB, Floats
from hemalum.learning.detector import CENTRE, DAB, DAB_FLOOR, INSIDE, Detector


def explain_detector(rgb: RGB, white: Floats, detector: Detector) -> dict[str, Figure]:
    maps = detector.maps(rgb, white)
    is_nuclear = maps[INSIDE:].mean(axis=0) > 0
    pictures = {
        "Image": rgb,
        "Likelihood of a centre": 1 / (1 + np.exp(-maps[CENTRE].clip(-30))),
        "DAB density inside nuclei": np.where(is_nuclear, np.exp(maps[DAB]) - DAB_FLOOR, np.nan),
    }
    figure = Figure(figsize=(15, 5), layout="constrained")
    for axes, (title, picture) in zip(figure.subplots(1, 3), pictures.items(), strict=True):
        shown = axes.imshow(picture, vmin=0, vmax=1)
        axes.set(title=title, xticks=[], yticks=[])
    figure.colorbar(shown, ax=figure.axes, shrink=0.7)
    return {"detector": figure}
