import numpy as np
import pytest

from hemalum.geometry.box import Box
from hemalum.structures.enclosure import join_enclosed
from hemalum.structures.kinds import FIRST_TAUGHT, Kind
from hemalum.structures.pieces import describe_pieces, join_pieces, label_pieces

SIDE, MPP = 300, 2.0
Y, X = np.indices((SIDE, SIDE))
CENTRE, CORNER = (150, 150), (0, 0)


def disc(radius, x=150, y=150):
    return np.hypot(X - x, Y - y) < radius


def join(ground, *layers, min_area=1000):
    """The group and the kind of each pixel."""
    codes = np.full((SIDE, SIDE), ground, np.uint8)
    for where, kind in layers:
        codes[where] = kind
    cut = np.zeros(codes.shape, bool)
    box = Box(0, 0, SIDE, SIDE)
    graph, numbers = join_pieces({box: describe_pieces(codes, cut)})
    group, kinds = join_enclosed(graph, MPP, min_area)
    groups = group[numbers[box]][label_pieces(codes, cut)]
    return groups, kinds[groups]


@pytest.mark.parametrize("white", [Kind.LUMEN, Kind.GLASS])
def test_a_duct_takes_its_lumen_and_what_floats_in_it(white):
    layers = (
        (disc(140), Kind.NEST),
        (disc(130), white),
        (disc(60), Kind.STROMA),
        (disc(20), Kind.NEST),
    )
    groups, kinds = join(Kind.STROMA, *layers)
    assert ((groups == groups[CENTRE]) == disc(140)).all()
    assert kinds[CENTRE] == Kind.DUCT


def test_a_broken_lining_still_makes_one_duct():
    lining = disc(60) & (abs(X - 150) > 5)
    groups, kinds = join(Kind.STROMA, (lining, Kind.NEST), (disc(50), Kind.LUMEN))
    assert groups[150, 95] == groups[CENTRE] == groups[150, 205] != groups[CORNER]
    assert kinds[CENTRE] == Kind.DUCT


def test_a_duct_cut_by_the_edge_keeps_its_lumen_but_a_tumour_takes_no_glass():
    _, kinds = join(Kind.STROMA, (disc(70, x=20), Kind.NEST), (disc(55, x=20), Kind.LUMEN))
    assert kinds[150, 0] == Kind.DUCT
    _, kinds = join(Kind.NEST, (X < 60, Kind.LUMEN))
    assert (kinds[CORNER], kinds[CENTRE]) == (Kind.LUMEN, Kind.NEST)


def test_necrosis_is_filled_but_a_long_band_of_stroma_is_not():
    assert join(Kind.NEST, (disc(70), Kind.STROMA))[1][CENTRE] == Kind.NEST
    band = (abs(X - 150) < 130) & (abs(Y - 150) < 12)
    assert join(Kind.NEST, (band, Kind.STROMA))[1][CENTRE] == Kind.STROMA


def test_an_oval_is_fat_in_a_tumour_and_a_lumen_in_a_small_nest():
    assert join(Kind.NEST, (disc(20), Kind.FAT))[1][CENTRE] == Kind.FAT
    groups, _ = join(Kind.STROMA, (disc(35), Kind.NEST), (disc(20), Kind.FAT))
    assert groups[CENTRE] == groups[150, 180]


def test_blood_makes_a_vessel_of_its_wall_but_a_streak_of_it_is_no_vessel():
    assert (
        join(Kind.STROMA, (disc(35), Kind.NEST), (disc(20), Kind.VESSEL))[1][150, 180]
        == Kind.VESSEL
    )
    assert join(Kind.STROMA, (abs(Y - 150) < 5, Kind.VESSEL))[1][CENTRE] == Kind.STROMA


def test_only_a_large_aggregate_is_told_from_the_nest_around_it():
    assert join(Kind.NEST, (disc(25), Kind.LYMPHOCYTES))[1][CENTRE] == Kind.NEST
    assert join(Kind.NEST, (disc(70), Kind.LYMPHOCYTES))[1][CENTRE] == Kind.LYMPHOCYTES


def test_fat_takes_its_torn_cells_and_crumbs_but_not_the_glass_beside_it():
    layers = (disc(60), Kind.GLASS), (disc(5, 250, 50), Kind.NEST), (X < 40, Kind.GLASS)
    assert (join(Kind.FAT, *layers)[1] == np.where(X < 40, Kind.GLASS, Kind.FAT)).all()


def test_tight_outlines_leave_glass_out():
    _, kinds = join(Kind.STROMA, (disc(60), Kind.NEST), (disc(50), Kind.GLASS), min_area=60)
    assert kinds[CENTRE] == Kind.GLASS


def test_a_taught_class_is_not_taken_for_a_hole():
    assert join(Kind.NEST, (disc(20), FIRST_TAUGHT))[1][CENTRE] == FIRST_TAUGHT
