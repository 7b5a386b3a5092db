import csv

import pytest
import tifffile

from hemalum.cli import run
from hemalum.phantoms.he import he_phantom
from hemalum.phantoms.ihc import ihc_phantom


@pytest.fixture(scope="session")
def ihc():
    return ihc_phantom(768, seed=32, positive_share=0.3, clutter=False)


@pytest.fixture(scope="session")
def he():
    return he_phantom(512, mpp=2.0)


@pytest.fixture(scope="session")
def write_tiff():
    def write(path, rgb, mpp, **options):
        path.parent.mkdir(parents=True, exist_ok=True)
        scale = {"resolution": (1e4 / mpp,) * 2, "resolutionunit": "CENTIMETER"}
        tifffile.imwrite(path, rgb, photometric="rgb", **scale, **options)
        return path

    return write


@pytest.fixture(scope="session")
def command():
    return lambda *words: run([str(word) for word in words])


@pytest.fixture(scope="session")
def read_csv():
    return lambda path: list(csv.DictReader(path.read_text("utf-8").splitlines()))
