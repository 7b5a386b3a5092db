import numpy as np
import pytest
import shapely
from scipy import ndimage
from scipy.sparse.csgraph import connected_components
from scipy.spatial import Delaunay

from hemalum.color.classes import Stain
from hemalum.structures.morphology import blur, bridge, grow, shrink
from hemalum.structures.nuclei_graph.circles import Circles, fit_circles, pack_discs, paint_circles
from hemalum.structures.nuclei_graph.graph import find_components, median_tau, triangulate
from hemalum.structures.nuclei_graph.regions import fill_regions, merge_regions, paint_triangles
from hemalum.structures.spaces import Spaces


def blobs(seed, shape=(40, 48), grain=5):
    return ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), grain) > -0.02


def disc(shape, x, y, radius):
    rows, columns = np.indices(shape)
    return (columns - x) ** 2 + (rows - y) ** 2 <= radius**2


def slow_pack(mask, least, greatest):
    discs = []
    room = ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
    for radius in range(greatest, least - 1, -1):
        for y, x in np.argwhere(room > radius).tolist():
            if all((x - u) ** 2 + (y - v) ** 2 > (radius + r) ** 2 for u, v, r in discs):
                discs.append([x, y, radius])
    return discs


def scattered(seed, count=150):
    rng = np.random.default_rng(seed)
    centres = rng.permutation(np.unique(rng.integers(0, 2000, (count, 2)), axis=0))
    return Circles(centres, rng.integers(1, 5, len(centres)), rng.integers(0, 2, len(centres)))


@pytest.mark.parametrize("radii", [(1, 3), (2, 6), (2, 7), (3, 49)])
@pytest.mark.parametrize("seed", range(3))
def test_packing_is_the_greedy_one(seed, radii):
    assert pack_discs(blobs(seed), *radii).tolist() == slow_pack(blobs(seed), *radii)


def test_circles_of_all_classes_stay_in_their_masks_and_never_overlap():
    masks = {Stain.H: blobs(0), Stain.E: blobs(1)}
    circles = fit_circles(masks, dict.fromkeys(masks, (1, 6)))
    discs = np.array([disc((40, 48), *xy, r) for xy, r in zip(*circles[:2], strict=True)])
    assert set(circles.stains) == set(masks)
    assert discs.sum(axis=0).max() == 1
    assert all(masks[stain][each].all() for stain, each in zip(circles.stains, discs, strict=True))
    assert (paint_circles(circles, (40, 48)) == discs.any(axis=0)).all()


@pytest.mark.parametrize("seed", range(3))
def test_triangles_are_scipys_but_for_slivers_on_the_hull(seed):
    centres = scattered(seed).centres
    reference = Delaunay(centres)
    found, expected = (
        set(map(frozenset, each)) for each in (triangulate(centres), reference.simplices)
    )
    assert found <= expected
    assert all(len(each & set(reference.convex_hull.ravel())) for each in expected - found)


@pytest.mark.parametrize("points", [[], [[1, 1]], [[0, 0], [3, 0], [6, 0]]])
def test_too_few_or_collinear_points_make_no_triangle(points):
    assert triangulate(np.array(points, int).reshape(-1, 2)).shape == (0, 3)


@pytest.mark.parametrize("tau", [1, 150, 5000])
def test_components_follow_short_edges_of_one_class(tau):
    circles = scattered(0)
    triangles = triangulate(circles.centres)
    links = np.zeros((len(circles.radii),) * 2, bool)
    for a, b in triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2):
        is_short = np.linalg.norm(circles.centres[a] - circles.centres[b]) < tau
        links[a, b] = is_short and circles.stains[a] == circles.stains[b] == Stain.H
    group = connected_components(links, directed=False)[1]
    expected = {circles.centres[group == n].tobytes() for n in group[circles.stains == Stain.H]}
    found = find_components(circles, triangles, Stain.H, tau)
    assert {each.centres.tobytes() for each in found} == expected
    assert (np.diff([each.area for each in found]) <= 0).all()


def test_median_tau_counts_each_length_once():
    assert median_tau(np.array([1.0, 1, 1, 1, 2, 9])) == 2


def test_painted_triangles_are_shapelys():
    rows, columns = np.indices((30, 30))
    for corners in np.random.default_rng(0).integers(0, 30, (40, 3, 2)):
        expected = shapely.intersects_xy(shapely.MultiPoint(corners).convex_hull, columns, rows)
        assert (paint_triangles(corners[np.newaxis], (30, 30)) == expected).all()


def test_a_ring_of_nuclei_fills_and_takes_the_white_inside_it():
    shape = (90, 130)
    ring = disc(shape, 45, 45, 40) & ~disc(shape, 45, 45, 28)
    white = disc(shape, 45, 45, 26) | disc(shape, 112, 45, 12)
    circles = fit_circles({Stain.H: ring, Stain.W: white}, {Stain.H: (2, 3), Stain.W: (3, 49)})
    triangles = triangulate(circles.centres)
    nuclear, whites = (
        fill_regions(find_components(circles, triangles, stain, 26), shape)
        for stain in (Stain.H, Stain.W)
    )
    labels = merge_regions(nuclear, whites)
    assert (labels[disc(shape, 45, 45, 32)] == 1).all()
    assert labels[45, 112] > 1
    assert labels[45, 92] == 0


@pytest.mark.parametrize("radius", [1.5, 4, 11.5])
def test_growing_and_shrinking_follow_the_true_distance(radius):
    mask = blobs(0, (120, 120), 9)
    inward = ndimage.distance_transform_edt(mask)
    is_clear = abs(inward - radius) > 0.03 * radius
    assert (shrink(mask, radius) == (inward > radius))[is_clear].all()
    assert (grow(~mask, radius) == (inward <= radius))[is_clear].all()


def test_bridging_closes_a_gap_but_not_the_way_to_the_edge():
    mask = np.zeros((30, 30), bool)
    mask[2:20, 2:12] = mask[2:20, 14:28] = True
    bridged = bridge(mask, 4)
    assert bridged[8:14, 2:28].all()
    assert not bridged[0].any()


@pytest.mark.parametrize(("sigma", "tolerance"), [(2, 0.01), (12, 0.05)])
def test_blur_is_nearly_a_gaussian(sigma, tolerance):
    mask = blobs(0, (120, 120))
    expected = ndimage.gaussian_filter(mask.astype(float), sigma, mode="mirror")
    assert abs(blur(mask, sigma) - expected).max() < tolerance


def test_spaces_are_parted_by_a_faint_membrane_and_measured():
    shape = (100, 200)
    green = np.full(shape, 0.3, np.float32)
    green[disc(shape, 40, 50, 25)] = green[20:80, 100:200] = 0
    green[20:80, 150] = 0.03
    spaces = Spaces(green, 2.0)
    lone, left, right = spaces.labels[50, [40, 120, 180]]
    assert len({0, lone, left, right}) == 4
    assert spaces.radii[lone] == pytest.approx(50, rel=0.05)
    assert spaces.areas[lone] == pytest.approx(np.pi * 50**2, rel=0.08)
    assert spaces.shared[lone] == 0 < spaces.shared[left]
    assert spaces.is_cut[[lone, left, right]].tolist() == [False, False, True]
    fit, elongation = spaces.ellipse_fit()
    assert fit[left] < 0.98 < fit[lone]
    assert elongation[[lone, left]] == pytest.approx([1, 1.2], abs=0.05)
    assert spaces.rim_share(np.indices(shape)[0] < 50)[lone] == pytest.approx(0.5, abs=0.03)
