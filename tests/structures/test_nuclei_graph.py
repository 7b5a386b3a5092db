import io
import pickle

import numpy as np
import pytest

import hemalum
from hemalum.errors import UsageError
from hemalum.evaluation.structures import boundary_score, mask_dice, region_score
from hemalum.figures.nuclei_graph import explain_nuclei_graph
from hemalum.phantoms.he import WHITE, Stains, he_phantom
from hemalum.settings.segment import SegmentSettings
from hemalum.structures.kinds import BACKGROUND, CUT, Kind
from hemalum.structures.morphology import grow
from hemalum.structures.nuclei_graph.method import fit_nuclei_graph
from hemalum.structures.nuclei_graph.nests import link_nuclei

MPP = 2.0
VARIANTS = [{}, {"detail": 5}, {"detail": 60}, {"paper": True}, {"tau": "median"}]


@pytest.fixture(scope="module")
def phantom():
    return he_phantom(512, mpp=MPP)


def fit(rgb, **options):
    return fit_nuclei_graph([rgb], MPP, np.array(WHITE, float), SegmentSettings(**options))


def filled(layout, **options):
    return he_phantom(mpp=MPP, layout=layout, **options)


def test_each_structure_is_one_outline_of_the_right_kind(phantom):
    result = hemalum.segment(phantom.rgb, mpp=MPP)
    kinds = dict(zip(result.structures["id"], result.structures["kind"], strict=True))
    assert result.labels.max() == phantom.labels.max()
    for number in range(1, phantom.labels.max() + 1):
        inside = phantom.labels == number
        found = np.bincount(result.labels[inside]).argmax()
        assert mask_dice(inside, result.labels == found) > 0.85
        assert kinds[found] == Kind(phantom.kinds[inside][0]).name.lower()


@pytest.mark.parametrize(
    "stains",
    [
        Stains(nucleus=(0.95, 1.05, 0.5), collagen=(0.08, 0.17, 0.12)),
        Stains(nucleus=(0.3, 0.45, 0.22), collagen=(0.03, 0.15, 0.08)),
        Stains(nucleus=(0.6, 1.1, 0.5), collagen=(0.08, 0.45, 0.2)),
    ],
)
def test_other_stains_need_no_tuning(stains):
    truth = he_phantom(512, mpp=MPP, seed=1, stains=stains)
    labels = hemalum.segment(truth.rgb, mpp=MPP).labels
    assert min(region_score(truth.labels, labels), boundary_score(truth.labels, labels)) > 0.88


def test_thin_stroma_parts_two_solid_nests():
    layout = np.zeros((200, 260), np.uint8)
    layout[30:170, 20:125] = layout[30:170, 134:240] = Kind.NEST
    labels = hemalum.segment(filled(layout).rgb, mpp=MPP).labels
    assert len({0, labels[100, 70], labels[100, 190]}) == 3


def test_the_detail_decides_whether_cords_are_one_nest():
    layout = np.zeros((200, 260), np.uint8)
    layout[50:150, 60:200] = Kind.NEST * (np.arange(140) % 24 < 14)
    rgb = filled(layout).rgb
    assert hemalum.segment(rgb, mpp=MPP).labels.max() == 1
    assert hemalum.segment(rgb, mpp=MPP, detail=5).labels.max() >= 6


def test_glass_is_told_from_fat():
    layout = np.zeros((250, 400), np.uint8)
    layout[:, :130], layout[:, 260:] = Kind.FAT, Kind.GLASS
    rgb = filled(layout).rgb
    kinds = fit(rgb).find(rgb).kinds
    for kind in (Kind.FAT, Kind.GLASS):
        assert mask_dice(layout == kind, kinds == kind) > 0.95


def test_a_field_of_tumour_alone_is_one_nest():
    labels = hemalum.segment(filled(np.full((200, 200), Kind.NEST)).rgb, mpp=MPP).labels
    assert (labels == 1).mean() > 0.97


def test_a_window_with_its_margin_sees_what_the_whole_does(phantom):
    method = pickle.loads(pickle.dumps(fit(phantom.rgb)))
    whole = method.find(phantom.rgb).kinds
    start = 301 - method.margin
    part = method.find(np.ascontiguousarray(phantom.rgb[:, start:])).kinds
    assert (part[:, method.margin :] == whole[:, 301:]).mean() > 0.9995


@pytest.mark.parametrize("options", VARIANTS, ids=str)
@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (120, 120)], ids=str)
@pytest.mark.parametrize("colour", [WHITE, (0, 0, 0), (235, 150, 195)], ids=str)
def test_plain_images_hold_no_nest(colour, shape, options):
    rgb = np.full((*shape, 3), colour, np.uint8)
    kinds = fit(rgb, **options).find(rgb).kinds & (CUT - 1)
    # To the paper, any white is a segment.
    assert np.isin(kinds, (*BACKGROUND, Kind.FAT) if "paper" in options else BACKGROUND).all()


@pytest.mark.parametrize("stains", [Stains(), Stains(nucleus=(0, 0, 0))], ids=["both", "eosin"])
def test_stroma_alone_holds_no_structure(stains):
    rgb = filled(np.zeros((300, 300)), stains=stains).rgb
    assert np.isin(fit(rgb).find(rgb).kinds, BACKGROUND).all()


def test_the_papers_steps_find_the_nests_and_fill_the_ducts(phantom):
    method = fit(phantom.rgb, paper=True)
    assert (method.mpp, method.tau) == (2, 52.5)
    kinds = method.find(phantom.rgb).kinds & (CUT - 1)
    cellular = np.isin(phantom.kinds, (Kind.NEST, Kind.DUCT, Kind.LYMPHOCYTES))
    assert mask_dice(cellular, kinds == Kind.NEST) > 0.8
    assert (kinds[phantom.kinds == Kind.DUCT] == Kind.NEST).mean() > 0.8


@pytest.mark.parametrize("paper", [False, True])
def test_tau_is_given_or_measured(phantom, paper):
    assert fit(phantom.rgb, paper=paper, tau=33).tau == 33
    assert 10 < fit(phantom.rgb, paper=paper, tau="median").tau < 40


def test_nuclei_are_linked_within_tau_unless_wide_stroma_parts_them():
    nuclear = np.zeros((60, 90), bool)
    nuclear[6:54:6, 6:36:6] = nuclear[6:54:6, 60:84:6] = True
    nuclear = grow(nuclear, 1)
    assert (link_nuclei(nuclear, MPP, 20, tau=10) == nuclear).all()
    linked = link_nuclei(nuclear, MPP, 20, tau=100)
    assert linked[12:42, 12:28].all()
    assert not linked[12:42, 36:54].any()


@pytest.mark.parametrize(
    "options",
    [{"detail": 1}, {"detail": np.nan}, {"tau": "mean"}, {"method": "x"}, {"max_segments": 0}],
)
def test_a_wrong_setting_is_named(options):
    with pytest.raises(UsageError, match=next(iter(options)).replace("_", "-")):
        SegmentSettings(**options)


@pytest.mark.parametrize(("paper", "side"), [(False, 150), (True, 150), (False, 1)])
def test_the_steps_can_be_drawn(phantom, paper, side):
    rgb = np.ascontiguousarray(phantom.rgb[:side, :side])
    figures = explain_nuclei_graph(rgb, fit(phantom.rgb, paper=paper))
    assert list(figures) == ["hue", "mixture", "circles", "graph"]
    for figure in figures.values():
        figure.savefig(io.BytesIO(), format="raw", dpi=40)
