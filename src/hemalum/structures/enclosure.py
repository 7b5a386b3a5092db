"""Joining pieces into structures, however many windows they span. Areas are in um2.

Each rule looks at the graph that the one before it left.
"""

import numpy as np

from hemalum.arrays import Floats, Integers, Mask
from hemalum.structures.kinds import BACKGROUND, Kind
from hemalum.structures.pieces import PieceGraph, connect, sum_contacts

MIN_LINING = 0.7
"""The share of a lumen's border, the image's edge aside, that must be nest."""
MAX_FRAME = 0.45
"""With more of its border on the image's edge, white may as well be the glass beside a tumour."""
MIN_DUCT_LUMEN = 0.05
"""The share of a nest's area that its lumens must take to make it a duct."""
MIN_VESSEL_BLOOD = 0.1
MIN_WHITE_BORDER = 0.3
"""A hole with this much white along its border is a lumen, whatever floats in it."""
SMALL_HOLE, ROUND_HOLE = 15_000.0, 150_000.0
"""Holes are filled up to the first area; round ones, such as necrosis, up to the second."""
MAX_RAGGEDNESS = 2.0
"""A round piece's squared border, as a multiple of that of a disc of its area."""
MAX_BLOOD = 30_000.0
MIN_AGGREGATE = 20_000.0
"""A smaller patch of lymphocytes in a nest, or of nest among lymphocytes, is not told apart."""
MAX_TORN_FAT = 500_000.0
WHITE = (Kind.LUMEN, Kind.GLASS)
CELLULAR = (Kind.NEST, Kind.LYMPHOCYTES)


def join_enclosed(graph: PieceGraph, mpp: float, min_area: float = 0) -> tuple[Integers, Integers]:
    """Each piece's group, numbered from 0, and each group's kind.

    Groups under `min_area` that lie in a structure become part of it.
    """
    whole = graph._replace(areas=graph.areas * mpp**2)
    group = np.arange(len(graph.codes))
    for rule in (_mixed_cells, _lumens, _holes_in_nests, _torn_fat, _crumbs):
        links, codes = rule(whole, mpp, min_area)
        whole, number = _merge(whole, links, codes)
        group = number[group]

    def share(*kinds: Kind) -> Floats:
        return np.bincount(group, graph.areas * np.isin(graph.codes, kinds)) * mpp**2 / whole.areas

    kinds = whole.codes.copy()
    is_nest = np.isin(kinds, CELLULAR)
    kinds[is_nest & (share(*WHITE) > MIN_DUCT_LUMEN)] = Kind.DUCT
    kinds[is_nest & (share(Kind.VESSEL) > MIN_VESSEL_BLOOD)] = Kind.VESSEL
    is_bleeding = (whole.areas > MAX_BLOOD) | ~_is_round(whole, mpp, 2)
    kinds[(whole.codes == Kind.VESSEL) & is_bleeding] = Kind.STROMA
    return group, kinds


def _mixed_cells(graph, mpp, min_area):
    piece, neighbour, _ = graph.contacts.T
    is_cellular = np.isin(graph.codes, CELLULAR)
    is_minor = is_cellular[piece] & is_cellular[neighbour] & (graph.areas[piece] < MIN_AGGREGATE)
    is_minor &= (graph.codes[piece] != graph.codes[neighbour]) & (
        graph.areas[piece] <= graph.areas[neighbour]
    )
    return graph.contacts[is_minor, :2], graph.codes


def _lumens(graph, mpp, min_area):
    piece, neighbour, _ = graph.contacts.T
    is_nest = np.isin(graph.codes, CELLULAR)
    is_lumen = (graph.codes == Kind.LUMEN) & _is_surrounded(graph, is_nest, MIN_LINING)
    return graph.contacts[is_lumen[piece] & is_nest[neighbour], :2], graph.codes


