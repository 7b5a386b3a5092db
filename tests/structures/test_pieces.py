import numpy as np
import pytest
from scipy import ndimage

from hemalum.geometry.box import Box
from hemalum.structures.pieces import connect, describe_pieces, join_pieces, label_pieces


def blobs(seed, shape=(37, 45)):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1.5)
    return np.digitize(noise, [-0.08, 0.08]).astype(np.uint8)


def same_partition(one, other):
    pairs = np.unique(np.stack([one.ravel(), other.ravel()]), axis=1)
    return pairs.shape[1] == len(np.unique(one)) == len(np.unique(other))


def slow_labels(codes, where=True):
    parts = sum(ndimage.label((codes == code) & where)[0] for code in np.unique(codes))
    return parts * 256 + codes


def join(codes, cut, side):
    height, width = codes.shape
    whole = Box(0, 0, width, height)
    boxes = [
        Box(x, y, x + side, y + side).clipped(whole)
        for y in range(0, height, side)
        for x in range(0, width, side)
    ]
    parts = {box: (codes[box.within(whole)], cut[box.within(whole)]) for box in boxes}
    graph, numbers = join_pieces({box: describe_pieces(*part) for box, part in parts.items()})
    labels = np.empty(codes.shape, int)
    for box, part in parts.items():
        labels[box.within(whole)] = numbers[box][label_pieces(*part)]
    return graph, labels


@pytest.mark.parametrize("side", [1, 7, 16, 100])
@pytest.mark.parametrize("seed", range(2))
def test_pieces_joined_across_windows_are_those_of_the_whole(seed, side):
    codes = blobs(seed)
    graph, labels = join(codes, np.zeros(codes.shape, bool), side)
    assert same_partition(labels, slow_labels(codes))
    assert (graph.codes[labels] == codes).all()
    assert (graph.areas == np.bincount(labels.ravel())).all()

    count = len(graph.codes)
    expected = np.zeros((count + 1, count + 1), int)
    padded = np.pad(labels, 1, constant_values=count)
    for axis in (0, 1):
        for step in (1, -1):
            np.add.at(expected, (padded, np.roll(padded, step, axis)), 1)
    np.fill_diagonal(expected, 0)
    found = np.zeros((count, count), int)
    found[tuple(graph.contacts[:, :2].T)] = graph.contacts[:, 2]
    assert (found == expected[:-1, :-1]).all()
    assert (graph.frame == expected[:-1, -1]).all()


@pytest.mark.parametrize("seed", range(4))
def test_cut_pixels_connect_nothing_and_go_to_a_piece_of_their_code(seed):
    codes = blobs(seed)
    cut = np.random.default_rng(seed).random(codes.shape) < 0.35
    labels = label_pieces(codes, cut)
    assert same_partition(labels[~cut], slow_labels(codes, ~cut)[~cut])
    for piece in range(labels.max() + 1):
        assert ndimage.label(labels == piece)[1] == 1
        assert len(np.unique(codes[labels == piece])) == 1


@pytest.mark.parametrize("side", [4, 5, 100])
def test_a_cut_parts_two_structures_across_windows(side):
    codes, cut = np.ones((12, 12), np.uint8), np.zeros((12, 12), bool)
    cut[:, 6] = True
    graph, labels = join(codes, cut, side)
    assert len(graph.codes) == 2
    assert labels[0, 0] != labels[0, -1]


def test_connect_numbers_groups_by_their_first_node():
    assert connect(6, np.array([[5, 1], [3, 0], [4, 5]])).tolist() == [0, 1, 2, 0, 1, 1]
