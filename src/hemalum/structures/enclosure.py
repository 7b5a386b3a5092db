"""Joining lumens to the structures that enclose them, however many windows they span."""

import numpy as np

from hemalum.arrays import Integers
from hemalum.structures.kinds import Kind
from hemalum.structures.pieces import PieceGraph, connect

MIN_LINING = 0.7
"""The share of a lumen's border, the image's edge aside, that must be nest."""
MAX_FRAME = 0.45
"""With more of its border on the image's edge, white may as well be the glass beside a tumour."""
MIN_DUCT_LUMEN = 0.05
"""The share of a nest's area that its lumens must take to make it a duct."""


def join_enclosed(graph: PieceGraph, mpp: float) -> tuple[Integers, Integers]:
    """Each piece's group, numbered from 0, and each group's kind."""
    count = len(graph.codes)
    piece, neighbour, length = graph.contacts.T
    is_lining = graph.codes[neighbour] == Kind.NEST
    border = np.bincount(piece, length, count)
    lining = np.bincount(piece, length * is_lining, count)
    is_lumen = (graph.codes == Kind.LUMEN) & (lining > MIN_LINING * border)
    is_lumen &= graph.frame < MAX_FRAME * (border + graph.frame)

    group = connect(count, graph.contacts[is_lumen[piece] & is_lining, :2])
    kinds = np.empty(group.max() + 1, np.int32)
    kinds[group[~is_lumen]] = graph.codes[~is_lumen]
    lumen_area = np.bincount(group, graph.areas * is_lumen)
    kinds[lumen_area > MIN_DUCT_LUMEN * np.bincount(group, graph.areas)] = Kind.DUCT
    return group, kinds
