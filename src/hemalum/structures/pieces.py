"""Connected pieces of equal code, found window by window and joined across the whole image."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from hemalum.arrays import Integers, Labels, Mask
from hemalum.geometry.box import Box
from hemalum.kernels import kernel


class Side(NamedTuple):
    """The pixels along one side of a window."""

    pieces: Labels
    cut: Mask


class WindowPieces(NamedTuple):
    """All that the join needs of a window; far smaller than its pixels."""

    codes: Integers
    areas: Integers
    contacts: Integers
    top: Side
    bottom: Side
    left: Side
    right: Side


class PieceGraph(NamedTuple):
    """The whole image's pieces, numbered from 0. Lengths count pixel edges."""

    codes: Integers
    areas: Integers
    frame: Integers
    """Each piece's border with the edge of the image."""
    contacts: Integers
    """Rows of (piece, neighbour, length); each pair stands twice, once in each order."""


def label_pieces(codes: Integers, cut: Mask) -> Labels:
    """Number the 4-connected pieces of equal code from 0.

    Cut pixels connect nothing. Each is then given to a piece of its code that it touches.
    """
    return _label(codes.astype(np.int32), cut)


def describe_pieces(codes: Integers, cut: Mask, pieces: Labels | None = None) -> WindowPieces:
    """`pieces` saves the labelling, for a caller that has done it."""
    pieces = label_pieces(codes, cut) if pieces is None else pieces
    areas = np.bincount(pieces.ravel())
    piece_codes = np.empty(len(areas), np.int32)
    piece_codes[pieces] = codes
    sides = (np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[:, -1])
    return WindowPieces(
        piece_codes,
        areas,
        sum_contacts(touching_pairs(pieces)),
        *(Side(pieces[side].copy(), cut[side].copy()) for side in sides),
    )


def join_pieces(windows: Mapping[Box, WindowPieces]) -> tuple[PieceGraph, dict[Box, Integers]]:
    """The graph of a grid of windows, and for each window its pieces' numbers in the graph."""
    ends = np.cumsum([len(window.codes) for window in windows.values()])
    first = dict(zip(windows, [0, *ends[:-1].tolist()], strict=True))
    codes = np.concatenate([window.codes for window in windows.values()])
    seams, is_open, on_frame = _seams(windows, first)
    is_link = is_open & (codes[seams[:, 0]] == codes[seams[:, 1]])
    number = connect(len(codes), seams[is_link])
    count = int(number.max()) + 1

    inner = [
        np.add(window.contacts, [first[box], first[box], 0]) for box, window in windows.items()
    ]
    contacts = np.concatenate([*inner, sum_contacts(seams[~is_link])])
    contacts = sum_contacts(number[contacts[:, :2]], contacts[:, 2])
    joined_codes = np.empty(count, np.int32)
    joined_codes[number] = codes
    areas = np.concatenate([window.areas for window in windows.values()])
    graph = PieceGraph(
        codes=joined_codes,
        areas=np.bincount(number, areas).astype(np.int64),
        frame=np.bincount(number[on_frame], minlength=count),
        contacts=np.concatenate([contacts, contacts[:, [1, 0, 2]]]),
    )
    return graph, dict(zip(windows, np.split(number, ends[:-1]), strict=True))


def _seams(
    windows: Mapping[Box, WindowPieces], first: Mapping[Box, int]
) -> tuple[Integers, Mask, Integers]:
    """Pairs of pieces that face each other, whether neither is cut, and those that face nothing."""
    waiting: dict[tuple[bool, int, int], Side] = {}
    pairs, is_open = [np.empty((0, 2), np.int64)], [np.empty(0, bool)]
    for box, window in windows.items():
        for place, side in (
            ((True, box.left, box.top), window.top),
            ((True, box.left, box.bottom), window.bottom),
            ((False, box.left, box.top), window.left),
            ((False, box.right, box.top), window.right),
        ):
            numbered = Side(side.pieces + first[box], side.cut)
            if (other := waiting.pop(place, None)) is None:
                waiting[place] = numbered
            else:
                pairs.append(np.column_stack([numbered.pieces, other.pieces]))
                is_open.append(~(numbered.cut | other.cut))
    on_frame = np.concatenate([side.pieces for side in waiting.values()])
    return np.concatenate(pairs), np.concatenate(is_open), on_frame


