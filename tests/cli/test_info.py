import json

import numpy as np
import tifffile

from hemalum.cli import run


def test_info_goes_on_after_a_bad_file(tmp_path, capsys):
    rgb = np.zeros((20, 30, 3), np.uint8)
    (tmp_path / "a.png").touch()
    tifffile.imwrite(tmp_path / "b [red].tif", rgb, resolution=(50_800, 50_800))
    tifffile.imwrite(tmp_path / "c.tif", rgb, resolution=(72, 72))
    assert run(["info", str(tmp_path)]) == 1
    out, err = capsys.readouterr()
    assert "a.png" in err
    assert all(text in out for text in ("b [red].tif", "30 x 20 px", "0.5 um/px", "pass --mpp"))
    assert run(["info", str(tmp_path / "c.tif"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["mpp"] is None