def _holes_in_nests(graph, mpp, min_area):
    piece, neighbour, length = graph.contacts.T
    is_open = ~np.isin(graph.codes, CELLULAR)
    holes, hole = _merge(
        graph, graph.contacts[is_open[piece] & is_open[neighbour], :2], graph.codes
    )
    border = _border(holes)
    is_white = np.isin(graph.codes, WHITE)
    white_border = np.bincount(
        hole[piece], length * (is_white[piece] & ~is_open[neighbour]), len(border)
    )
    is_lumen = white_border > MIN_WHITE_BORDER * border
    is_plain = (holes.areas < min(SMALL_HOLE, 6 * min_area or SMALL_HOLE)) | (
        holes.areas < min(ROUND_HOLE, 60 * min_area or ROUND_HOLE)
    ) & _is_round(holes, mpp)
    is_filled = (is_lumen | is_plain & (holes.frame < 0.3 * (border + holes.frame))) & (
        holes.frame < MAX_FRAME * (border + holes.frame)
    )
    is_filled &= np.bincount(hole, graph.areas * (graph.codes == Kind.FAT)) < 0.5 * holes.areas
    is_filled &= np.bincount(hole, graph.areas * is_open * (graph.codes >= len(Kind))) == 0
    is_joined = is_filled[hole] & is_open
    if min_area and min_area < 400:
        is_joined &= np.bincount(hole, graph.areas * is_white)[hole] == 0
    return graph.contacts[is_joined[piece], :2], graph.codes


def _torn_fat(graph, mpp, min_area):
    piece, neighbour, _ = graph.contacts.T
    is_fat = graph.codes == Kind.FAT
    is_torn = np.isin(graph.codes, WHITE) & (graph.areas < MAX_TORN_FAT)
    is_torn &= _is_surrounded(graph, is_fat, 0.6)
    is_torn |= (
        (graph.codes == Kind.STROMA)
        & (graph.areas < SMALL_HOLE)
        & _is_surrounded(graph, is_fat, 0.8)
    )
    return graph.contacts[is_torn[piece] & is_fat[neighbour], :2], graph.codes


def _crumbs(graph, mpp, min_area):
    contacts = graph.contacts[np.argsort(-graph.contacts[:, 2], kind="stable")]
    longest = contacts[np.unique(contacts[:, 0], return_index=True)[1]]
    piece, neighbour, _ = longest.T
    is_crumb = (graph.areas[piece] < min_area) & (graph.areas[neighbour] >= min_area)
    return longest[is_crumb, :2], np.where(graph.areas < min_area, Kind.STROMA, graph.codes)


def _merge(graph: PieceGraph, links: Integers, codes: Integers) -> tuple[PieceGraph, Integers]:
    """The graph of linked pieces, and each piece's number in it."""
    number = connect(len(codes), links)
    rank = np.select([np.isin(codes, CELLULAR), np.isin(codes, BACKGROUND)], [2, 0], 1)
    order = np.lexsort((graph.areas, rank))
    merged = np.empty(number.max() + 1, np.int32)
    merged[number[order]] = codes[order]
    once = graph.contacts[graph.contacts[:, 0] < graph.contacts[:, 1]]
    contacts = sum_contacts(number[once[:, :2]], once[:, 2])
    areas, frame = (np.bincount(number, values) for values in (graph.areas, graph.frame))
    return PieceGraph(merged, areas, frame, np.vstack([contacts, contacts[:, [1, 0, 2]]])), number


def _border(graph: PieceGraph, is_counted: Mask | None = None) -> Floats:
    piece, neighbour, length = graph.contacts.T
    weights = length if is_counted is None else length * is_counted[neighbour]
    return np.bincount(piece, weights, len(graph.codes))


def _is_surrounded(graph: PieceGraph, by: Mask, share: float) -> Mask:
    border = _border(graph)
    return (_border(graph, by) > share * border) & (
        graph.frame < MAX_FRAME * (border + graph.frame)
    )


def _is_round(graph: PieceGraph, mpp: float, slack=1) -> Mask:
    # In pixel edges, a disc's border is 8 radii long.
    return (
        (_border(graph) + graph.frame) * mpp
    ) ** 2 < slack * MAX_RAGGEDNESS * 64 / np.pi * graph.areas