def touching_pairs(labels: Labels) -> Integers:
    """The two labels at each pixel edge between different labels."""
    pairs = []
    for one, other in ((labels[:-1], labels[1:]), (labels[:, :-1], labels[:, 1:])):
        differ = one != other
        pairs.append(np.column_stack([one[differ], other[differ]]))
    return np.concatenate(pairs)


def sum_contacts(pairs: Integers, lengths: Integers | None = None) -> Integers:
    """Rows of (smaller label, larger label, total length), for pairs of different labels."""
    low, high = np.minimum(*pairs.T).astype(np.int64), np.maximum(*pairs.T)
    keys, which = np.unique(low << 32 | high, return_inverse=True)
    totals = np.bincount(which, lengths, len(keys)).astype(np.int64)
    rows = np.column_stack([keys >> 32, keys & 0xFFFFFFFF, totals])
    return rows[rows[:, 0] != rows[:, 1]]


def connect(count: int, links: Integers) -> Integers:
    """Each node's connected group, numbered from 0 in the order of the groups' first nodes."""
    return _connect(count, np.ascontiguousarray(links, np.int32))


@kernel
def _unite(parent: Labels, one: int, other: int) -> None:
    while parent[one] != parent[other]:
        if parent[one] < parent[other]:
            one, other = other, one
        above = parent[one]
        parent[one] = parent[other]
        one = above


@kernel
def _renumber(parent: Labels, is_skipped: Mask) -> int:
    """Turn a forest in which parents come first into group numbers; -1 for skipped nodes."""
    count = 0
    for node in range(len(parent)):
        if is_skipped[node]:
            parent[node] = -1
        elif parent[node] == node:
            parent[node] = count
            count += 1
        else:
            parent[node] = parent[parent[node]]
    return count


@kernel
def _connect(count: int, links: Labels) -> Labels:
    parent = np.arange(count, dtype=np.int32)
    for link in range(len(links)):
        _unite(parent, links[link, 0], links[link, 1])
    _renumber(parent, np.zeros(count, np.bool_))
    return parent


@kernel
def _label(codes: Labels, cut: Mask) -> Labels:
    height, width = codes.shape
    code, is_cut = codes.ravel(), cut.ravel()
    pieces = np.arange(height * width, dtype=np.int32)
    for y in range(height):
        for at in range(y * width, (y + 1) * width):
            if not is_cut[at]:
                if at > y * width and code[at - 1] == code[at] and not is_cut[at - 1]:
                    pieces[at] = pieces[at - 1]
                if y > 0 and code[at - width] == code[at] and not is_cut[at - width]:
                    _unite(pieces, at, at - width)
    _give_back(pieces, code, width, _renumber(pieces, is_cut))
    return pieces.reshape(height, width)


@kernel
def _give_back(pieces: Labels, code: Labels, width: int, count: int) -> None:
    """Grow the pieces into the cut pixels of their code; what none reaches starts a new piece."""
    size = len(pieces)
    queue = np.empty(size, np.int32)
    head = tail = seed = 0
    for at in range(size):
        if pieces[at] >= 0 and (
            pieces[max(at - 1, 0)] < 0
            or pieces[min(at + 1, size - 1)] < 0
            or pieces[max(at - width, 0)] < 0
            or pieces[min(at + width, size - 1)] < 0
        ):
            queue[tail] = at
            tail += 1
    while seed < size:
        if head == tail:
            if pieces[seed] < 0:
                pieces[seed], queue[tail] = count, seed
                count, tail = count + 1, tail + 1
            seed += 1
            continue
        at = int(queue[head])
        head += 1
        left = at - 1 if at % width else at
        right = at + 1 if (at + 1) % width else at
        for near in (left, right, at - width, at + width):
            if 0 <= near < size and pieces[near] < 0 and code[near] == code[at]:
                pieces[near], queue[tail] = pieces[at], near
                tail += 1
