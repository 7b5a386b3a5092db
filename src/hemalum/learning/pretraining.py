"""Training the built-in detector, on phantoms alone."""

from functools import partial

import numpy as np

from hemalum.arrays import Floats
from hemalum.learning.architecture import initial_weights
from hemalum.learning.detector import CENTRE, OUTPUTS, Detector
from hemalum.learning.engine import fit
from hemalum.learning.export import to_network
from hemalum.learning.nucleus_lessons import Lesson, draw_crop, nucleus_loss, stack
from hemalum.phantoms.ihc import POSITIVE_DAB, ihc_phantom

MPP = 0.7
WIDTHS = (16, 32, 48)
CONFIDENCE = 0.26
BATCH = 16
PHANTOM_SIDE = 160
FIRST_SEED = 1_000_000
"""Tests draw their phantoms from small seeds, so the detector has seen none of them."""
POOL = 300
"""Each step draws one new phantom, and its batch from the last so many."""


def phantom_lesson(number: int) -> Lesson:
    phantom = ihc_phantom(PHANTOM_SIDE, mpp=MPP, seed=FIRST_SEED + number)
    return Lesson.of(phantom.rgb, phantom.white, phantom.labels, phantom.centres, phantom.dab)


def pretrain(steps: int) -> Detector:
    random = np.random.default_rng(0)
    lessons = [phantom_lesson(number) for number in range(min(POOL, steps))]
    numbers = iter(range(len(lessons), len(lessons) + steps))

    def draw_batch() -> tuple[Floats, Floats]:
        number = next(numbers)
        if number % 2:
            lessons[number // 2 % len(lessons)] = phantom_lesson(number)
        chosen = random.integers(len(lessons), size=BATCH)
        return stack([draw_crop(random, lessons[i], zoom=0) for i in chosen])

    weights = initial_weights(WIDTHS, OUTPUTS)
    weights["head.bias"][CENTRE] = -3  # Centres are rare.
    loss = partial(nucleus_loss, cutoff=POSITIVE_DAB)
    network = to_network(fit(weights, loss, draw_batch, steps=steps, rate=0.01))
    return Detector(network=network, mpp=MPP, confidence=CONFIDENCE)
