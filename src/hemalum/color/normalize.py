"""Giving an image's H and E pixels the moments of a target's (H&E paper, II-A2).

Source and target are compared in one space, each relative to its own white. Each class
has its own maps; where classes meet, their results are blended, so that no step shows.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from hemalum.arrays import RGB, Floats, Integers
from hemalum.color.classes import ColorModel, Stain
from hemalum.color.moments import Moments, match_moments, measure_moments, quantile_knots
from hemalum.color.space import (
    NEUTRAL_MATRIX,
    PUBLISHED_MATRIX,
    Channels,
    from_channels,
    mean_angle,
    to_channels,
    wrap,
)
from hemalum.color.tables import node_colours, pack_shifts, shift_colours
from hemalum.tissue.white import thin_out

SAMPLE_PIXELS = 40_000
PIXELS_PER_CLASS = 2500
MIN_CLASS_PIXELS = 30
CORRECTIONS = 3
"""Blending moves the moments a little, so the maps are aimed again this many times."""
SPACES = {"neutral": NEUTRAL_MATRIX, "paper": PUBLISHED_MATRIX}

Space = Literal["neutral", "paper"]


class ClassMoments(NamedTuple):
    brightness: Moments
    saturation: Moments
    hue: Moments


@dataclass(frozen=True)
class Target:
    """None for a class that the image lacks."""

    haematoxylin: ClassMoments | None
    eosin: ClassMoments | None
    space: Space = "neutral"


# Chosen by eye: blue-violet nuclei in a clear pink stroma.
BUILT_IN_TARGET = Target(
    haematoxylin=ClassMoments(
        Moments(0.86, 0.21, -0.3, 2.4), Moments(0.18, 0.04, 0.0, 2.8), Moments(-0.35, 0.2, 0.0, 3.0)
    ),
    eosin=ClassMoments(
        Moments(1.36, 0.14, -0.5, 2.8), Moments(0.15, 0.05, 0.3, 2.8), Moments(-1.2, 0.2, 0.2, 3.0)
    ),
)


@dataclass(frozen=True)
class Normalizer:
    """One image's map of colours. It treats every pixel alike, so tiles have no seams."""

    colors: ColorModel
    shifts: Integers

    def __call__(self, rgb: RGB) -> RGB:
        return shift_colours(rgb, self.shifts, self.colors.table, int(Stain.W))


def fit_target(sample: list[RGB], colors: ColorModel, *, space: Space = "neutral") -> Target:
    """The moments of an image's H and E pixels."""
    by_class = _class_pixels(sample, colors)
    purple, pink = (class_moments(p, colors.white, space) if len(p) else None for p in by_class)
    return Target(purple, pink, space)


def class_moments(pixels: RGB | Floats, white: Floats, space: Space = "neutral") -> ClassMoments:
    """The moments of (n, 3) pixels. Hue is unwrapped around its circular mean."""
    channels = _balanced_channels(pixels, white, space)
    hue = _unwrap(channels.hue, mean_angle(channels.hue))
    return ClassMoments(*map(measure_moments, channels._replace(hue=hue)))


def fit_normalizer(
    sample: list[RGB], colors: ColorModel, target: Target = BUILT_IN_TARGET
) -> Normalizer:
    """A class that the image or the target lacks keeps its colours."""
    by_class = _class_pixels(sample, colors)
    goals = {
        stain: goal
        for stain, goal in enumerate((target.haematoxylin, target.eosin))
        if goal and len(by_class[stain])
    }
    palettes = {stain: _Palette(by_class[stain], colors, target.space) for stain in goals}
    maps = {stain: _ClassMap(palettes[stain].channels, goal) for stain, goal in goals.items()}
    for _ in range(CORRECTIONS):
        reached = {
            s: class_moments(p.recolour(maps), colors.white, target.space)
            for s, p in palettes.items()
        }
        for stain, moments in reached.items():
            maps[stain].correct(moments)
    nodes = _Palette(node_colours(), colors, target.space)
    return Normalizer(colors, pack_shifts(nodes.recolour(maps) - nodes.rgb))


class _ClassMap:
    """A rising map of each channel. Black, white, zero saturation and the opposite hue stay put."""

    def __init__(self, source: Channels, goal: ClassMoments) -> None:
        self.centre = mean_angle(source.hue)
        unwrapped = source._replace(hue=_unwrap(source.hue, self.centre))
        self.knots = [quantile_knots(values) for values in unwrapped]
        self.goal = np.array(goal)
        self.aim, self.shapes = self.goal.copy(), np.zeros((3, 2))
        self._fit()

    def correct(self, reached: ClassMoments) -> None:
        miss = self.goal - np.array(reached)
        miss[2, 0] = wrap(miss[2, 0])
        deviation = self.goal[:, 1:2]
        limit = np.hstack([deviation, deviation / 2, np.full((3, 1), 0.7), np.full((3, 1), 1.5)])
        self.aim = (self.aim + 0.8 * miss).clip(self.goal - limit, self.goal + limit)
        self._fit()

    def _fit(self) -> None:
        turn = np.array([-np.pi, np.pi])
        ends = np.array([[0, 3**0.5], [0, 1]])
        starts, stops = [*ends, self.centre + turn], [*ends, self.aim[2, 0] + turn]
        self.curves = []
        for knots, aim, shape, start, stop in zip(
            self.knots, self.aim, self.shapes, starts, stops, strict=True
        ):
            moved = match_moments(knots, Moments(*aim), shape).clip(*stop)
            is_inner = (knots > start[0]) & (knots < start[1])
            self.curves.append(
                (
                    np.r_[start[0], knots[is_inner], start[1]],
                    np.r_[stop[0], moved[is_inner], stop[1]],
                )
            )

    def __call__(self, channels: Channels) -> Channels:
        unwrapped = channels._replace(hue=_unwrap(channels.hue, self.centre))
        pairs = zip(unwrapped, self.curves, strict=True)
        return Channels(*(np.interp(v, *curve).astype(np.float32) for v, curve in pairs))


class _Palette:
    """Colours, with what is needed to recolour them many times."""

    def __init__(self, rgb: RGB, colors: ColorModel, space: Space) -> None:
        self.rgb, self.white, self.matrix = rgb, colors.white, SPACES[space]
        self.channels = _balanced_channels(rgb, colors.white, space)
        stained, nuclear = colors.shares(rgb)
        self.weights = stained * nuclear, stained * (1 - nuclear)

    def recolour(self, maps: dict[int, _ClassMap]) -> Floats:
        result = self.rgb.astype(np.float32)
        for stain, class_map in maps.items():
            rows = np.flatnonzero(self.weights[stain])
            channels = class_map(Channels(*(values[rows] for values in self.channels)))
            mapped = from_channels(channels, self.matrix) * (self.white / 255)
            result[rows] += self.weights[stain][rows, np.newaxis] * (mapped - self.rgb[rows])
        return result.clip(0, 255)


def _class_pixels(sample: list[RGB], colors: ColorModel) -> list[RGB]:
    pixels = thin_out(sample, SAMPLE_PIXELS)
    classes = colors.classify(pixels)
    found = [pixels[classes == stain] for stain in (Stain.H, Stain.E)]
    kept = [each[:: max(1, len(each) // PIXELS_PER_CLASS)] for each in found]
    return [each if len(each) >= MIN_CLASS_PIXELS else each[:0] for each in kept]


def _balanced_channels(rgb: RGB | Floats, white: Floats, space: Space) -> Channels:
    return to_channels(rgb * (255 / white).astype(np.float32), SPACES[space])


def _unwrap(hue: Floats, centre: float) -> Floats:
    return centre + wrap(hue - centre)
