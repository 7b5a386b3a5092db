"""Joining pieces into structures, however many windows they span.

Each rule looks at the graph that the one before it left, with areas in pixels.
"""

from typing import NamedTuple

import numpy as np

from hemalum.arrays import Floats, Integers, Mask
from hemalum.structures.kinds import BACKGROUND, FIRST_TAUGHT, Kind
from hemalum.structures.pieces import PieceGraph, connect, sum_contacts

WHITE = (Kind.LUMEN, Kind.GLASS)
CELLULAR = (Kind.NEST, Kind.LYMPHOCYTES)

# Shares of a piece's border.
MIN_LINING, MIN_FAT_AROUND_WHITE, MIN_FAT_AROUND_STROMA = 0.7, 0.6, 0.8
MAX_FRAME = 0.45
"""With more of its border on the image's edge, white may as well be the glass beside a tumour."""
MIN_WHITE_BORDER = 0.25
"""A hole with this much white along its border is a lumen, whatever floats in it."""
ONE_HOST = 0.85
WHOLE_HOST_FRAME = 0.1

# Shares of a nest's area.
MIN_DUCT_LUMEN, MIN_SECRETION, MIN_VESSEL_BLOOD = 0.05, 0.2, 0.08

# Areas in um2.
MIN_AGGREGATE = 20_000.0
"""A smaller patch of lymphocytes in a nest, or of nest among lymphocytes, is not told apart."""
MAX_OVAL_LUMEN, MAX_RAGGED_BLOOD, MAX_TORN_FAT, MAX_FOCUS = 1e4, 3e4, 5e5, 1e6
USUAL_MIN_AREA, TIGHT = 1000.0, 160.0
"""Where structures may be smaller than the second, outlines are tight and leave glass out."""

# Multiples of the smallest structure's area.
SPECK, POCKET, FAT_POCKET, SMALL_HOLE, NECROSIS = 1.2, 3.5, 6.0, 15.0, 150.0

ROUND, COMPACT = 2.3, 4.6
"""A piece's squared border, as a multiple of that of a disc of its area."""


class _Sizes(NamedTuple):
    um2: float
    """One square micrometre, in pixels."""
    least: float


def join_enclosed(
    graph: PieceGraph, mpp: float, min_area: float = USUAL_MIN_AREA
) -> tuple[Integers, Integers]:
    """Each piece's group, numbered from 0, and each group's kind.

    `min_area`, in um2, is the smallest structure. It also sets which holes are filled.
    """
    sizes = _Sizes(mpp**-2, min_area / mpp**2)
    joined = graph
    group: Integers = np.arange(len(graph.codes))
    # Joining a lumen can close a broken ring, which makes new holes.
    for rule in (_mixed_cells, _holes, _lumens, _holes, _gaps_in_fat, _crumbs):
        links = joined.contacts[rule(joined, sizes), :2]
        joined, number = _merge(joined, links, by_area=rule is _crumbs)
        group = number[group]

    def share(*kinds: Kind) -> Floats:
        return np.bincount(group, graph.areas * np.isin(graph.codes, kinds)) / joined.areas

    kinds = joined.codes.copy()
    is_nest = np.isin(kinds, CELLULAR)
    has_lumen = (share(*WHITE, Kind.FAT) > MIN_DUCT_LUMEN) | (share(Kind.STROMA) > MIN_SECRETION)
    kinds[is_nest & has_lumen] = Kind.DUCT
    kinds[is_nest & (share(Kind.VESSEL) > MIN_VESSEL_BLOOD)] = Kind.VESSEL
    limit = np.where(joined.areas > MAX_RAGGED_BLOOD * sizes.um2, ROUND, COMPACT)
    is_haemorrhage = (joined.codes == Kind.VESSEL) & (_raggedness(joined) > limit)
    kinds[is_haemorrhage] = Kind.STROMA
    return group, kinds


def _mixed_cells(graph: PieceGraph, sizes: _Sizes) -> Mask:
    """Like every rule, this says which rows of the contacts to join."""
    piece, neighbour, _ = graph.contacts.T
    is_cellular = np.isin(graph.codes, CELLULAR)
    is_mixed = is_cellular[piece] & is_cellular[neighbour]
    is_mixed &= graph.codes[piece] != graph.codes[neighbour]
    is_minor = graph.areas[piece] <= graph.areas[neighbour].clip(max=MIN_AGGREGATE * sizes.um2)
    return is_mixed & is_minor


def _lumens(graph: PieceGraph, _: _Sizes) -> Mask:
    is_nest = np.isin(graph.codes, CELLULAR)
    is_lumen = (graph.codes == Kind.LUMEN) & _is_surrounded(graph, is_nest, MIN_LINING)
    return is_lumen[graph.contacts[:, 0]] & is_nest[graph.contacts[:, 1]]


