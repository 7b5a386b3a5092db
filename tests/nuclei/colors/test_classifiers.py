import pickle

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from hemalum.nuclei.colors.boxes import LEAF, fit_boxes
from hemalum.nuclei.colors.light import to_space
from hemalum.nuclei.colors.likelihood import average_colour_distance, fit_likelihood
from hemalum.nuclei.colors.references import BACKGROUND, NEGATIVE, POSITIVE, References


def tally(colours, classes):
    return References.tally([(np.array(colours, np.uint8), np.array(classes, np.uint8))])


def random_colours(random, count, low=0, high=256):
    return random.integers(low, high, (count, 3), dtype=np.uint8)


def spread(colours):
    return ((colours - colours.mean(axis=0)) ** 2).sum()


def slow_tree(sample, marked, classes):
    if len(set(classes)) == 1:
        return [(LEAF, classes[0])]
    colours, cuts = np.vstack([sample, marked]).astype(float), []
    for axis in range(3):
        values = np.unique(colours[:, axis]).astype(int)
        for value in (values[:-1] + values[1:] + 1) // 2:
            low = colours[:, axis] < value
            cuts.append((round(spread(colours[low]) + spread(colours[~low]), 6), axis, value))
    _, axis, value = min(cuts)
    nodes = [(axis, value)]
    for side in (np.less, np.greater_equal):
        part, inside = sample[side(sample[:, axis], value)], side(marked[:, axis], value)
        if inside.any():
            nodes += slow_tree(part, marked[inside], classes[inside])
        else:
            gaps = ((marked - part.mean(axis=0)) ** 2).sum(axis=1)
            nodes.append((LEAF, min(zip(gaps, classes, strict=True))[1]))
    return nodes


def slow_class(nodes, colour):
    """Use up one subtree of an iterator of nodes, and return the class that it gives."""
    axis, value = next(nodes)
    if axis == LEAF:
        return value
    lower, upper = slow_class(nodes, colour), slow_class(nodes, colour)
    return lower if colour[axis] < value else upper


@pytest.mark.parametrize("seed", range(6))
def test_boxes_equal_a_slow_search(seed):
    random = np.random.default_rng(seed)
    sample = random_colours(random, 80)
    references = tally(random_colours(random, 10), random.integers(3, size=10))
    boxes = fit_boxes(sample, references)
    expected = slow_tree(sample, references.colours, references.classes)
    assert np.array_equal(boxes.nodes, expected)
    colours = random_colours(random, 300)
    assert boxes.classify(colours).tolist() == [slow_class(iter(expected), c) for c in colours]


@pytest.mark.parametrize(("low", "high"), [(0, 256), (0, 9), (248, 256)])
@pytest.mark.parametrize("sampled", [0, 5000])
def test_every_reference_without_a_collision_gets_its_class(low, high, sampled):
    random = np.random.default_rng(high)
    colours, classes = random_colours(random, 900, low, high), random.integers(3, size=900)
    references = tally(colours, classes)
    given = fit_boxes(random_colours(random, sampled), references).classify(colours)
    same_colour = (colours[:, None] == colours).all(axis=2)
    collides = (same_colour & (classes[:, None] != classes)).any(axis=1)
    assert np.array_equal(given[~collides], classes[~collides])
    assert (given != classes).sum() == references.collisions


def test_a_collision_goes_to_the_majority_and_a_tie_to_the_background():
    colours = [(9, 9, 9)] * 3 + [(200, 0, 0)] * 2
    references = tally(colours, [POSITIVE, NEGATIVE, NEGATIVE, POSITIVE, BACKGROUND])
    assert references.classes.tolist() == [NEGATIVE, BACKGROUND]
    assert references.collisions == 2


def test_the_image_and_not_the_marks_places_the_wall():
    references = tally([(10, 0, 0), (250, 0, 0)], [POSITIVE, NEGATIVE])
    sample = np.zeros((2000, 3), np.uint8)
    sample[:, 0] = [20, 60] * 1000
    assert fit_boxes(sample, references).nodes[0].tolist() == [0, 40]


def test_boxes_are_pickled_without_their_table():
    colours = random_colours(np.random.default_rng(0), 30)
    boxes = fit_boxes(colours, tally(colours, np.arange(30) % 3))
    classes = boxes.classify(colours)
    assert len(pickled := pickle.dumps(boxes)) < 2000
    assert np.array_equal(pickle.loads(pickled).classify(colours), classes)


@pytest.mark.parametrize("name", ["min-distance", "uncorrelated", "equal-covariance", "general"])
def test_likelihood_equals_scipy(name):
    random = np.random.default_rng(1)
    groups = [
        (random.normal(size=(300, 3)) @ random.normal(0, 9, (3, 3)) + random.uniform(100, 150, 3))
        .round()
        .astype(np.uint8)
        for _ in range(3)
    ]
    own = [np.cov(group.T, ddof=0) + np.eye(3) / 12 for group in groups]
    covariances = {
        "min-distance": [np.eye(3)] * 3,
        "uncorrelated": [np.diag(np.diag(each)) for each in own],
        "equal-covariance": [np.mean(own, axis=0)] * 3,
        "general": own,
    }[name]
    colours = random_colours(random, 2000, 70, 180)
    densities = [
        multivariate_normal(group.mean(axis=0), covariance).logpdf(colours)
        for group, covariance in zip(groups, covariances, strict=True)
    ]
    classifier = fit_likelihood(tally(np.vstack(groups), np.repeat(range(3), 300)), name)
    assert np.array_equal(classifier.classify(colours), np.argmax(densities, axis=0))


def test_likelihood_learns_from_one_pixel_of_each_class():
    colours = np.array([(230, 230, 230), (120, 70, 40), (110, 120, 180)], np.uint8)
    assert fit_likelihood(tally(colours, range(3)), "general").classify(colours + 5).tolist() == [
        0,
        1,
        2,
    ]


def test_average_colour_distance_by_hand():
    colours = np.array([(0, 0, 0), (6, 8, 0), (200, 9, 9), (200, 9, 9)], np.uint8)
    assert average_colour_distance(colours, np.array([0, 0, 2, 2])) == 2.5


def test_opponent_axes_keep_close_colours_apart():
    cube = np.mgrid[100:124, 100:124, 100:124].reshape(3, -1).T.astype(np.uint8)
    assert len(np.unique(to_space(cube, "opponent"), axis=0)) == len(cube)
