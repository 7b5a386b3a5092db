"""The steps from colours to nuclei, as in the IHC paper's Figs. 2 to 8."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from hemalum.arrays import RGB, Floats, Labels, Mask
from hemalum.geometry.box import Box
from hemalum.nuclei.colors.distance import STRAIGHT
from hemalum.nuclei.colors.finder import ColorFinder
from hemalum.nuclei.colors.votes import homogenize
from hemalum.settings.count import CountSettings

DETAIL_SIDE = 192
PALETTE = np.array([(255, 255, 255), (140, 70, 20), (120, 160, 215)], np.uint8)
"""In the order of `CLASS_NAMES`."""
DAM_COLOUR = "#e0002a"


def explain_colors(
    rgb: RGB, white: Floats, finder: ColorFinder, settings: CountSettings
) -> dict[str, Figure]:
    """Figures named "classes" and "dams", of the most crowded part of pixels at `finder.mpp`."""
    steps = finder.separate(rgb, white, settings)
    cutoff = finder.cutoff if settings.threshold is None else settings.threshold
    nuclei = homogenize(finder.keep_nuclei(steps, settings).labels, steps.relaxed, cutoff)
    part = _fullest_part(nuclei > 0)

    classes = _panels(
        {
            "Image": rgb[part],
            "Classified": PALETTE[steps.classes[part]],
            "Relaxed": PALETTE[steps.relaxed[part]],
            "Nuclei: positive brown, negative blue": PALETTE[nuclei[part]],
        },
        finder.mpp,
    )
    distance = np.ma.masked_equal(steps.distance[part], 0) * (finder.mpp / STRAIGHT)
    title = f"Dams, at necks below {settings.dam_ratio:.0%} of the smaller radius"
    dams = _panels({"Distance to the background": distance, title: rgb[part]}, finder.mpp)
    segments = _dam_segments(steps.objects[part]) * finder.mpp
    for axes in dams.axes:
        axes.add_collection(LineCollection(list(segments), colors=DAM_COLOUR, linewidths=1.4))
    dams.colorbar(dams.axes[0].images[0], ax=dams.axes[0], label="µm", shrink=0.7)
    return {"classes": classes, "dams": dams}


def _fullest_part(mask: Mask) -> tuple[slice, slice]:
    whole = Box(0, 0, *mask.shape[::-1])
    return max((box.within(whole) for box in whole.split(DETAIL_SIDE)), key=lambda p: mask[p].sum())


def _panels(pictures: dict[str, RGB | Floats], mpp: float) -> Figure:
    figure = Figure(figsize=(10, 2.4 * len(pictures)), layout="constrained")
    grid = figure.subplots(len(pictures) // 2, 2)
    for axes, (title, picture) in zip(grid.flat, pictures.items(), strict=True):
        height, width = picture.shape[:2]
        axes.imshow(picture, extent=(0, width * mpp, height * mpp, 0), interpolation="nearest")
        axes.set(title=title, xlabel="µm", yticks=[])
    return figure


def _dam_segments(labels: Labels) -> Floats:
    """The (n, 2, 2) ends, as x, y, of the pixel edges between two objects."""
    segments = []
    for first, second, ends in (
        (labels[:, :-1], labels[:, 1:], [(1, 0), (1, 1)]),
        (labels[:-1], labels[1:], [(0, 1), (1, 1)]),
    ):
        corners = np.argwhere((first != second) & (first > 0) & (second > 0))[:, ::-1]
        segments.append(corners[:, np.newaxis] + np.array(ends, float))
    return np.concatenate(segments)
