import cv2
import numpy as np
import pytest

import hemalum
from hemalum.evaluation.nuclei import score_nuclei, tally_nuclei
from hemalum.phantoms.canvas import Canvas
from hemalum.phantoms.ihc import ihc_phantom

WHITE, BLUE, BROWN = (238, 238, 240), (140, 150, 200), (120, 70, 35)


def drawn(shapes, size=400):
    """Shapes are (centre, half axes, angle, colour, thickness) at 0.5 um/px."""
    rgb = np.full((size, size, 3), WHITE, np.uint8)
    for centre, axes, angle, colour, thickness in shapes:
        cv2.ellipse(rgb, centre, axes, angle, 0, 360, colour, thickness, cv2.LINE_AA)
    noise = np.random.default_rng(0).normal(0, 1.5, rgb.shape)
    return (cv2.GaussianBlur(rgb, (0, 0), 0.8) + noise).clip(0, 255).astype(np.uint8)


def stained(rgb, density):
    return (rgb * 10.0**-density).astype(np.uint8)


@pytest.fixture(scope="module")
def negative():
    return ihc_phantom(512, seed=32, positive_share=0, clutter=False)


def test_a_phantom_is_counted_as_drawn(ihc):
    result = hemalum.count(ihc.rgb, mpp=ihc.mpp)
    nuclei = result.nuclei
    centres = np.column_stack([nuclei["x"], nuclei["y"]])
    found = {name: centres[nuclei["class"] == name] for name in ("positive", "negative")}
    truth = {"positive": ihc.centres[ihc.positive], "negative": ihc.centres[~ihc.positive]}
    scores = score_nuclei([tally_nuclei(truth, found, ihc.mpp)])
    assert scores["f1"] > 0.85
    assert scores["index_error"] < 3
    true_areas = np.bincount(ihc.labels.ravel())[1:] * ihc.mpp**2
    assert np.median(nuclei["area_um2"]) == pytest.approx(np.median(true_areas), rel=0.15)


def test_turning_mirroring_and_rescaling_keep_the_index(ihc):
    plain = hemalum.count(ihc.rgb, mpp=0.5)
    for view in np.rot90(ihc.rgb), ihc.rgb[::-1], ihc.rgb[::-1, ::-1]:
        assert hemalum.count(view, mpp=0.5).index == pytest.approx(plain.index, abs=1)
    finer = hemalum.count(
        cv2.resize(ihc.rgb, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC), mpp=0.25
    )
    assert (finer.positive, finer.negative) == pytest.approx(
        (plain.positive, plain.negative), rel=0.03
    )


def test_an_absent_class_is_not_invented(negative):
    assert hemalum.count(negative.rgb, mpp=0.5).index == 0
    assert (
        hemalum.count(ihc_phantom(512, seed=32, positive_share=1, clutter=False).rgb, mpp=0.5).index
        > 99
    )


@pytest.mark.parametrize("spoil", ["pigment", "ink", "haze", "eyepiece", "vignette"])
def test_dirt_is_not_positive(negative, spoil):
    canvas = Canvas(512, 0.5, np.random.default_rng(0))
    radius = np.hypot(*np.indices((512, 512)) - 256)
    amount, colour = {
        "pigment": (2 * canvas.patches(12, 1.5, 0.6) * (canvas.noise(1.2) > 0), [1, 1, 1]),
        "ink": (2.0 * (np.abs(radius - 200) < 50), [1, 1, 1]),
        "haze": (0.16 * canvas.patches(60, 0, 2), [0.27, 0.57, 0.78]),
        "eyepiece": (2.5 * ((radius - 230) / 6).clip(0, 1), [1, 1, 1]),
        "vignette": (0.3 * (radius / 360) ** 2, [0.9, 1, 1.1]),
    }[spoil]
    result = hemalum.count(stained(negative.rgb, amount[..., None] * colour), mpp=0.5)
    assert result.negative > 50
    assert result.index < 1


def test_touching_elongated_and_hollow_nuclei_are_one_object_each():
    side_by_side = [((80 + 13 * i, 100), (14, 6), 90, BROWN, -1) for i in range(4)]
    hollow = [((80 + 40 * i, 250), (11, 9), 30 * i, (200, 203, 225), -1) for i in range(5)]
    rims = [(centre, axes, angle, BLUE, 2) for centre, axes, angle, *_ in hollow]
    result = hemalum.count(drawn(side_by_side + hollow + rims), mpp=0.5)
    assert (result.positive, result.negative) == (4, 5)


