import numpy as np
import pytest

from hemalum.errors import UsageError
from hemalum.phantoms.he import WHITE, he_phantom
from hemalum.structures.kinds import BACKGROUND, Kind


def test_the_scene_has_every_kind_of_structure_each_with_its_label():
    phantom = he_phantom(256)
    assert set(np.unique(phantom.kinds)) == {Kind.STROMA, *(set(Kind) - set(BACKGROUND))}
    assert ((phantom.labels > 0) == (phantom.kinds != Kind.STROMA)).all()
    assert np.unique(phantom.labels).tolist() == list(range(9))


def test_the_seed_fixes_the_picture():
    first, again, other = (he_phantom(64, seed=seed).rgb for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).mean() > 0.5


@pytest.mark.parametrize("mpp", [0.25, 1, 2.5])
def test_a_layout_is_filled_with_tissue_of_the_right_colours(mpp):
    layout = np.repeat([[Kind.GLASS, Kind.STROMA, Kind.NEST]], 80, axis=1).repeat(100, axis=0)
    phantom = he_phantom(mpp=mpp, layout=layout)
    glass, stroma, nest = (phantom.rgb[:, x + 10 : x + 70].mean(axis=(0, 1)) for x in (0, 80, 160))
    assert phantom.rgb.shape == (100, 240, 3)
    assert glass == pytest.approx(WHITE, abs=0.5)
    assert stroma[0] > stroma[2] > stroma[1]
    assert nest[2] > nest[0] > nest[1]


def test_an_empty_phantom_is_refused():
    assert he_phantom(1).rgb.shape == (1, 1, 3)
    with pytest.raises(UsageError, match="0 px"):
        he_phantom(0)