def _holes(graph: PieceGraph, sizes: _Sizes) -> Mask:
    """A hole is all that connects without crossing a nest: a lumen with its secretion, say."""
    piece, neighbour, _ = graph.contacts.T
    is_open = ~np.isin(graph.codes, CELLULAR)
    holes, hole = _merge(graph, graph.contacts[is_open[piece] & is_open[neighbour], :2])
    border = _border(holes)

    def area_of(is_counted: Mask) -> Integers:
        return np.bincount(hole, graph.areas * is_counted)

    white_border = np.bincount(hole, _border(graph, ~is_open) * np.isin(graph.codes, WHITE))
    is_lumen = (white_border > MIN_WHITE_BORDER * border) & (sizes.least >= TIGHT * sizes.um2)
    is_focus = (holes.frame < WHOLE_HOST_FRAME * border) & (holes.areas < MAX_FOCUS * sizes.um2)
    is_necrosis = (_raggedness(holes) < ROUND) | (_border(holes, is_focus) == border)
    most = sizes.least * np.select([holes.frame > 0, is_necrosis], [POCKET, NECROSIS], SMALL_HOLE)
    is_filled = (is_lumen | (holes.areas < most)) & _is_inside(holes, border)
    is_filled &= (holes.frame == 0) | (_greatest(holes, holes.contacts[:, 2]) > ONE_HOST * border)

    # What fills much of a small nest is its lumen; in a tumour, it is overrun fat or a vessel.
    host = _greatest(holes, holes.areas[holes.contacts[:, 1]])
    for kind, largest in ((Kind.FAT, MAX_OVAL_LUMEN), (Kind.VESSEL, MAX_RAGGED_BLOOD)):
        area = area_of(graph.codes == kind)
        is_own = (area > MIN_VESSEL_BLOOD * host) | (area < holes.areas / 3)
        is_filled &= (area < SPECK * sizes.least) | is_own & (area < largest * sizes.um2)
    is_filled &= area_of(graph.codes >= FIRST_TAUGHT) == 0
    return (is_filled[hole] & is_open)[piece]


def _gaps_in_fat(graph: PieceGraph, sizes: _Sizes) -> Mask:
    is_fat = graph.codes == Kind.FAT
    is_torn = np.isin(graph.codes, WHITE) & (graph.areas < MAX_TORN_FAT * sizes.um2)
    is_pocket = (graph.codes == Kind.STROMA) & (graph.areas < FAT_POCKET * sizes.least)
    is_gap = is_torn & _is_surrounded(graph, is_fat, MIN_FAT_AROUND_WHITE)
    is_gap |= is_pocket & _is_surrounded(graph, is_fat, MIN_FAT_AROUND_STROMA)
    return is_gap[graph.contacts[:, 0]] & is_fat[graph.contacts[:, 1]]


def _crumbs(graph: PieceGraph, sizes: _Sizes) -> Mask:
    """A piece too small to keep goes to the large one with which it shares the most border."""
    piece, neighbour, length = graph.contacts.T
    is_small = graph.areas < sizes.least
    rows = np.flatnonzero(is_small[piece] & ~is_small[neighbour])
    rows = rows[np.lexsort((-graph.areas[neighbour[rows]], -length[rows]))]
    is_chosen = np.zeros(len(piece), bool)
    is_chosen[rows[np.unique(piece[rows], return_index=True)[1]]] = True
    return is_chosen


def _merge(
    graph: PieceGraph, links: Integers, *, by_area: bool = False
) -> tuple[PieceGraph, Integers]:
    """The graph of linked pieces, and each piece's number in it.

    Cells give a group its code before fat and vessels do, unless the area alone is to decide.
    """
    number = connect(len(graph.codes), links)
    rank = np.select([np.isin(graph.codes, CELLULAR), np.isin(graph.codes, BACKGROUND)], [2, 0], 1)
    order = np.lexsort((graph.areas, rank * (not by_area)))[::-1]
    codes = graph.codes[order[np.unique(number[order], return_index=True)[1]]]
    once = graph.contacts[graph.contacts[:, 0] < graph.contacts[:, 1]]
    contacts = sum_contacts(number[once[:, :2]], once[:, 2])
    areas, frame = (np.bincount(number, values) for values in (graph.areas, graph.frame))
    return PieceGraph(codes, areas, frame, np.vstack([contacts, contacts[:, [1, 0, 2]]])), number


def _border(graph: PieceGraph, is_counted: Mask | None = None) -> Integers:
    """The length of each piece's border with others, or with the counted ones."""
    piece, neighbour, length = graph.contacts.T
    weights = length if is_counted is None else length * is_counted[neighbour]
    return np.bincount(piece, weights, len(graph.codes))


def _greatest(graph: PieceGraph, per_contact: Integers) -> Floats:
    greatest = np.zeros(len(graph.codes))
    np.maximum.at(greatest, graph.contacts[:, 0], per_contact)
    return greatest


def _is_inside(graph: PieceGraph, border: Integers) -> Mask:
    return graph.frame < MAX_FRAME * (border + graph.frame)


def _is_surrounded(graph: PieceGraph, by: Mask, share: float) -> Mask:
    border = _border(graph)
    return (_border(graph, by) > share * border) & _is_inside(graph, border)


def _raggedness(graph: PieceGraph) -> Floats:
    # In pixel edges, a disc's border is 8 radii long.
    return (_border(graph) + graph.frame) ** 2 / (64 / np.pi * graph.areas)