def test_nearly_black_dab_is_not_taken_for_ink():
    shapes = [
        ((60 + 60 * i, 200), (8, 7), 0, (52, 38, 38) if i % 2 else BLUE, -1) for i in range(6)
    ]
    assert hemalum.count(drawn(shapes), mpp=0.5).positive == 3


def test_five_pale_nuclei_in_an_empty_slide_are_found():
    rgb = np.full((3000, 3000, 3), WHITE, np.uint8)
    rgb[2000:2400, 1500:1900] = drawn(
        [((60 + 60 * i, 200), (9, 7), 0, (200, 205, 225), -1) for i in range(5)]
    )
    assert hemalum.count(rgb, mpp=0.5).negative == 5


@pytest.mark.parametrize(
    "rgb", [np.full((90, 90, 3), 255), np.zeros((90, 90, 3)), np.array([[BROWN]])]
)
@pytest.mark.parametrize("job", [hemalum.count, hemalum.segment])
def test_blank_images_have_no_tissue(job, rgb, tmp_path):
    result = job(rgb.astype(np.uint8), mpp=0.5)
    assert "no tissue" in result.status
    assert result.summary[0].get("index") is None
    assert all(path.exists() for path in result.save(tmp_path))


def test_wrong_stains_are_named(ihc, he):
    with pytest.raises(hemalum.InputError, match="H&E"):
        hemalum.count(he.rgb, mpp=he.mpp)
    for job in hemalum.segment, hemalum.normalize:
        with pytest.raises(hemalum.InputError, match="IHC"):
            job(ihc.rgb, mpp=0.5)
    with pytest.raises(hemalum.InputError, match="greyscale"):
        hemalum.count(ihc.rgb[..., [1, 1, 1]], mpp=0.5)
    with pytest.raises(hemalum.InputError, match="fluorescence"):
        hemalum.count(((ihc.labels > 0)[..., None] * [10, 60, 220]).astype(np.uint8), mpp=0.5)


def test_a_membrane_stain_is_flagged():
    centres = [(30 + 34 * x + 17 * (y % 2), 30 + 30 * y) for x in range(10) for y in range(12)]
    shapes = [(c, (17, 16), 0, BROWN, 1) for c in centres] + [
        (c, (8, 7), 0, BLUE, -1) for c in centres
    ]
    assert "membrane" in hemalum.count(drawn(shapes), mpp=0.5).warnings
    nuclear = [(c, (8, 7), 0, (BLUE, BROWN)[i % 2], -1) for i, c in enumerate(centres)]
    assert "membrane" not in hemalum.count(drawn(nuclear), mpp=0.5).warnings


def test_a_scale_is_estimated_only_on_request_and_gives_no_micrometres(ihc):
    with pytest.raises(hemalum.InputError, match="--mpp"):
        hemalum.count(ihc.rgb)
    result = hemalum.count(cv2.resize(ihc.rgb, None, fx=2, fy=2), mpp="auto")
    assert result.run.mpp == pytest.approx(0.25, rel=0.35)
    assert "estimated" in result.warnings
    assert not [
        name for name in [*result.nuclei, *result.summary[0]] if "_um" in name or "mm2" in name
    ]


@pytest.mark.parametrize("spoil", ["green pen", "blue pen", "fold", "blur"])
def test_spoilt_tissue_is_left_out_and_reported(he, spoil):
    rgb, band = he.rgb.copy(), np.s_[100:220]
    rgb[band] = {
        "green pen": lambda: stained(rgb[band], np.array([0.9, 0.15, 0.6])),
        "blue pen": lambda: stained(rgb[band], np.array([1.3, 0.5, 0.05])),
        "fold": lambda: stained(rgb[band], np.array([0.4, 0.9, 0.45])),
        "blur": lambda: cv2.GaussianBlur(rgb, (0, 0), 3)[band],
    }[spoil]()
    row = hemalum.segment(rgb, mpp=2).summary[0]
    assert row["left_out_mm2"] == pytest.approx(120 * 512 * 4e-6, rel=0.45)
    assert {"fold": "folds", "blur": "focus"}.get(spoil, "ink") in row["warnings"]
    assert hemalum.segment(he.rgb, mpp=2).summary[0]["left_out_mm2"] == 0
